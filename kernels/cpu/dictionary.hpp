#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "kernels/cpu/thread_pool.hpp"

namespace manyfit::kernels {

/// Rows cut into one run for each thread that has enough to do.
class Slices {
 public:
  Slices(Index rows, ThreadPool& pool)
      : rows_(rows), count_(std::clamp<Index>(rows / kLeastRows, 1, pool.size())), pool_(&pool) {}

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index count() const { return count_; }

  /// Calls body(slice, begin, end) for each slice, side by side.
  template <class Body>
  void run(const Body& body) const {
    pool_->run(count_, [&](Index slice, int) { body(slice, rows_ * slice / count_, rows_ * (slice + 1) / count_); });
  }

 private:
  static constexpr Index kLeastRows = 65'536;

  Index rows_;
  Index count_;
  ThreadPool* pool_;
};

/// Spreads the bits of `word` over the high bits of the result.
inline std::uint64_t scramble(std::uint64_t word) {
  word *= 0x9E3779B97F4A7C15U;
  return (word ^ (word >> 32U)) * 0xD6E8FEB86659FD93U;
}

/// Numbers distinct keys in order of arrival, by open addressing. A Key has `==` and a `hash()` with good high bits.
template <class Key>
class Dictionary {
 public:
  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }

  MF_FN std::int32_t number(const Key& key) {
    const std::size_t slot = find(key);
    return slots_[slot] >= 0 ? slots_[slot] : insert(key, slot);
  }

 private:
  [[nodiscard]] MF_FN std::size_t find(const Key& key) const {
    std::size_t slot = key.hash() >> shift_;
    while (slots_[slot] >= 0 && !(keys_[slots_[slot]] == key)) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  std::int32_t insert(Key key, std::size_t slot) {
    const auto added = static_cast<std::int32_t>(keys_.size());
    slots_[slot] = added;
    keys_.push_back(key);
    // A small table stays sparse, because there a collision's mispredicted branch costs more than the cache does.
    if (keys_.size() * (slots_.size() < (1U << 18U) ? 16 : 2) > slots_.size()) {
      slots_.assign(slots_.size() * 4, -1);
      shift_ -= 2;
      for (std::int32_t i = 0; i <= added; ++i) slots_[find(keys_[i])] = i;
    }
    return added;
  }

  std::vector<std::int32_t> slots_ = std::vector<std::int32_t>(1024, -1);
  std::uint64_t shift_ = 64 - 10;
  std::vector<Key> keys_;
};

/// Replaces each row's key by its rank among the distinct keys, and returns those in order; or gives up, leaving
/// `ranks` unspecified, if there are more than `most`. read(row) gives a std::optional<Key>, and no key has rank -1.
template <class Key, class Read>
std::optional<std::vector<Key>> rank_keys(const Slices& slices, Index most, const Read& read, std::int32_t* ranks) {
  std::vector<Dictionary<Key>> seen(slices.count());
  slices.run([&](Index slice, Index begin, Index end) {
    Dictionary<Key> mine;
    for (Index row = begin; row < end; ++row) {
      const std::optional<Key> key = read(row);
      ranks[row] = key ? mine.number(*key) : -1;
      if (ranks[row] >= most) break;
    }
    seen[slice] = std::move(mine);
  });

  Dictionary<Key>& all = seen.front();
  std::vector<std::vector<std::int32_t>> renumbered(seen.size());
  renumbered.front().resize(all.keys().size());
  std::iota(renumbered.front().begin(), renumbered.front().end(), 0);
  for (std::size_t slice = 1; slice < seen.size() && std::ssize(all.keys()) <= most; ++slice) {
    for (const Key& key : seen[slice].keys()) renumbered[slice].push_back(all.number(key));
  }
  if (std::ssize(all.keys()) > most) return std::nullopt;

  std::vector<std::pair<Key, std::int32_t>> numbered;
  numbered.reserve(all.keys().size());
  for (const Key& key : all.keys()) numbered.emplace_back(key, static_cast<std::int32_t>(numbered.size()));
  std::sort(numbered.begin(), numbered.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<Key> sorted;
  sorted.reserve(numbered.size());
  std::vector<std::int32_t> rank(numbered.size());
  for (const auto& [key, number] : numbered) {
    rank[number] = static_cast<std::int32_t>(sorted.size());
    sorted.push_back(key);
  }
  slices.run([&](Index slice, Index begin, Index end) {
    std::vector<std::int32_t>& mine = renumbered[slice];
    for (std::int32_t& number : mine) number = rank[number];
    for (Index row = begin; row < end; ++row) ranks[row] = ranks[row] < 0 ? -1 : mine[ranks[row]];
  });
  return sorted;
}

/// A 64-bit key for rank_keys.
struct WordKey {
  std::uint64_t word;

  [[nodiscard]] std::uint64_t hash() const { return scramble(word); }
  bool operator==(const WordKey&) const = default;
  bool operator<(const WordKey& other) const { return word < other.word; }
};

}  // namespace manyfit::kernels
