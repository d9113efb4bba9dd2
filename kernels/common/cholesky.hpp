#pragma once

#include "kernels/common/team.hpp"

// `a` is q x q, row-major. These are branch-free, so a value may hold one matrix in each SIMD lane, and each entry is
// summed in one order, so every team gives the same bits.
namespace manyfit::kernels {

/// The cross-product route is trusted while the trace of the scaled inverse exceeds its least value, q, by less than
/// this. For two columns that is a condition number of 100, which leaves about 12 digits.
inline constexpr double kGate = 5000;

/// Replaces the upper triangle with its Cholesky factor R, but with reciprocals on the diagonal. Columns with
/// keep[j] = 0 are left out, and get a row of zeros. A matrix that is not positive definite gives NaN or infinity.
template <class Team, class Scratch>
MF_FN void cholesky(const Team& team, Scratch a, Index q, Scratch keep) {
  MF_UNROLL
  for (Index j = 0; j < q; ++j) {
    const auto row = a + j * q;
    team.across(j, q, [&](auto at) MF_INLINE {
      auto rest = at.load(row);
      for (Index i = 0; i < j; ++i) rest = fma(-a[i * q + j], at.load(a + i * q), rest);
      at.store(row, rest);
    });
    const auto reciprocal = select(keep[j] != 0.0, 1.0 / sqrt(row[j]), 0.0);
    team.across(j + 1, q, [&](auto at) MF_INLINE { at.store(row, at.load(row) * reciprocal); });
    team.once([&]() MF_INLINE { row[j] = reciprocal; });
  }
}

/// Replaces what `cholesky` left with the inverse of R, using q values of `work`.
template <class Team, class Scratch>
MF_FN void invert_factor(const Team& team, Scratch a, Index q, Scratch work) {
  MF_UNROLL
  for (Index i = q - 1; i >= 0; --i) {
    const auto row = a + i * q;
    // A SIMD cursor reads a little below the diagonal.
    team.across(0, i, [&](auto at) MF_INLINE { at.store(row, 0.0); });
    team.across(i + 1, q, [&](auto at) MF_INLINE { at.store(work, at.load(row) * -row[i]); });
    team.across(i + 1, q, [&](auto at) MF_INLINE {
      auto total = at.load(a + (i + 1) * q) * work[i + 1];
      for (Index m = i + 2; m <= at.last(); ++m) total = fma(work[m], at.load(a + m * q), total);
      at.store(row, total);
    });
  }
}

/// The sum of the squares of values[begin] to values[end - 1].
template <class Value, class Pointer>
MF_FN Value sum_of_squares(Pointer values, Index begin, Index end) {
  Value total = 0.0;
  for (Index k = begin; k < end; ++k) total = fma(values[k], values[k], total);
  return total;
}

}  // namespace manyfit::kernels
