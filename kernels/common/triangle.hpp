#pragma once

#include "kernels/common/cholesky.hpp"
#include "kernels/common/factoring.hpp"
#include "kernels/common/fits.hpp"

namespace manyfit::kernels {

/// Takes column j out of the q x q triangle `r`: Givens rotations fold row j into the rows below and leave it zero.
template <class Team, class Pointer>
MF_FN void drop_column(const Team& team, Pointer r, Index q, Index j) {
  const auto spare = r + j * q;
  for (Index k = j + 1; k < q; ++k) {
    const auto row = r + k * q;
    const double size = max(abs(row[k]), abs(spare[k]));
    if (spare[k] == 0) continue;
    const double a = row[k] / size;
    const double b = spare[k] / size;
    const double length = sqrt(fma(a, a, b * b));
    const double cosine = a / length;
    const double sine = b / length;
    team.across(k, q, [&](auto at) MF_INLINE {
      const auto upper = at.load(row);
      const auto lower = at.load(spare);
      at.store(row, fma(cosine, upper, sine * lower));
      at.store(spare, fma(cosine, lower, -sine * upper));
    });
  }
  team.across(j, q, [&](auto at) { at.store(spare, 0.0); });
}

/// The factors that Worker::factor made, in its scaled units.
struct Factors {
  Factoring job;
  /// For each problem, Summary::anchor.
  const Index* anchor = nullptr;

  [[nodiscard]] MF_FN double* triangle(Index problem) const {
    return job.factors + problem * job.rows.slots() * job.rows.slots();
  }
  [[nodiscard]] MF_FN double scale(Index problem, Index slot) const {
    return job.scale[problem * job.rows.slots() + slot];
  }
  /// A slot's scaled shift once `settle` has run.
  [[nodiscard]] MF_FN double shift(Index problem, Index slot) const {
    return anchor[problem] < 0 || slot == 0 ? 0 : job.shift[problem * job.rows.slots() + slot] * scale(problem, slot);
  }

  /// Call once for each problem. Writes each slot's two tolerances for the rank rule: the error that its values may
  /// hold, and the norm that may be a file's rounding. Then, if there is no intercept, undoes the shift and drops slot
  /// 0.
  template <class Team, class Pointer>
  MF_FN void settle(const Team& team, const Rules& rules, Index problem, Pointer error, Pointer rounding) const {
    const Index q = job.rows.slots();
    double* r = triangle(problem);
    const auto uncentred = [&](Index j) { return fma(job.shift[problem * q + j] * scale(problem, j), r[0], r[j]); };
    team.each(0, q, [&](Index j) {
      double centred = 0;
      for (Index i = 1; i <= j; ++i) centred = fma(r[i * q + j], r[i * q + j], centred);
      const double mean = j == 0 ? r[0] : uncentred(j);
      error[j] = rules.precision[j] * sqrt(fma(mean, mean, centred));
      rounding[j] = rules.rounding[j] * sqrt(centred);
    });
    if (anchor[problem] >= 0) return;
    team.each(1, q, [&](Index j) { r[j] = uncentred(j); });
    drop_column(team, r, q, 0);
  }
};

/// What the orthogonal route keeps about one problem between its passes over the rows, in scaled units.
struct Solution {
  /// The transposed inverse of the factor, with zeros for aliased slots.
  double* inverse;
  /// The unshifted coefficients, each the sum of two doubles.
  double* high;
  double* low;
  /// The diagonal of the inverse cross-product, unshifted.
  double* variance;
  /// 1 for a slot that takes part in a dependency.
  double* dependent;
  /// An estimate of the squared condition number.
  double* condition;
  Index slots;

  [[nodiscard]] MF_FN static Index size(Index q) { return q * q + 4 * q + 1; }

  MF_FN Solution(double* all, Index problem, Index q)
      : inverse(all + problem * size(q)),
        high(inverse + q * q),
        low(high + q),
        variance(low + q),
        dependent(variance + q),
        condition(dependent + q),
        slots(q) {}

  [[nodiscard]] MF_FN bool keeps(Index slot) const { return inverse[slot * slots + slot] != 0; }
};

/// Applies the rank rule from left to right, and solves for the columns that it keeps. A column is aliased when what
/// the kept ones leave of it could be the error in its own values and theirs.
struct SolveTriangle {
  static constexpr Shape kShape = Shape::kProblem;

  Factors factors;
  Rules rules;
  double* solutions = nullptr;

  [[nodiscard]] MF_FN Index width() const { return factors.job.rows.slots(); }
  [[nodiscard]] MF_FN Index scratch() const { return 3 * width(); }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Scratch error) const {
    const Index q = width();
    const auto rounding = error + q;
    const auto slope = rounding + q;
    const Solution solution(solutions, problem, q);
    double* r = factors.triangle(problem);
    factors.settle(team, rules, problem, error, rounding);
    team.across(0, Solution::size(q), [&](auto at) { at.store(solution.inverse, 0.0); });

    for (Index j = factors.anchor[problem] < 0 ? 1 : 0; j < q; ++j) {
      // The regression of column j on the kept columns before it.
      team.across(0, j, [&](auto at) MF_INLINE {
        decltype(at.load(r)) total = 0.0;
        for (Index m = at.index; m < j; ++m) total = fma(r[m * q + j], at.load(solution.inverse + m * q), total);
        at.store(slope, total);
      });
      Wide<double> wide_intercept =
          j == 0 ? Wide<double>{-1, 0} : exact_sum(factors.shift(problem, j), double{slope[0]});
      double tolerance = error[j];
      for (Index i = 1; i < j; ++i) {
        wide_intercept = wide_intercept + exact_product(-factors.shift(problem, i), double{slope[i]});
        tolerance = fma(abs(slope[i]), error[i], tolerance);
      }
      const double intercept = wide_intercept.high + wide_intercept.low;
      tolerance = max(fma(abs(intercept), error[0], tolerance), rounding[j]);
      const auto unshifted = [&](Index i) { return i == 0 ? intercept : slope[i]; };

      if (j == q - 1) {
        team.each(0, j, [&](Index i) {
          solution.high[i] = i == 0 ? wide_intercept.high : slope[i];
          solution.low[i] = i == 0 ? wide_intercept.low : 0;
        });
      } else if (abs(r[j * q + j]) > tolerance) {
        const double reciprocal = 1 / r[j * q + j];
        team.each(0, j + 1, [&](Index i) {
          const double entry = (i == j ? 1 : -unshifted(i)) * reciprocal;
          solution.inverse[j * q + i] = i == j ? reciprocal : -slope[i] * reciprocal;
          solution.variance[i] = fma(entry, entry, solution.variance[i]);
        });
      } else {
        // A kept column takes part if, without it, column j would not be aliased.
        team.each(0, j + 1, [&](Index i) {
          const bool involved = i == j || abs(unshifted(i)) > tolerance * sqrt(solution.variance[i]);
          if (involved && j != factors.anchor[problem]) solution.dependent[i] = 1;
        });
        drop_column(team, r, q, j);
      }
    }
    team.once([&] {
      for (Index j = 1; j < q - 1; ++j) {
        for (Index i = 0; i <= j; ++i) *solution.condition += r[i * q + j] * r[i * q + j] * solution.variance[j];
      }
    });
  }
};

}  // namespace manyfit::kernels
