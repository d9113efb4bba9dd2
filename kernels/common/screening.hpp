#pragma once

#include "kernels/common/fits.hpp"
#include "kernels/common/notes.hpp"

// What happens to a chunk's rows before a fit, and to its coefficients after one, whichever the estimator.
namespace manyfit::kernels {

/// Clears the flag of a row whose weight or frequency is zero.
struct DropWeightless : Elementwise {
  const double* weights = nullptr;
  const double* frequency = nullptr;
  Flag* usable = nullptr;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index row, Scratch /*unused*/) const {
    const bool absent = (weights != nullptr && weights[row] == 0) || (frequency != nullptr && frequency[row] == 0);
    if (absent) team.once([&] { usable[row] = 0; });
  }
};

/// Finds the samples' offsets among the rows that stay.
struct RecountRows : Elementwise {
  Rows rows;
  /// Ascending positions in the chunk.
  Items kept;
  /// Out, both optional: samples + 1 offsets, and the rows that each sample lost.
  Index* offsets = nullptr;
  double* lost = nullptr;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index sample, Scratch /*unused*/) const {
    const Index begin = count_below(kept.list, kept.count, rows.first_row(sample));
    const Index end = count_below(kept.list, kept.count, rows.first_row(sample) + rows.size(sample));
    team.once([&] {
      if (offsets != nullptr && sample == 0) offsets[0] = 0;
      if (offsets != nullptr) offsets[sample + 1] = end;
      if (lost != nullptr) lost[sample] = static_cast<double>(rows.size(sample) - (end - begin));
    });
  }
};

/// Turns positions in a chunk into input rows, as Evaluate's `first` and `list` would.
struct LocateRows : Elementwise {
  Index first = 0;
  const Index* list = nullptr;
  const Index* positions = nullptr;
  Index* located = nullptr;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index i, Scratch /*unused*/) const {
    team.once([&] { located[i] = list != nullptr ? list[positions[i]] : first + positions[i]; });
  }
};

/// Sums over each segment's rows: the observations, frequency x log(weight), and each of `indicators`.
struct TallyRows {
  static constexpr Shape kShape = Shape::kRows;
  static constexpr Index kFixedSums = 2;

  Rows rows;
  /// Optional columns. With both, their product is written to `product`.
  const double* weights = nullptr;
  const double* frequency = nullptr;
  double* product = nullptr;
  const double* const* indicators = nullptr;
  Index indicator_count = 0;
  /// Samples x parts() x (kFixedSums + indicator_count).
  double* sums = nullptr;

  [[nodiscard]] MF_FN Index parts() const { return rows.parts(); }
  [[nodiscard]] MF_FN static Index scratch() { return 0; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index sample, Index part, Scratch /*unused*/) const {
    const Span span = segment(rows, sample, part);
    const Index first = rows.first_row(sample) + span.begin;
    double* out = sums + (sample * parts() + part) * (kFixedSums + indicator_count);
    const auto add_up = [&](const double* column) {
      return team.sum(span.count, [&](auto at) { return at.load(column + first); });
    };
    const double n = frequency != nullptr ? add_up(frequency) : static_cast<double>(span.count);
    const double log_weights = weights == nullptr ? 0 : team.sum(span.count, [&](auto at) {
      const auto logarithm = log(at.load(weights + first));
      if (frequency == nullptr) return logarithm;
      at.store(product + first, at.load(weights + first) * at.load(frequency + first));
      return logarithm * at.load(frequency + first);
    });
    team.once([&] {
      out[0] = n;
      out[1] = log_weights;
    });
    for (Index k = 0; k < indicator_count; ++k) {
      const double present = add_up(indicators[k]);
      team.once([&] { out[kFixedSums + k] = present; });
    }
  }
};

/// totals[k][problem] = the sum, in order, of partials[problem][part][k] over the problem's parts.
struct SumParts : Elementwise {
  Rows rows;
  const double* partials = nullptr;
  Index sums = 0;
  /// Null entries are skipped.
  double* const* totals = nullptr;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Scratch /*unused*/) const {
    team.each(0, sums, [&](Index k) {
      if (totals[k] != nullptr) totals[k][problem] = sum_parts(rows, problem, partials, sums, k);
    });
  }
};

/// Blanks the coefficients that a problem cannot measure against a baseline level that it lacks.
struct BlankWithoutBaseline : Elementwise {
  Fits fits;
  Index coefficients = 0;
  Index baselines = 0;
  /// For each baseline: its rows in each problem, and a flag for each coefficient that is measured against it.
  const double* const* present = nullptr;
  const Flag* measured = nullptr;
  Note* notes = nullptr;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Scratch /*unused*/) const {
    if (fits.status[problem] != Status::kRankDeficient) return;
    team.each(0, coefficients, [&](Index j) {
      const Index index = problem * coefficients + j;
      for (Index k = 0; k < baselines; ++k) {
        if (present[k][problem] > 0 || measured[k * coefficients + j] == 0) continue;
        if (fits.dependent[index] == 0 || notes[index] != Note::kNone) continue;
        fits.estimate[index] = kNaN;
        fits.std_error[index] = kNaN;
        notes[index] = Note::kBaselineAbsent;
      }
    });
  }
};

/// Fitted values and residuals on the scale of the response; NaN for incomplete rows and unfitted problems.
struct PredictRows {
  static constexpr Shape kShape = Shape::kRows;

  Rows rows;
  Fits fits;
  const Flag* complete = nullptr;
  bool logistic = false;
  double* fitted = nullptr;
  double* residual = nullptr;

  [[nodiscard]] MF_FN Index parts() const { return rows.parts(); }
  [[nodiscard]] MF_FN static Index scratch() { return 0; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Index part, Scratch /*unused*/) const {
    const Span span = segment(rows, problem, part);
    const Index first = rows.first_row(problem) + span.begin;
    const bool has_fit = is_fitted(fits.status[problem]);
    team.across(0, has_fit ? span.count : 0, [&](auto at) {
      const auto linear = fits.predict(rows, problem, span, at);
      const auto mean = logistic ? 1.0 / (1.0 + exp(-linear)) : linear;
      at.store(fitted + first, mean);
      at.store(residual + first, span.value(at, rows.predictors) - mean);
    });
    team.each(first, first + span.count, [&](Index row) {
      if (!has_fit || complete[row] == 0) fitted[row] = residual[row] = kNaN;
    });
  }
};

}  // namespace manyfit::kernels
