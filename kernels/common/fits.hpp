#pragma once

#include "kernels/common/rows.hpp"
#include "manyfit/types.hpp"

namespace manyfit::kernels {

MF_FN bool is_fitted(Status status) { return status == Status::kOk || status == Status::kRankDeficient; }

/// How to solve a batch of least-squares problems, beyond their rows.
struct Rules {
  /// Optional, for each sample: its number of observations, where that is not its number of rows.
  const double* observations = nullptr;
  /// Optional: a flag for each coefficient of each problem or, with `allowed_by_sample`, of each sample.
  /// A coefficient that is not allowed is NaN, and does not make its problem rank deficient.
  const Flag* allowed = nullptr;
  bool allowed_by_sample = false;
  /// For each slot: the relative error of its values, and the share of its centred norm that may be a file's rounding.
  const double* precision = nullptr;
  const double* rounding = nullptr;
  double worst_precision = 0;
  /// Standard errors take the error variance as 1, not from the residuals.
  bool unit_variance = false;

  [[nodiscard]] MF_FN double count(const Rows& rows, Index problem) const {
    return observations != nullptr ? observations[rows.sample(problem)] : static_cast<double>(rows.size(problem));
  }
  /// For the slot of a stored predictor.
  [[nodiscard]] MF_FN bool allows(const Rows& rows, Index problem, Index slot) const {
    if (allowed == nullptr) return true;
    return allowed[(allowed_by_sample ? rows.sample(problem) : problem) * rows.coefficients() + slot - 1 +
                   rows.implicit()] != 0;
  }
};

/// A problem's numbers apart from its coefficients. Whole numbers are values too, so that lanes can hold them.
template <class Value>
struct Summary {
  Value status = 0.0;
  Value n = 0.0;
  Value rank = 0.0;
  /// The slot whose column serves as the intercept (0 for an implicit one), or -1; and that column's value.
  Value anchor = -1.0;
  Value anchor_value = 1.0;
  Value level = double{kNaN};
  Value residual_norm = double{kNaN};
  Value model_norm = double{kNaN};
};

MF_FN constexpr double value_of(Status status) { return static_cast<std::uint8_t>(status); }

/// The same for one slot. Slot 0 describes the intercept.
template <class Value>
struct SlotResult {
  Value estimate = double{kNaN};
  Value std_error = double{kNaN};
  Value centre = 0.0;
  Value dependent = 0.0;
};

/// Where the results of a batch go: one value for each problem, or one for each coefficient of each problem.
struct Fits {
  Status* status = nullptr;
  double* n = nullptr;
  std::int32_t* rank = nullptr;
  /// The coefficient that serves as the intercept, or -1.
  std::int32_t* intercept = nullptr;
  double* residual_norm = nullptr;
  double* model_norm = nullptr;
  double* estimate = nullptr;
  double* std_error = nullptr;

  /// Optional: set for a coefficient whose column takes part in a linear dependency, aliased or not.
  Flag* dependent = nullptr;
  /// Optional, together: a fitted value is level + the sum of estimate * (x - centre), which does not cancel when x
  /// has a large offset. The centre of the intercept's column is its constant value.
  double* centre = nullptr;
  double* level = nullptr;
  /// Optional, coefficients x coefficients: times this, the weighted, centred columns (1 for the intercept's) become
  /// orthonormal. Its rows and columns are zero for aliased coefficients.
  double* inverse = nullptr;

  /// Writes the lanes' results, given result(slot) and inverse_at(slot, later slot) for the slots before the
  /// response's.
  template <class Team, class Lanes, class Value, class Result, class InverseAt>
  MF_FN void publish(const Team& team, const Lanes& lanes, const Rows& rows, Index slots, const Summary<Value>& summary,
                     Result result, InverseAt inverse_at) const {
    const Index width = rows.coefficients();
    const Index first_slot = 1 - rows.implicit();
    team.once([&]() MF_INLINE {
      lanes.store(reinterpret_cast<std::uint8_t*>(status), 1, summary.status);
      lanes.store(n, 1, summary.n);
      lanes.store(rank, 1, summary.rank);
      lanes.store(intercept, 1, max(summary.anchor - static_cast<double>(first_slot), -1.0));
      lanes.store(residual_norm, 1, summary.residual_norm);
      lanes.store(model_norm, 1, summary.model_norm);
      if (level != nullptr) lanes.store(level, 1, summary.level);
    });
    // The coefficient of a column that serves as the intercept takes the results of slot 0.
    const auto is_anchor = [&](Index slot) MF_INLINE { return summary.anchor == static_cast<double>(slot); };
    const SlotResult<Value> anchored = result(0);
    team.each(0, slots - 1, [&](Index slot) MF_INLINE {
      if (slot < first_slot) return;
      const Index j = slot - first_slot;
      const SlotResult<Value> own = result(slot);
      lanes.store(estimate + j, width, select(is_anchor(slot), anchored.estimate, own.estimate));
      lanes.store(std_error + j, width, select(is_anchor(slot), anchored.std_error, own.std_error));
      if (dependent != nullptr)
        lanes.store(dependent + j, width, select(is_anchor(slot), anchored.dependent, own.dependent));
      if (centre != nullptr) lanes.store(centre + j, width, select(is_anchor(slot), summary.anchor_value, own.centre));
      if (inverse == nullptr) return;
      for (Index other = 0; other < slots - 1; ++other) {
        if (other < first_slot) continue;
        const Value entry = other < slot ? Value(0.0) : inverse_at(slot, other);
        lanes.store(inverse + j * width + other - first_slot, width * width,
                    select(is_anchor(slot), other == slot ? inverse_at(0, 0) : inverse_at(0, other), entry));
      }
    });
  }

  /// Writes a problem that has no estimates.
  template <class Team>
  MF_FN void reject(const Team& team, const Rows& rows, Index problem, Status why, double count) const {
    const Summary<double> summary{
        .status = value_of(why), .n = count, .anchor = static_cast<double>(rows.implicit() - 1)};
    publish(
        team, OneLane{problem}, rows, rows.slots(), summary, [](Index) { return SlotResult<double>{}; },
        [](Index, Index) { return 0.0; });
  }

  /// `start` + the sum of slopes * (x - centre) at the span's row `at`. NaN slopes count as zero.
  template <class Cursor>
  [[nodiscard]] MF_FN auto centred_sum(const Rows& rows, Index problem, const double* slopes, double start,
                                       const Span& span, const Cursor& at) const {
    using Value = decltype(span.weight(at));
    const Index first = problem * rows.coefficients() + rows.implicit();
    Value total = start;
    for (Index j = 0; j < rows.predictors; ++j) {
      if (!is_nan(slopes[first + j])) total = fma(span.value(at, j) - centre[first + j], slopes[first + j], total);
    }
    return total;
  }

  template <class Cursor>
  [[nodiscard]] MF_FN auto predict(const Rows& rows, Index problem, const Span& span, const Cursor& at) const {
    return centred_sum(rows, problem, estimate, level[problem], span, at);
  }
};

}  // namespace manyfit::kernels
