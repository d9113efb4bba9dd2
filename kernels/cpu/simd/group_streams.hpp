#pragma once

#include "kernels/common/draws.hpp"
#include "kernels/cpu/simd/pack.hpp"

// The words of ScalarWords, made by vectors.
namespace manyfit::kernels {

/// Three vectors of Philox blocks at a time hide the multiplier's latency.
inline constexpr Index kGroupVectors = 3;
inline constexpr Index kGroup = kGroupVectors * kLanes;

/// A 64-bit word for each of kGroup streams or blocks.
struct GroupWord {
  using Vector = std::uint64_t __attribute__((vector_size(8 * kLanes)));

  Vector parts[kGroupVectors];

  template <class Operation>
  MF_FN static GroupWord make(Operation operation) {
    GroupWord result;
    unrolled<kGroupVectors>([&](Index i) MF_INLINE { result.parts[i] = operation(i); });
    return result;
  }
  /// first, first + step, and so on.
  MF_FN static GroupWord from(std::uint64_t first, std::uint64_t step) {
    const Vector lanes = __builtin_convertvector(Pack::iota().lanes, Vector);
    return make([&](Index i) MF_INLINE { return (lanes + static_cast<std::uint64_t>(i * kLanes)) * step + first; });
  }
  MF_FN GroupWord operator>>(unsigned bits) const {
    return make([&](Index i) MF_INLINE { return parts[i] >> bits; });
  }
  MF_FN GroupWord operator^(const GroupWord& other) const {
    return make([&](Index i) MF_INLINE { return parts[i] ^ other.parts[i]; });
  }
  MF_FN GroupWord operator^(std::uint64_t key) const {
    return make([&](Index i) MF_INLINE { return parts[i] ^ key; });
  }

  MF_FN static Vector multiply(Vector word, std::uint32_t by) {
#if defined(__AVX512F__)
    return reinterpret_cast<Vector>(
        _mm512_maskz_mul_epu32(0xFF, reinterpret_cast<__m512i>(word), _mm512_set1_epi64(by)));
#elif defined(__AVX2__)
    return reinterpret_cast<Vector>(_mm256_mul_epu32(reinterpret_cast<__m256i>(word), _mm256_set1_epi64x(by)));
#elif defined(__x86_64__)
    return reinterpret_cast<Vector>(_mm_mul_epu32(reinterpret_cast<__m128i>(word), _mm_set1_epi64x(by)));
#else
    return (word & 0xFFFFFFFFU) * by;
#endif
  }
};

/// Writes kGroup blocks' first words, and then their second words.
MF_FN void generate_blocks(const StreamName& name, const GroupWord& block, const GroupWord& replicate,
                           std::uint64_t* words) {
  GroupWord counter[4] = {block, GroupWord::from(name.node, 0), replicate, GroupWord::from(name.stratum, 0)};
  philox(counter, name.key, [](const GroupWord& word, std::uint32_t by) MF_INLINE {
    return GroupWord::make([&](Index i) MF_INLINE { return GroupWord::multiply(word.parts[i], by); });
  });
  unrolled<2 * kGroupVectors>([&](Index i) MF_INLINE {
    const GroupWord* pair = counter + i / kGroupVectors * 2;
    const GroupWord::Vector word = (pair[0].parts[i % kGroupVectors] & 0xFFFFFFFFU) | pair[1].parts[i % kGroupVectors]
                                                                                          << 32U;
    std::memcpy(words + i * kLanes, &word, sizeof word);
  });
}

/// The streams of one node in kGroup neighbouring replicates. Their first blocks are made together, with a replicate in
/// each lane; a stream that needs more goes on alone, with a block in each lane.
class GroupStreams {
 public:
  static constexpr Index kMostBlocks = 40;

  /// `name` has the first replicate.
  __attribute__((noinline)) void start(const StreamName name, Index blocks) {
    name_ = name;
    blocks_ = blocks > kMostBlocks ? 0 : blocks;
    const GroupWord replicates = GroupWord::from(name.replicate, 1);
    for (Index block = 0; block < blocks_; ++block) {
      generate_blocks(name, GroupWord::from(static_cast<std::uint64_t>(block), 0), replicates,
                      words_ + 2 * block * kGroup);
    }
  }

  /// One replicate's stream. Only one may be read at a time.
  class Words {
   public:
    MF_FN Words(GroupStreams& group, Index member)
        : group_(group),
          member_(member),
          block_(group.blocks_),
          next_(group.words_ + member),
          end_(next_ + 2 * block_ * kGroup) {}

    MF_FN std::uint64_t next() {
      if (next_ == end_) [[unlikely]] {
        next_ = group_.go_on(member_, block_);
        end_ = next_ + 2 * kGroup;
        step_ = 1;
        block_ += kGroup;
      }
      return *std::exchange(next_, next_ + step_);
    }

   private:
    GroupStreams& group_;
    Index member_;
    Index block_;
    const std::uint64_t* next_;
    const std::uint64_t* end_;
    Index step_ = kGroup;
  };

 private:
  __attribute__((noinline)) const std::uint64_t* go_on(Index member, Index block) {
    std::uint64_t halves[2 * kGroup];
    generate_blocks(name_, GroupWord::from(static_cast<std::uint64_t>(block), 1),
                    GroupWord::from(name_.replicate + static_cast<std::uint64_t>(member), 0), halves);
    for (Index i = 0; i < kGroup; ++i) {
      alone_[2 * i] = halves[i];
      alone_[2 * i + 1] = halves[kGroup + i];
    }
    return alone_;
  }

  alignas(64) std::uint64_t words_[(2 * kMostBlocks + 1) * kGroup];
  std::uint64_t alone_[2 * kGroup];
  StreamName name_;
  Index blocks_;
};

}  // namespace manyfit::kernels
