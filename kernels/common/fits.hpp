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

/// One problem's numbers apart from its coefficients.
struct Summary {
  Status status = Status::kEmpty;
  double n = 0;
  Index rank = 0;
  /// The slot whose column serves as the intercept (0 for an implicit one), or -1; and that column's value.
  Index anchor = -1;
  double anchor_value = 1;
  double level = kNaN;
  double residual_norm = kNaN;
  double model_norm = kNaN;
};

/// The same for one slot. Slot 0 describes the intercept.
struct SlotResult {
  double estimate = kNaN;
  double std_error = kNaN;
  double centre = 0;
  bool dependent = false;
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

  /// Writes one problem's results, given result(slot) and inverse_at(slot, slot) for the slots before the response's.
  template <class Team, class Result, class InverseAt>
  MF_FN void publish(const Team& team, const Rows& rows, Index slots, Index problem, const Summary& summary,
                     Result result, InverseAt inverse_at) const {
    const Index width = rows.coefficients();
    const auto coefficient = [&](Index slot) MF_INLINE -> Index {
      if (slot == 0) return summary.anchor < 0 ? -1 : summary.anchor - 1 + rows.implicit();
      return slot == summary.anchor ? -1 : slot - 1 + rows.implicit();
    };
    team.once([&]() MF_INLINE {
      status[problem] = summary.status;
      n[problem] = summary.n;
      rank[problem] = static_cast<std::int32_t>(summary.rank);
      intercept[problem] = static_cast<std::int32_t>(coefficient(0));
      residual_norm[problem] = summary.residual_norm;
      model_norm[problem] = summary.model_norm;
      if (level != nullptr) level[problem] = summary.level;
    });
    team.each(0, slots - 1, [&](Index slot) MF_INLINE {
      if (coefficient(slot) < 0) return;
      const Index index = problem * width + coefficient(slot);
      const SlotResult found = result(slot);
      estimate[index] = found.estimate;
      std_error[index] = found.std_error;
      if (dependent != nullptr) dependent[index] = Flag{found.dependent};
      if (centre != nullptr) centre[index] = slot == 0 ? summary.anchor_value : found.centre;
      if (inverse == nullptr) return;
      for (Index other = 0; other < slots - 1; ++other) {
        if (coefficient(other) >= 0) {
          inverse[index * width + coefficient(other)] = other < slot ? 0.0 : inverse_at(slot, other);
        }
      }
    });
  }

  /// Writes a problem that has no estimates.
  template <class Team>
  MF_FN void reject(const Team& team, const Rows& rows, Index problem, Status why, double count) const {
    const Summary summary{.status = why, .n = count, .anchor = rows.implicit() - 1};
    publish(
        team, rows, rows.slots(), problem, summary, [](Index) { return SlotResult{}; },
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
