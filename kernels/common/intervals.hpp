#pragma once

#include "kernels/common/notes.hpp"
#include "kernels/common/survey.hpp"

// From a coefficient's replicates to its bias, standard error and interval, with the conventions of R's boot.ci.
namespace manyfit::kernels {

MF_FN double normal_below(double z) { return 0.5 * erfc(-z * 0.70710678118654752); }

/// For p strictly between 0 and 1: Halley's method from a rough start.
MF_FN double normal_quantile(double p) {
  const double tail = min(p, 1 - p);
  const double t = sqrt(-2 * log(tail));
  double z = (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t)) - t;
  for (int step = 0; step < 3; ++step) {
    const double ratio = (normal_below(z) - tail) * 2.5066282746310002 * exp(z * z / 2);
    z -= ratio / (1 + z * ratio / 2);
  }
  return p < 0.5 ? z : -z;
}

/// An item is one coefficient of one sample. Leaves its replicates finite or NaN, and says which order statistics the
/// interval needs.
struct SummariseReplicates {
  static constexpr Shape kShape = Shape::kRows;
  /// Two neighbouring ranks for each end.
  static constexpr Index kPicks = 4;

  double* values = nullptr;
  Index replicates = 0;
  const double* estimate = nullptr;
  /// Null for percentile intervals.
  const double* acceleration = nullptr;
  double level = 0;

  /// In: the fit's standard error. Out: that of the replicates.
  double* std_error = nullptr;
  double* bias = nullptr;
  Index* valid = nullptr;
  Note* notes = nullptr;
  Index* ranks = nullptr;
  /// For each end, how far it lies from its first rank to its second.
  double* fractions = nullptr;

  [[nodiscard]] MF_FN static Index parts() { return 1; }
  [[nodiscard]] MF_FN static Index scratch() { return 0; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index item, Index /*part*/, Scratch /*unused*/) const {
    // Within this many standard errors of the estimate a replicate is a tie, so that rounding cannot move the interval.
    constexpr double kTie = 1e-9;
    double* own = values + item * replicates;
    const double centre = estimate[item];
    if (is_nan(centre)) team.across(0, replicates, [&](auto at) { at.store(own, kNaN); });
    const double diverged = team.sum(replicates, [&](auto at) MF_INLINE {
      const auto infinite = at.load(own) == kInfinity;
      at.store(own, select(infinite, kNaN, at.load(own)));
      return select(infinite, 1.0, 0.0);
    });
    const double unit =
        unit_scale(team.largest(replicates, [&](auto at) MF_INLINE { return abs(at.load(own) - centre); }));
    const auto add_up = [&](auto term) MF_INLINE {
      return team.sum(replicates, [&](auto at) MF_INLINE {
        return select(is_nan(at.load(own)), 0.0, term((at.load(own) - centre) * unit));
      });
    };
    const double count = add_up([](auto /*offset*/) { return 1.0; });
    const double mean = add_up([](auto offset) MF_INLINE { return offset; }) / count;
    const double deviation =
        sqrt(add_up([&](auto offset) MF_INLINE { return (offset - mean) * (offset - mean); }) / (count - 1));
    // So is one within rounding of it, which matters when the replicates differ by nothing else.
    const double rounding = max(1e-13 * std_error[item], 0x1p-50 * abs(centre));
    const double tie = max(kTie * deviation, rounding * unit);
    const double below =
        add_up([&](auto offset) MF_INLINE { return select(abs(offset) <= tie, 0.5, select(offset < 0.0, 1.0, 0.0)); });
    team.once([&] {
      valid[item] = static_cast<Index>(count);
      bias[item] = count > 0 ? mean / unit : kNaN;
      std_error[item] = count > 1 ? deviation / unit : kNaN;
      const Note note = is_nan(centre) ? notes[item] : choose_ranks(item, count, below, diverged);
      if (is_nan(centre) || (note != Note::kNone && note != Note::kExtremeReplicate)) {
        for (Index k = 0; k < kPicks; ++k) ranks[item * kPicks + k] = -1;
        fractions[2 * item] = fractions[2 * item + 1] = 0;
      }
      notes[item] = note;
    });
  }

 private:
  [[nodiscard]] MF_FN Note choose_ranks(Index item, double count, double below, double diverged) const {
    const double tail = (1 - level) / 2;
    if (diverged > tail * (count + diverged)) return Note::kDivergedReplicates;
    if (count < 2) return Note::kTooFewReplicates;
    if (acceleration != nullptr && (below == 0 || below == count)) return Note::kBcaUndefined;
    Note note = Note::kNone;
    for (Index end = 0; end < 2; ++end) {
      double share = end == 0 ? tail : 1 - tail;
      double z = end == 0 ? normal_quantile(tail) : -normal_quantile(tail);
      if (acceleration != nullptr) {
        const double median_bias = normal_quantile(below / count);
        const double stretch = 1 - acceleration[item] * (median_bias + z);
        if (!(stretch > 0)) return Note::kBcaUndefined;
        z = median_bias + (median_bias + z) / stretch;
        share = normal_below(z);
      }
      // The quantile is order statistic (count + 1) * share, from 1, interpolated on the normal scale.
      const double position = (count + 1) * share;
      const double lower = min(max(::floor(position), 1.0), count - 1);
      const double from = normal_quantile(lower / (count + 1));
      const double fraction = (z - from) / (normal_quantile((lower + 1) / (count + 1)) - from);
      ranks[item * kPicks + 2 * end] = static_cast<Index>(lower) - 1;
      ranks[item * kPicks + 2 * end + 1] = static_cast<Index>(lower);
      fractions[2 * item + end] = min(max(fraction, 0.0), 1.0);
      if (position < 1 + 1e-9 || position > count - 1e-9) note = Note::kExtremeReplicate;
    }
    return note;
  }
};

struct InterpolateEnds : Elementwise {
  const double* picked = nullptr;
  const double* fractions = nullptr;
  double* low = nullptr;
  double* high = nullptr;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index item, Scratch /*unused*/) const {
    team.each(0, 2, [&](Index end) {
      const double* pair = picked + item * SummariseReplicates::kPicks + 2 * end;
      const double fraction = fractions[2 * item + end];
      (end == 0 ? low : high)[item] = fraction == 1 ? pair[1] : fma(fraction, pair[1] - pair[0], pair[0]);
    });
  }
};

}  // namespace manyfit::kernels
