#pragma once

#include <cmath>

#include "kernels/common/portable.hpp"

// The arithmetic that a functor may apply to any value type, for double. kernels/cpu/pack.hpp has it for vectors.
// Kernels are compiled without contraction, so a fused multiply-add happens only where it is written.
namespace manyfit::kernels {

inline constexpr double kNaN = __builtin_nan("");
inline constexpr double kInfinity = __builtin_huge_val();

/// a * b + c with one rounding, even where that takes a library call.
MF_FN double exact_fma(double a, double b, double c) { return ::fma(a, b, c); }

/// a * b + c, fused where the processor can.
MF_FN double fma(double a, double b, double c) {
#if defined(__CUDA_ARCH__) || defined(__FP_FAST_FMA)
  return ::fma(a, b, c);
#else
  return a * b + c;
#endif
}

MF_FN double sqrt(double a) { return ::sqrt(a); }
MF_FN double abs(double a) { return ::fabs(a); }
MF_FN double exp(double a) { return ::exp(a); }
MF_FN double log(double a) { return ::log(a); }
MF_FN double erfc(double a) { return ::erfc(a); }
/// Like `min`, gives `b` if either is NaN.
MF_FN double max(double a, double b) { return a > b ? a : b; }
MF_FN double min(double a, double b) { return a < b ? a : b; }
MF_FN double select(bool condition, double yes, double no) { return condition ? yes : no; }
MF_FN bool any(bool condition) { return condition; }

template <class Value>
MF_FN auto is_nan(const Value& a) {
  return a != a;  // NOLINT(misc-redundant-expression)
}

template <class Value>
MF_FN auto is_finite(const Value& a) {
  return abs(a) < kInfinity;
}

}  // namespace manyfit::kernels
