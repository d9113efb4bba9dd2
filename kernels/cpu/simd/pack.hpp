#pragma once

#include <cstring>
#include <utility>

#include "kernels/common/scalar.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// A vector of doubles, as wide as the instruction set that this file is compiled for, with scalar.hpp's arithmetic.
namespace manyfit::kernels {

#if defined(__AVX512F__)
inline constexpr Index kLanes = 8;
#elif defined(__AVX2__)
inline constexpr Index kLanes = 4;
#else
inline constexpr Index kLanes = 2;
#endif

using Doubles = double __attribute__((vector_size(8 * kLanes)));
using Integers = std::int64_t __attribute__((vector_size(8 * kLanes)));

/// Calls body(i) with each of the constants 0 to kCount - 1, so that arrays indexed by it stay in registers.
template <Index kCount, class Body>
MF_FN void unrolled(Body body) {
  [&]<Index... kI>(std::integer_sequence<Index, kI...>)
      MF_INLINE { (body(std::integral_constant<Index, kI>{}), ...); }(std::make_integer_sequence<Index, kCount>{});
}

/// Calls body(constant) with `value`, which is from 1 to kMost.
template <Index kMost, class Body>
MF_FN void with_constant(Index value, Body body) {
  unrolled<kMost>([&](auto i) MF_INLINE {
    if (value == i + 1) body(std::integral_constant<Index, i + 1>{});
  });
}

struct Pack {
  Doubles lanes;

  Pack() = default;
  MF_FN Pack(Doubles values) : lanes(values) {}           // NOLINT(google-explicit-constructor)
  MF_FN Pack(double value) : lanes(value - Doubles{}) {}  // NOLINT(google-explicit-constructor)

  /// read(lane) in each lane.
  template <class Read>
  MF_FN static Pack from(Read read) {
    return [&]<Index... kI>(std::integer_sequence<Index, kI...>)
               MF_INLINE { return Doubles{read(kI)...}; }(std::make_integer_sequence<Index, kLanes>{});
  }
  MF_FN static Pack iota() {
    return from([](Index lane) { return static_cast<double>(lane); });
  }
  MF_FN static Pack load(const double* values) {
    Doubles result;
    std::memcpy(&result, values, sizeof result);
    return result;
  }
  MF_FN void store(double* values) const { *reinterpret_cast<Unaligned*>(values) = lanes; }

  /// The first `count` values, from 0 to kLanes, then zeros.
  MF_FN static Pack load(const double* values, Index count) {
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_pd(static_cast<__mmask8>((1U << count) - 1), values);
#elif defined(__AVX2__)
    return _mm256_maskload_pd(values, reinterpret_cast<__m256i>(Integers{0, 1, 2, 3} < count));
#else
    return from([&](Index lane) { return lane < count ? values[lane] : 0.0; });
#endif
  }
  MF_FN void store(double* values, Index count) const {
#if defined(__AVX512F__)
    _mm512_mask_storeu_pd(values, static_cast<__mmask8>((1U << count) - 1), lanes);
#else
    unrolled<kLanes>([&](Index lane) MF_INLINE {
      if (lane < count) values[lane] = lanes[lane];
    });
#endif
  }

