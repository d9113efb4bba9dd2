#pragma once

#include "kernels/common/team.hpp"

namespace manyfit::kernels {

enum class Intercept : std::uint8_t {
  kNone,
  kImplicit,        ///< Coefficient 0, with no stored column.
  kConstantColumn,  ///< In each problem, the first stored column that is constant and not zero, if any.
};

/// Where a problem's values start in a column, and how far apart they are.
struct Layout {
  Index row_stride = 1;
  /// If not 0, the distance between the starts of neighbouring samples; otherwise they follow one another.
  Index sample_stride = 0;
  /// The column has a run for each problem, not for each sample.
  bool per_problem = false;
};

/// The data of a batch of problems. A sample is a range of rows; a problem is a sample or, with `samples`, one of many
/// views of a sample that differ in their weights, response or allowed coefficients.
///
/// Factors have a slot for the intercept, one for each stored predictor and one for the response, in that order.
/// Slot 0 is a column of ones and the others are shifted; the solves undo both where there is no intercept.
struct Rows {
  /// Sample s is rows [offsets[s], offsets[s + 1]) - offsets_base. Without offsets each has `longest` rows.
  const Index* offsets = nullptr;
  Index offsets_base = 0;
  /// No sample has more rows.
  Index longest = 0;
  /// Optional: each problem's sample.
  const Index* samples = nullptr;

  Intercept intercept = Intercept::kNone;
  Index predictors = 0;
  const double* const* x = nullptr;
  Layout x_layout = {};
  /// Set if x[j] is x[0] + j for every j, so that a row's predictors can be loaded together.
  bool x_by_row = false;
  const double* y = nullptr;
  Layout y_layout = {};
  /// Optional, contiguous, and not negative.
  const double* weights = nullptr;
  Layout weights_layout = {};

  [[nodiscard]] MF_FN Index slots() const { return predictors + 2; }
  [[nodiscard]] MF_FN Index implicit() const { return intercept == Intercept::kImplicit ? 1 : 0; }
  [[nodiscard]] MF_FN Index coefficients() const { return predictors + implicit(); }

  [[nodiscard]] MF_FN Index sample(Index problem) const { return samples != nullptr ? samples[problem] : problem; }
  [[nodiscard]] MF_FN Index first_row(Index problem) const {
    return offsets != nullptr ? offsets[sample(problem)] - offsets_base : sample(problem) * longest;
  }
  [[nodiscard]] MF_FN Index size(Index problem) const {
    return offsets != nullptr ? offsets[sample(problem) + 1] - offsets[sample(problem)] : longest;
  }
  [[nodiscard]] MF_FN Index start(const Layout& layout, Index problem) const {
    if (layout.sample_stride == 0) return first_row(problem) * layout.row_stride;
    return (layout.per_problem ? problem : sample(problem)) * layout.sample_stride;
  }

  /// Long problems are cut at fixed row counts and merged in order, so that their bits do not depend on the batch.
  [[nodiscard]] MF_FN Index segment_rows() const { return greater(Index{4096}, round_up(16 * slots(), kTileRows)); }
  [[nodiscard]] MF_FN Index parts() const { return greater(Index{1}, ceil_div(longest, segment_rows())); }
  [[nodiscard]] MF_FN Index parts(Index problem) const { return ceil_div(size(problem), segment_rows()); }
};

/// A run of one problem's rows.
struct Span {
  const double* const* x;
  Index x_start;
  Index x_stride;
  const double* y;
  Index y_stride;
  const double* weights;
  Index predictors;
  /// Its first row within the problem, and its length, which is 0 past the problem's end.
  Index begin;
  Index count;

  MF_FN Span(const Rows& rows, Index problem, Index from, Index most)
      : x(rows.x),
        x_start(rows.start(rows.x_layout, problem) + from * rows.x_layout.row_stride),
        x_stride(rows.x_layout.row_stride),
        y(rows.y + rows.start(rows.y_layout, problem) + from * rows.y_layout.row_stride),
        y_stride(rows.y_layout.row_stride),
        weights(rows.weights != nullptr ? rows.weights + rows.start(rows.weights_layout, problem) + from : nullptr),
        predictors(rows.predictors),
        begin(from),
        count(greater(Index{0}, lesser(most, rows.size(problem) - from))) {}

  /// Stored column `j`; the response follows the predictors.
  [[nodiscard]] MF_FN const double* column(Index j) const { return j < predictors ? x[j] + x_start : y; }
  [[nodiscard]] MF_FN Index stride(Index j) const { return j < predictors ? x_stride : y_stride; }

  template <class Cursor>
  [[nodiscard]] MF_FN auto value(const Cursor& at, Index j) const {
    return at.load(column(j), stride(j));
  }
  template <class Cursor>
  [[nodiscard]] MF_FN auto weight(const Cursor& at) const {
    using Value = decltype(at.load(weights));
    return weights != nullptr ? at.load(weights) : Value(1.0);
  }
};

/// The rows that part `part` of a kRows functor covers.
MF_FN Span segment(const Rows& rows, Index problem, Index part) {
  return {rows, problem, part * rows.segment_rows(), rows.segment_rows()};
}

/// The sum, in order, of partials[problem][part][k] over the problem's parts, each of which has `sums` values.
MF_FN double sum_parts(const Rows& rows, Index problem, const double* partials, Index sums, Index k) {
  double total = 0;
  const Index parts = rows.parts(problem);
  for (Index part = 0; part < parts; ++part) total += partials[(problem * rows.parts() + part) * sums + k];
  return total;
}

/// Calls body(span) for each run of at most kTileRows rows in `whole`.
template <class Body>
MF_FN void for_tiles(const Rows& rows, Index problem, const Span& whole, Body body) {
  for (Index done = 0; done < whole.count; done += kTileRows) {
    body(Span(rows, problem, whole.begin + done, lesser(Index{kTileRows}, whole.count - done)));
  }
}

}  // namespace manyfit::kernels
