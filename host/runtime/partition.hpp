#pragma once

#include <span>
#include <vector>

#include "kernels/common/rows.hpp"

namespace manyfit::host {

using kernels::Index;

/// Neighbouring problems, and their rows in sorted order.
struct Range {
  Index first = 0;
  Index count = 0;
  Index first_row = 0;
  Index rows = 0;
  /// The rows of its largest problem.
  Index longest = 0;

  [[nodiscard]] bool is_even() const { return rows == count * longest; }
};

/// The bytes that a chunk touches.
struct Footprint {
  double per_problem = 0;
  double per_row = 0;
  /// For scratch in which each problem has room for the chunk's longest.
  double per_padded_row = 0;

  [[nodiscard]] double of(const Range& range) const {
    return static_cast<double>(range.count) * (per_problem + per_padded_row * static_cast<double>(range.longest)) +
           per_row * static_cast<double>(range.rows);
  }
};

/// One triangular factor of a problem of this shape, with the vectors that go with it.
inline double factor_bytes(const kernels::Rows& shape) {
  return 8 * static_cast<double>(shape.slots() * (shape.slots() + 6));
}

/// What one least-squares fit of each problem needs, beyond the rows.
inline Footprint fit_footprint(const kernels::Rows& shape) {
  return {.per_problem = 3 * factor_bytes(shape),
          .per_padded_row = factor_bytes(shape) / static_cast<double>(shape.segment_rows())};
}

/// How a job's sorted rows fall into problems.
struct Partition {
  Index problems = 0;
  /// problems + 1 values in host memory, or null if each problem has `rows_each` rows.
  const Index* offsets = nullptr;
  Index rows_each = 0;

  [[nodiscard]] Index offset(Index problem) const {
    return offsets != nullptr ? offsets[problem] : problem * rows_each;
  }
  [[nodiscard]] Range range(Index first, Index count) const;

  /// Cuts the problems into ranges of at most `budget` bytes, or of one problem.
  [[nodiscard]] std::vector<Range> cut(const Footprint& footprint, double budget) const;
};

/// Throws InvalidArgument unless `offsets` run from 0 to `rows` and never decrease.
void check_offsets(std::span<const Index> offsets, Index rows);

}  // namespace manyfit::host