 private:
  using Unaligned = double __attribute__((vector_size(8 * kLanes), aligned(8)));
};

#if defined(__AVX512F__)
struct Mask {
  __mmask8 bits;
};
MF_FN Mask operator<(Pack a, Pack b) { return {_mm512_cmp_pd_mask(a.lanes, b.lanes, _CMP_LT_OQ)}; }
MF_FN Mask operator<=(Pack a, Pack b) { return {_mm512_cmp_pd_mask(a.lanes, b.lanes, _CMP_LE_OQ)}; }
MF_FN Mask operator==(Pack a, Pack b) { return {_mm512_cmp_pd_mask(a.lanes, b.lanes, _CMP_EQ_OQ)}; }
MF_FN Pack select(Mask condition, Pack yes, Pack no) {
  return _mm512_mask_blend_pd(condition.bits, no.lanes, yes.lanes);
}
MF_FN bool any(Mask condition) { return condition.bits != 0; }
#else
struct Mask {
  Integers bits;
};
#if defined(__x86_64__) && !defined(__AVX2__)
// GCC 12 crashes on some of its own vector comparisons for SSE2.
MF_FN Mask operator<(Pack a, Pack b) { return {reinterpret_cast<Integers>(_mm_cmplt_pd(a.lanes, b.lanes))}; }
MF_FN Mask operator<=(Pack a, Pack b) { return {reinterpret_cast<Integers>(_mm_cmple_pd(a.lanes, b.lanes))}; }
MF_FN Mask operator==(Pack a, Pack b) { return {reinterpret_cast<Integers>(_mm_cmpeq_pd(a.lanes, b.lanes))}; }
#else
MF_FN Mask operator<(Pack a, Pack b) { return {a.lanes < b.lanes}; }
MF_FN Mask operator<=(Pack a, Pack b) { return {a.lanes <= b.lanes}; }
MF_FN Mask operator==(Pack a, Pack b) { return {a.lanes == b.lanes}; }
#endif
MF_FN Pack select(Mask condition, Pack yes, Pack no) {
  const Integers from_yes = reinterpret_cast<Integers>(yes.lanes) & condition.bits;
  return reinterpret_cast<Doubles>(from_yes | (reinterpret_cast<Integers>(no.lanes) & ~condition.bits));
}
MF_FN bool any(Mask condition) {
  std::int64_t all = 0;
  unrolled<kLanes>([&](Index lane) MF_INLINE { all |= condition.bits[lane]; });
  return all != 0;
}
#endif

MF_FN Mask operator!(Mask a) { return {static_cast<decltype(a.bits)>(~a.bits)}; }
MF_FN Mask operator&(Mask a, Mask b) { return {static_cast<decltype(a.bits)>(a.bits & b.bits)}; }
MF_FN Mask operator|(Mask a, Mask b) { return {static_cast<decltype(a.bits)>(a.bits | b.bits)}; }
MF_FN Mask operator&&(Mask a, Mask b) { return a & b; }
MF_FN Mask operator||(Mask a, Mask b) { return a | b; }
MF_FN Mask operator>(Pack a, Pack b) { return b < a; }
MF_FN Mask operator>=(Pack a, Pack b) { return b <= a; }
MF_FN Mask operator!=(Pack a, Pack b) { return !(a == b); }

MF_FN Pack operator+(Pack a, Pack b) { return a.lanes + b.lanes; }
MF_FN Pack operator-(Pack a, Pack b) { return a.lanes - b.lanes; }
MF_FN Pack operator*(Pack a, Pack b) { return a.lanes * b.lanes; }
MF_FN Pack operator/(Pack a, Pack b) { return a.lanes / b.lanes; }
MF_FN Pack operator-(Pack a) { return -a.lanes; }

MF_FN Pack max(Pack a, Pack b) { return select(a > b, a, b); }
MF_FN Pack min(Pack a, Pack b) { return select(a < b, a, b); }
MF_FN Pack abs(Pack a) { return reinterpret_cast<Doubles>(reinterpret_cast<Integers>(a.lanes) & INT64_MAX); }

/// `function` in each lane.
template <class Function, class... Packs>
MF_FN Pack by_lane(Function function, Packs... packs) {
  return Pack::from([&](Index lane) MF_INLINE { return function(packs.lanes[lane]...); });
}

MF_FN Pack exact_fma(Pack a, Pack b, Pack c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_pd(a.lanes, b.lanes, c.lanes);
#elif defined(__AVX2__)
  return _mm256_fmadd_pd(a.lanes, b.lanes, c.lanes);
#else
  return by_lane([](double x, double y, double z) { return exact_fma(x, y, z); }, a, b, c);
#endif
}

MF_FN Pack fma(Pack a, Pack b, Pack c) {
#ifdef __FP_FAST_FMA
  return exact_fma(a, b, c);
#else
  return a * b + c;
#endif
}

MF_FN Pack sqrt(Pack a) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_pd(0xFF, a.lanes);
#elif defined(__AVX2__)
  return _mm256_sqrt_pd(a.lanes);
#else
  return by_lane([](double x) { return sqrt(x); }, a);
#endif
}

// glibc's libmvec: within 4 units in the last place, with libm's answers for special values.
#if defined(__AVX512F__)
Doubles vector_exp(Doubles) __asm__("_ZGVeN8v_exp");
Doubles vector_log(Doubles) __asm__("_ZGVeN8v_log");
#elif defined(__AVX2__)
Doubles vector_exp(Doubles) __asm__("_ZGVdN4v_exp");
Doubles vector_log(Doubles) __asm__("_ZGVdN4v_log");
#else
MF_FN Pack vector_exp(Pack a) {
  return by_lane([](double x) { return exp(x); }, a);
}
MF_FN Pack vector_log(Pack a) {
  return by_lane([](double x) { return log(x); }, a);
}
#endif

MF_FN Pack exp(Pack a) { return vector_exp(a.lanes); }
MF_FN Pack log(Pack a) { return vector_log(a.lanes); }
MF_FN Pack erfc(Pack a) {
  return by_lane([](double x) { return erfc(x); }, a);
}

/// Set in the first `count` lanes.
MF_FN Mask first_lanes(Index count) { return Pack::iota() < static_cast<double>(count); }

/// One step of a transposition: swaps the lanes of `a` that have the bit kBit with the lanes of `b` that lack it.
template <Index kBit>
MF_FN void exchange(Pack& a, Pack& b) {
  [&]<Index... kI>(std::integer_sequence<Index, kI...>) MF_INLINE {
    const Doubles low = __builtin_shufflevector(a.lanes, b.lanes, ((kI & kBit) != 0 ? kI - kBit + kLanes : kI)...);
    b = __builtin_shufflevector(a.lanes, b.lanes, ((kI & kBit) != 0 ? kI + kLanes : kI + kBit)...);
    a = low;
  }(std::make_integer_sequence<Index, kLanes>{});
}

template <Index kBit = kLanes / 2>
MF_FN void transpose(Pack (&packs)[kLanes]) {
  unrolled<kLanes>([&](auto i) MF_INLINE {
    if constexpr ((i & kBit) == 0) exchange<kBit>(packs[i], packs[i + kBit]);
  });
  if constexpr (kBit > 1) transpose<kBit / 2>(packs);
}

/// Lane i of the result is the sum of the lanes of packs[i], added in the order that `sum_lanes` uses.
template <Index kBit = 1>
MF_FN Pack sum_each(Pack (&packs)[kLanes]) {
  unrolled<kLanes / (2 * kBit)>([&](Index i) MF_INLINE {
    Pack& first = packs[2 * kBit * i];
    exchange<kBit>(first, packs[2 * kBit * i + kBit]);
    first = first + packs[2 * kBit * i + kBit];
  });
  if constexpr (2 * kBit < kLanes) sum_each<2 * kBit>(packs);
  return packs[0];
}

template <Index kBit = 1>
MF_FN double sum_lanes(Pack pack) {
  Pack other = pack;
  exchange<kBit>(pack, other);
  if constexpr (2 * kBit < kLanes) return sum_lanes<2 * kBit>(pack + other);
  return (pack + other).lanes[0];
}

}  // namespace manyfit::kernels
