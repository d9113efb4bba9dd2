#pragma once

#include "kernels/common/team.hpp"

// `a` is q x q, row-major. These are branch-free, so a value may hold one matrix in each SIMD lane, and each entry is
// summed in one order, so every team gives the same bits.
namespace manyfit::kernels {

/// The cross-product route is trusted while the trace of the scaled inverse is below this. For two columns that is a
/// condition number of 100, which leaves about 12 digits. Even independent columns add a few each.
MF_FN constexpr double gate_limit(Index q) { return 5000 + 4 * static_cast<double>(q); }

/// Rows that a matrix too large for the cache takes at a time, so that it is read once for all of them.
inline constexpr Index kBandRows = 8;

MF_FN constexpr bool is_banded(Index q) { return q > 64; }

/// The values of work space that `invert_factor` needs.
MF_FN constexpr Index inversion_work(Index q) { return is_banded(q) ? kBandRows * q : q; }

/// For each b below kBandRows, adds weight(b, m) * row m to `totals[b]` at `at`, for m in [begin, end).
template <class Cursor, class Scratch, class Weight, class Value>
MF_FN void add_to_band(const Cursor& at, Scratch a, Index q, Index begin, Index end, Weight weight,
                       Value (&totals)[kBandRows]) {
  for (Index m = begin; m < end; ++m) {
    const Value entry = at.load(a + m * q);
    MF_UNROLL_FIXED
    for (Index b = 0; b < kBandRows; ++b) totals[b] = fma(weight(b, m), entry, totals[b]);
  }
}

/// Replaces the upper triangle with its Cholesky factor R, but with reciprocals on the diagonal. Columns with
/// keep[j] = 0 are left out, and get a row of zeros. A matrix that is not positive definite gives NaN or infinity.
template <class Team, class Scratch>
MF_FN void cholesky(const Team& team, Scratch a, Index q, Scratch keep) {
  // Rows before this one have been taken out of the current band already.
  Index applied = 0;
  MF_UNROLL
  for (Index j = 0; j < q; ++j) {
    const auto row = a + j * q;
    if (is_banded(q) && j > 0 && (q - j) % kBandRows == 0) {
      applied = j;
      team.across(j, q, [&](auto at) MF_INLINE {
        decltype(at.load(a)) totals[kBandRows] = {};
        add_to_band(at, a, q, 0, j, [&](Index b, Index m) MF_INLINE { return a[m * q + j + b]; }, totals);
        MF_UNROLL_FIXED
        for (Index b = 0; b < kBandRows; ++b) at.store(row + b * q, at.load(row + b * q) - totals[b]);
      });
    }
    team.across(j, q, [&](auto at) MF_INLINE {
      auto rest = at.load(row);
      for (Index i = applied; i < j; ++i) rest = fma(-a[i * q + j], at.load(a + i * q), rest);
      at.store(row, rest);
    });
    const auto reciprocal = select(keep[j] != 0.0, 1.0 / sqrt(row[j]), 0.0);
    team.across(j + 1, q, [&](auto at) MF_INLINE { at.store(row, at.load(row) * reciprocal); });
    team.once([&]() MF_INLINE { row[j] = reciprocal; });
  }
}

/// `invert_factor` for the kBandRows rows from `first` on, when the rows below them are done.
template <class Team, class Scratch>
MF_FN void invert_band(const Team& team, Scratch a, Index q, Scratch work, Index first) {
  const Index end = first + kBandRows;
  const auto saved = [&](Index i) MF_INLINE { return work + (i - first) * q; };
  for (Index i = first; i < end; ++i) {
    const auto row = a + i * q;
    team.across(0, i, [&](auto at) MF_INLINE { at.store(row, 0.0); });
    team.across(i + 1, q, [&](auto at) MF_INLINE {
      at.store(saved(i), at.load(row) * -row[i]);
      at.store(row, 0.0);
    });
  }
  team.across(end, q, [&](auto at) MF_INLINE {
    decltype(at.load(a)) totals[kBandRows] = {};
    add_to_band(at, a, q, end, at.last() + 1, [&](Index b, Index m) MF_INLINE { return work[b * q + m]; }, totals);
    MF_UNROLL_FIXED
    for (Index b = 0; b < kBandRows; ++b) at.store(a + (first + b) * q, totals[b]);
  });
  for (Index i = end - 2; i >= first; --i) {
    team.across(i + 1, q, [&](auto at) MF_INLINE {
      auto total = at.load(a + i * q);
      for (Index m = i + 1; m < end; ++m) total = fma(saved(i)[m], at.load(a + m * q), total);
      at.store(a + i * q, total);
    });
  }
}

/// Replaces what `cholesky` left with the inverse of R, from the last row up.
template <class Team, class Scratch>
MF_FN void invert_factor(const Team& team, Scratch a, Index q, Scratch work) {
  const Index banded_rows = is_banded(q) ? q / kBandRows * kBandRows : 0;
  MF_UNROLL
  for (Index i = q - 1; i >= banded_rows; --i) {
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
  for (Index first = banded_rows - kBandRows; first >= 0; first -= kBandRows) invert_band(team, a, q, work, first);
}

/// The sum of the squares of values[begin] to values[end - 1].
template <class Value, class Pointer>
MF_FN Value sum_of_squares(Pointer values, Index begin, Index end) {
  Value total = 0.0;
  for (Index k = begin; k < end; ++k) total = fma(values[k], values[k], total);
  return total;
}

}  // namespace manyfit::kernels
