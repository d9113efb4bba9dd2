#pragma once

#include "kernels/common/triangle.hpp"

// Iterative refinement against the unshifted rows, by the corrected semi-normal equations (Björck, 1987).
namespace manyfit::kernels {

/// For each segment, X'Wr by slot with the residuals r and the sums in double-double, and r'Wr in the last slot.
struct SumResiduals {
  static constexpr Shape kShape = Shape::kRows;

  Factors factors;
  double* solutions = nullptr;
  /// Problems x parts() x slots.
  Wide<double>* sums = nullptr;

  [[nodiscard]] MF_FN Index parts() const { return factors.job.rows.parts(); }
  [[nodiscard]] MF_FN static Index scratch() { return 2 * kTileRows; }
  [[nodiscard]] MF_FN Wide<double>* of(Index problem, Index part) const {
    return sums + (problem * parts() + part) * factors.job.rows.slots();
  }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Index part, Scratch high) const {
    const Rows& rows = factors.job.rows;
    const Index y = rows.slots() - 1;
    const Span whole = segment(rows, problem, part);
    if (whole.count == 0) return;
    const Solution solution(solutions, problem, y + 1);
    const auto low = high + kTileRows;
    const double unit = factors.scale(problem, 0);
    Wide<double>* out = of(problem, part);
    team.each(0, y + 1, [&](Index slot) { out[slot] = {0, 0}; });

    for_tiles(rows, problem, whole, [&](const Span& span) MF_INLINE {
      const auto scaled = [&](auto at, Index slot)
                              MF_INLINE { return span.value(at, slot - 1) * factors.scale(problem, slot); };
      const auto residual = [&](auto at)
                                MF_INLINE { return Wide<decltype(at.load(high + 0))>{at.load(high), at.load(low)}; };
      const auto keep = [&](auto at, auto value) MF_INLINE {
        at.store(high, value.high);
        at.store(low, value.low);
      };
      const auto add = [&](Index slot, Wide<double> sum) MF_INLINE { team.once([&] { out[slot] = out[slot] + sum; }); };

      team.across(0, span.count, [&](auto at) MF_INLINE {
        using Value = decltype(span.weight(at));
        keep(at, Wide<Value>{scaled(at, y), 0.0} + Wide<Value>{-solution.high[0], -solution.low[0]});
      });
      for (Index slot = 1; slot < y; ++slot) {
        if (!solution.keeps(slot)) continue;
        const Wide<double> slope{-solution.high[slot], -solution.low[slot]};
        team.across(0, span.count, [&](auto at) MF_INLINE {
          using Value = decltype(span.weight(at));
          keep(at, residual(at) + Wide<Value>{slope.high, slope.low} * scaled(at, slot));
        });
      }
      const double squares = team.sum(span.count, [&](auto at) MF_INLINE {
        const auto rounded = exact_sum(at.load(high), at.load(low));
        const auto weighted = rounded * (span.weight(at) * unit * unit);
        keep(at, weighted);
        return weighted.high * rounded.high;
      });
      add(y, {squares, 0});
      add(0, team.sum(span.count, residual));
      for (Index slot = 1; slot < y; ++slot) {
        if (!solution.keeps(slot)) continue;
        add(slot, team.sum(span.count, [&](auto at) MF_INLINE { return residual(at) * scaled(at, slot); }));
      }
    });
  }
};

/// Corrects the coefficients from SumResiduals, and publishes the fit.
struct Refine {
  static constexpr Shape kShape = Shape::kProblem;
  static constexpr int kMostPasses = 5;

  SumResiduals residuals;
  Rules rules;
  Fits fits;
  /// Out: set if another pass could still change a coefficient.
  Flag* again = nullptr;

