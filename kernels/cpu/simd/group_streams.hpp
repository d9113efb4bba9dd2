#pragma once

#include "kernels/common/draws.hpp"
#include "kernels/cpu/simd/pack.hpp"

namespace manyfit::kernels {

/// The words of ScalarWords, made several vectors of blocks at a time.
class VectorWords {
 public:
  MF_FN explicit VectorWords(const StreamName& name) : name_(name) {}

  MF_FN std::uint64_t next() {
    if (used_ == kWords) {
      generate(name_, block_, words_);
      block_ += kWords / 2;
      used_ = 0;
    }
    return words_[used_++];
  }

 private:
  using Word = std::uint64_t __attribute__((vector_size(8 * kLanes)));

  /// Three vectors hide the multiplier's latency and, with AVX-512, nearly always serve a whole leaf.
  static constexpr Index kVectors = 3;
  static constexpr Index kWords = 2 * kVectors * kLanes;

  struct Words {
    Word parts[kVectors];

    template <class Operation>
    MF_FN static Words make(Operation operation) {
      Words result;
      unrolled<kVectors>([&](Index i) MF_INLINE { result.parts[i] = operation(i); });
      return result;
    }
    MF_FN Words operator>>(unsigned bits) const {
      return make([&](Index i) MF_INLINE { return parts[i] >> bits; });
    }
    MF_FN Words operator^(const Words& other) const {
      return make([&](Index i) MF_INLINE { return parts[i] ^ other.parts[i]; });
    }
    MF_FN Words operator^(std::uint64_t key) const {
      return make([&](Index i) MF_INLINE { return parts[i] ^ key; });
    }
  };

  MF_FN static Word multiply(Word word, std::uint32_t by) {
#if defined(__AVX512F__)
    return reinterpret_cast<Word>(_mm512_maskz_mul_epu32(0xFF, reinterpret_cast<__m512i>(word), _mm512_set1_epi64(by)));
#elif defined(__AVX2__)
    return reinterpret_cast<Word>(_mm256_mul_epu32(reinterpret_cast<__m256i>(word), _mm256_set1_epi64x(by)));
#elif defined(__x86_64__)
    return reinterpret_cast<Word>(_mm_mul_epu32(reinterpret_cast<__m128i>(word), _mm_set1_epi64x(by)));
#else
    return (word & 0xFFFFFFFFU) * by;
#endif
  }

  __attribute__((noinline)) static void generate(const StreamName name, std::uint64_t block, std::uint64_t* words) {
    [&]<Index... kI>(std::integer_sequence<Index, kI...>) MF_INLINE {
      const auto all = [](std::uint64_t value)
                           MF_INLINE { return Words::make([&](Index) MF_INLINE { return Word{} + value; }); };
      Words counter[4] = {Words::make([&](Index i) MF_INLINE {
                            return Word{kI...} + (block + static_cast<std::uint64_t>(i * kLanes));
                          }),
                          all(name.node), all(name.replicate), all(name.stratum)};
      philox(counter, name.key, [](const Words& word, std::uint32_t by) MF_INLINE {
        return Words::make([&](Index i) MF_INLINE { return multiply(word.parts[i], by); });
      });
      unrolled<kVectors>([&](Index i) MF_INLINE {
        const Word first = (counter[0].parts[i] & 0xFFFFFFFFU) | counter[1].parts[i] << 32U;
        const Word second = (counter[2].parts[i] & 0xFFFFFFFFU) | counter[3].parts[i] << 32U;
        const Word halves[2] = {__builtin_shufflevector(first, second, (kI / 2 + kI % 2 * kLanes)...),
                                __builtin_shufflevector(first, second, (kLanes / 2 + kI / 2 + kI % 2 * kLanes)...)};
        std::memcpy(words + 2 * i * kLanes, halves, sizeof halves);
      });
    }(std::make_integer_sequence<Index, kLanes>{});
  }

  StreamName name_;
  std::uint64_t block_ = 0;
  Index used_ = kWords;
  alignas(64) std::uint64_t words_[kWords];
};

}  // namespace manyfit::kernels
