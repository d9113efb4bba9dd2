#pragma once

#include "kernels/common/cholesky.hpp"
#include "kernels/common/fits.hpp"

namespace manyfit::kernels {

/// The shift of stored column `j`, given all of a problem's rows (at least one): the median of its first, middle and
/// last values. Being one of the values, it subtracts exactly from a constant column and from timestamps.
MF_FN double shift_of(const Span& problem, Index j) {
  const double* values = problem.column(j);
  const double first = values[0];
  const double middle = values[problem.count / 2 * problem.stride(j)];
  const double last = values[(problem.count - 1) * problem.stride(j)];
  return max(min(first, middle), min(max(first, middle), last));
}

/// Least squares from a cross-product, kept only where that is accurate. Ends Worker::cross_multiply.
///
/// With q = rows.slots(), the back end fills two parts of the scratch. [j * q + k], for j <= k, is the weighted sum of
/// the products of slots j and k, where slot 0 is always 1 and slot j is stored column j - 1 less its shift_of.
/// [q * q + j], for j >= 1, is that shift. A problem without rows has zeros in both.
struct GatedSolve {
  Rows rows;
  Rules rules;
  Fits fits;
  /// Out: set for a problem that needs the orthogonal route, whose `fits` are then meaningless.
  Flag* failed = nullptr;

  [[nodiscard]] MF_FN static constexpr Index scratch(Index q) { return q * q + 4 * q + inversion_work(q); }

  /// Callers that know q at compile time get unrolled code.
  template <class Team, class Lanes, class Scratch>
  MF_FN void operator()(const Team& team, const Lanes& lanes, Scratch a, const Index q) const {
    using Value = typename Lanes::Value;
    const Index y = q - 1;
    const Parts<Scratch> parts(a, q);
    const Value total_weight = a[0];
    const Columns<Value> columns = choose_columns(team, lanes, a, q);

    cholesky(team, a, q, parts.keep);
    Value model_squares = 0.0;
    for (Index j = 1; j < y; ++j) model_squares = fma(a[j * q + y], a[j * q + y], model_squares);
    invert_factor(team, a, q, parts.work);
    team.each(0, q, [&](Index j) MF_INLINE { parts.variance[j] = sum_of_squares<Value>(a + j * q, j, y); });

    // The trace bounds the condition number. `offset_trace` keeps out whatever the rank rule might call aliased.
    Value trace = 0.0;
    Value offset_trace = 0.0;
    auto in_range = total_weight > kSmallest;
    for (Index j = 0; j < q; ++j) {
      const Value size = parts.size[j];
      trace = fma(size, fma(a[j * q + y], a[j * q + y], parts.variance[j]), trace);
      offset_trace = fma(fma(total_weight * parts.shift[j], parts.shift[j], size), parts.variance[j], offset_trace);
      in_range = in_range && (parts.keep[j] == 0.0 || (size > kSmallest && size < 1 / kSmallest));
    }
    const auto slots = static_cast<double>(q);
    const double offset_limit = 1 / (16 * slots * rules.worst_precision * rules.worst_precision);
    const Value passed = select(in_range && trace < gate_limit(q) && offset_trace < offset_limit, 1.0, 0.0);

    // The intercept's row of the inverse, with the shift undone.
    team.across(0, q, [&](auto at) MF_INLINE {
      auto row = at.load(a);
      for (Index j = 1; j <= at.last(); ++j) row = fma(-parts.shift[j], at.load(a + j * q), row);
      at.store(parts.work, row);
    });
    const Value intercept_variance = sum_of_squares<Value>(parts.work, 0, y);
    const Value n = lanes.get([&](Index problem) MF_INLINE { return rules.count(rows, problem); });
    const Value residual_norm = 1.0 / a[y * q + y];
    const Value model_norm = sqrt(model_squares);
    const Value level = fma(-a[y], residual_norm, parts.shift[y]);
    const Value sigma = rules.unit_variance ? Value(1.0) : residual_norm / sqrt(n - columns.rank);
    const auto estimate = parts.size;
    const auto std_error = parts.variance;
    team.each(0, y, [&](Index j) MF_INLINE {
      const Value per_unit = j == 0 ? 1.0 / columns.anchor_value : Value(1.0);
      const Value last = j == 0 ? parts.work[y] : a[j * q + y];
      const Value spread = sqrt(j == 0 ? intercept_variance : parts.variance[j]);
      estimate[j] = select(parts.keep[j] != 0.0, -last * residual_norm * per_unit, kNaN);
      std_error[j] = select(parts.keep[j] != 0.0, spread * sigma * abs(per_unit), kNaN);
    });

    team.once([&]() MF_INLINE { lanes.store(failed, 1, 1.0 - passed); });
    const Summary<Value> summary{
        .status = select(columns.aliased == 0.0, value_of(Status::kOk), value_of(Status::kRankDeficient)),
        .n = n,
        .rank = columns.rank,
        .anchor = columns.anchor,
        .anchor_value = columns.anchor_value,
        .level = level,
        .residual_norm = residual_norm,
        .model_norm = model_norm};
    fits.publish(
        team, lanes, rows, q, summary,
        [&](Index j) MF_INLINE {
          return SlotResult<Value>{estimate[j], std_error[j], parts.shift[j],
                                   j == 0 ? columns.second_constant : 1.0 - parts.keep[j]};
        },
        [&](Index j, Index k) MF_INLINE { return Value(a[j * q + k]); });
  }