  [[nodiscard]] MF_FN Index width() const { return residuals.factors.job.rows.slots(); }
  [[nodiscard]] MF_FN Index scratch() const { return 2 * width(); }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Scratch step) const {
    constexpr double kEpsilon = 0x1p-53;
    const Factors& factors = residuals.factors;
    const Index q = width();
    const Index y = q - 1;
    const Solution solution(residuals.solutions, problem, q);
    const auto projected = step + q;

    const Wide<double> residual_sum = total(problem, 0);
    team.each(0, y, [&](Index j) {
      const Wide<double> gradient = total(problem, j) + residual_sum * -factors.shift(problem, j);
      step[j] = gradient.high + gradient.low;
    });
    team.each(0, y, [&](Index m) {
      double sum = 0;
      for (Index i = 0; i <= m; ++i) sum = fma(solution.inverse[m * q + i], step[i], sum);
      projected[m] = sum;
    });
    team.across(0, y, [&](auto at) {
      decltype(at.load(solution.high)) sum = 0.0;
      for (Index m = at.index; m < y; ++m) sum = fma(projected[m], at.load(solution.inverse + m * q), sum);
      at.store(step, sum);
    });
    team.once([&] {
      // One pass shrinks the error by at least this factor.
      const double gain = min(*solution.condition * kEpsilon, 1.0);
      Wide<double> intercept_step{step[0], 0};
      bool unsettled = false;
      for (Index j = y - 1; j >= 0; --j) {
        const Wide<double> change = j == 0 ? intercept_step : Wide<double>{step[j], 0};
        const Wide<double> sum = Wide<double>{solution.high[j], solution.low[j]} + change;
        const Wide<double> rounded = exact_sum(sum.high, sum.low);
        solution.high[j] = rounded.high;
        solution.low[j] = rounded.low;
        intercept_step = intercept_step + exact_product(-factors.shift(problem, j), change.high);
        unsettled = unsettled || abs(change.high) * gain > kEpsilon * abs(rounded.high);
      }
      again[problem] = Flag{unsettled};
    });
    const Wide<double> squares = total(problem, y);
    publish(team, problem, solution, squares.high + squares.low - sum_of_squares<double>(projected, 0, y));
  }

 private:
  [[nodiscard]] MF_FN Wide<double> total(Index problem, Index slot) const {
    Wide<double> sum{0, 0};
    const Index parts = residuals.factors.job.rows.parts(problem);
    for (Index part = 0; part < parts; ++part) sum = sum + residuals.of(problem, part)[slot];
    return sum;
  }

  template <class Team>
  MF_FN void publish(const Team& team, Index problem, const Solution& solution, double residual_squares) const {
    // Residuals and coefficients this far below the response's own rounding are left over from an exact fit.
    constexpr double kExactFit = 1e-38;
    const Factors& factors = residuals.factors;
    const Rows& rows = factors.job.rows;
    const Index q = width();
    const Index y = q - 1;
    const double* r = factors.triangle(problem);
    const double* shift = factors.job.shift + problem * q;
    const double unit = factors.scale(problem, 0);
    const double y_scale = factors.scale(problem, y);

    const Index anchor = factors.anchor[problem];
    Summary<double> summary{.status = value_of(Status::kOk),
                            .n = rules.count(rows, problem),
                            .rank = anchor >= 0 ? 1.0 : 0.0,
                            .anchor = static_cast<double>(anchor),
                            .anchor_value = anchor > 0 ? shift[anchor] : 1};
    Wide<double> level{solution.high[0], solution.low[0]};
    double model_squares = 0;
    for (Index j = 1; j < y; ++j) {
      if (solution.keeps(j)) {
        ++summary.rank;
        level = level + Wide<double>{solution.high[j], solution.low[j]} * factors.shift(problem, j);
        model_squares = fma(r[j * q + y], r[j * q + y], model_squares);
      } else if (j != anchor && rules.allows(rows, problem, j)) {
        summary.status = value_of(Status::kRankDeficient);
      }
    }
    const bool exact =
        summary.rank >= static_cast<double>(rows.size(problem)) || residual_squares <= kExactFit * model_squares;
    const double residual_norm = exact ? 0 : sqrt(residual_squares);
    const double freedom = summary.n - summary.rank;
    const double sigma = rules.unit_variance ? unit : freedom > 0 ? residual_norm / sqrt(freedom) / y_scale : kNaN;
    summary.level = (level.high + level.low) / y_scale;
    summary.residual_norm = residual_norm / y_scale / unit;
    summary.model_norm = sqrt(model_squares) / y_scale / unit;

    const auto x_scale = [&](Index j) { return j == 0 ? 1 : factors.scale(problem, j); };
    fits.publish(
        team, OneLane{problem}, rows, q, summary,
        [&](Index j) {
          if (!solution.keeps(j)) return SlotResult<double>{.dependent = 1};
          const double per_unit = j == 0 ? 1 / summary.anchor_value : x_scale(j);
          const double estimate = exact && abs(solution.high[j]) < kExactFit ? 0 : solution.high[j];
          return SlotResult<double>{estimate / y_scale * per_unit, sqrt(solution.variance[j]) * sigma * abs(per_unit),
                                    anchor < 0 ? 0 : shift[j], solution.dependent[j]};
        },
        [&](Index j, Index k) { return solution.inverse[k * q + j] * x_scale(j) * unit; });
  }
};

}  // namespace manyfit::kernels
