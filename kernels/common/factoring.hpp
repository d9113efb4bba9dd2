#pragma once

#include "kernels/common/rows.hpp"

namespace manyfit::kernels {

/// What Worker::factor factors: for each problem, the size(problem) x slots() matrix whose entries `entry` gives.
struct Factoring {
  Rows rows;
  /// Problems x slots each. Slot 0 has the value shift[0], which is 1; its scale is that of the weights' roots.
  const double* shift = nullptr;
  /// Powers of two that keep squares in range; 0 blanks a slot.
  const double* scale = nullptr;
  /// Out: problems x slots x slots, row-major, zero below the diagonal and, up to rounding, past the last row.
  /// The sign of a row is free.
  double* factors = nullptr;

  template <class Cursor>
  [[nodiscard]] MF_FN auto root_weight(const Span& span, Index problem, const Cursor& at) const {
    using Value = decltype(span.weight(at));
    const double unit = scale[problem * rows.slots()];
    return span.weights != nullptr ? sqrt(span.weight(at)) * unit : Value(unit);
  }

  /// The entry in `slot` of the span's row at `at`, given that row's root_weight.
  template <class Cursor, class Value>
  [[nodiscard]] MF_FN Value entry(const Span& span, Index problem, const Cursor& at, Index slot,
                                  const Value& root) const {
    const Index index = problem * rows.slots() + slot;
    if (slot == 0) return root * shift[index];
    return select(root > 0.0, (span.value(at, slot - 1) * scale[index] - shift[index] * scale[index]) * root, 0.0);
  }
};

}  // namespace manyfit::kernels