 private:
  /// Sums of squares outside [kSmallest, 1 / kSmallest] go to the orthogonal route, which scales.
  static constexpr double kSmallest = 1e-200;

  template <class Scratch>
  struct Parts {
    Scratch shift;
    Scratch keep;
    /// The sum of squares to which a column's rounding errors are proportional.
    Scratch size;
    Scratch variance;
    Scratch work;

    MF_FN Parts(Scratch a, Index q)
        : shift(a + q * q), keep(shift + q), size(keep + q), variance(size + q), work(variance + q) {}
  };

  template <class Value>
  struct Columns {
    Value anchor;
    Value anchor_value = 1.0;
    Value second_constant = 0.0;
    Value rank = 0.0;
    Value aliased = 0.0;
  };

  /// Finds the intercept, leaves out constant and forbidden columns, and undoes the shift where there is no intercept.
  template <class Team, class Lanes, class Scratch>
  MF_FN auto choose_columns(const Team& team, const Lanes& lanes, Scratch a, const Index q) const {
    using Value = typename Lanes::Value;
    const Index y = q - 1;
    const Parts<Scratch> parts(a, q);
    const auto allowed = parts.work;
    // The other two sums tell a constant column from one whose squares underflow.
    const auto is_constant = [&](Index j)
                                 MF_INLINE { return a[j * q + j] == 0.0 && a[j] == 0.0 && a[j * q + y] == 0.0; };
    team.each(1, y, [&](Index j) MF_INLINE {
      allowed[j] = rules.allowed == nullptr
                       ? Value(1.0)
                       : lanes.get([&](Index problem) MF_INLINE { return rules.allows(rows, problem, j) ? 1.0 : 0.0; });
    });

    Columns<Value> columns{.anchor = static_cast<double>(rows.implicit() - 1)};
    for (Index j = 1; j < y && rows.intercept != Intercept::kNone; ++j) {
      const auto constant = allowed[j] != 0.0 && is_constant(j) && parts.shift[j] != 0.0;
      const auto first = constant && columns.anchor < 0.0;
      columns.second_constant = select(constant && !first, 1.0, columns.second_constant);
      columns.anchor_value = select(first, parts.shift[j], columns.anchor_value);
      columns.anchor = select(first, static_cast<double>(j), columns.anchor);
    }
    const auto centred = columns.anchor >= 0.0;
    team.each(0, q, [&](Index j) MF_INLINE {
      if (j == 0) {
        parts.shift[j] = 0.0;
        parts.keep[j] = select(centred, 1.0, 0.0);
      } else if (j == y) {
        parts.keep[j] = 1.0;
      } else {
        parts.keep[j] = select(is_constant(j) && (centred || parts.shift[j] == 0.0), 0.0, allowed[j]);
      }
      parts.size[j] = a[j * q + j] + select(centred, 0.0, a[0] * parts.shift[j] * parts.shift[j]);
    });
    columns.rank = parts.keep[0];
    columns.aliased = select(columns.anchor > 0.0, -1.0, 0.0);
    for (Index j = 1; j < y; ++j) {
      columns.rank = columns.rank + parts.keep[j];
      columns.aliased = columns.aliased + (allowed[j] - parts.keep[j]);
    }

    if (any(!centred)) {
      team.each(1, q, [&](Index j) MF_INLINE {
        const Value sum = fma(a[0], parts.shift[j], a[j]);
        for (Index k = j; k < q; ++k) {
          a[j * q + k] =
              select(centred, a[j * q + k], fma(sum, parts.shift[k], fma(parts.shift[j], a[k], a[j * q + k])));
        }
      });
      team.each(1, q, [&](Index j) MF_INLINE { parts.shift[j] = select(centred, parts.shift[j], 0.0); });
    }
    return columns;
  }
};

}  // namespace manyfit::kernels
