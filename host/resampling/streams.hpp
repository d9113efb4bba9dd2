#pragma once

#include <cstdint>
#include <string_view>

namespace manyfit::host {

/// The Philox key of the group whose canonical_key is `group`. Part of the stream's definition.
constexpr std::uint64_t stream_key(std::uint64_t seed, std::string_view group) {
  // FNV-1a over the seed's bytes, lowest first, and the text; then the finaliser of SplitMix64.
  std::uint64_t hash = 0xCBF29CE484222325U;
  const auto absorb = [&](std::uint64_t byte) { hash = (hash ^ (byte & 0xFFU)) * 0x100000001B3U; };
  for (unsigned shift = 0; shift < 64; shift += 8) absorb(seed >> shift);
  for (const char character : group) absorb(static_cast<unsigned char>(character));
  hash = (hash ^ hash >> 30U) * 0xBF58476D1CE4E5B9U;
  hash = (hash ^ hash >> 27U) * 0x94D049BB133111EBU;
  return hash ^ hash >> 31U;
}

}  // namespace manyfit::host
