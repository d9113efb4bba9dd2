#pragma once

#include "kernels/common/draws.hpp"
#include "kernels/common/fits.hpp"

// The general route of resampling: a replicate, or a sample less one row, is a view of the sample with its own weights.
namespace manyfit::kernels {

/// A batch of views. Whoever weighs view i also says whose it is and where its estimates go.
struct Views {
  /// The samples.
  Rows rows;
  /// What each view stands for, from position `first` on; its meaning is the weighing functor's.
  Items entries;
  Index first = 0;

  /// Out: views x rows.longest.
  double* weights = nullptr;
  Index* samples = nullptr;
  /// Out: the position of the view's first coefficient in the array that CollectViews fills.
  Index* destinations = nullptr;
};

/// Lists the replicates of the fitted samples, for a back end that refits them all.
struct MarkReplicates : Elementwise {
  const Flag* fitted = nullptr;
  Index count = 0;
  Flag* marked = nullptr;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index entry, Scratch /*unused*/) const {
    team.once([&] { marked[entry] = fitted[entry / count]; });
  }
};

/// Weighs a sample's rows by their counts in a replicate. An entry is sample * count + replicate - first_replicate.
struct WeighReplicates : Elementwise {
  Views views;
  Index first_replicate = 0;
  Index count = 0;
  Index replicates = 0;
  const std::uint64_t* keys = nullptr;
  /// Optional, in place of the streams: the rows of each replicate of the one sample.
  const Index* indices = nullptr;
  /// Optional columns, and with `frequency` each sample's total of it.
  const double* precision = nullptr;
  const double* frequency = nullptr;
  const double* observations = nullptr;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index view, Scratch /*unused*/) const {
    const Index entry = views.entries[views.first + view];
    const Index sample = entry / count;
    const Index replicate = first_replicate + entry % count;
    const Index size = views.rows.size(sample);
    double* weights = views.weights + view * views.rows.longest;
    team.across(0, size, [&](auto at) { at.store(weights, 0.0); });
    team.once([&] {
      views.samples[view] = sample;
      views.destinations[view] = sample * views.rows.coefficients() * replicates + replicate;
      if (indices == nullptr) return draw(sample, replicate, weights);
      for (Index i = 0; i < size; ++i) ++weights[indices[replicate * size + i]];
    });
    if (precision == nullptr) return;
    const double* own = precision + views.rows.first_row(sample);
    team.across(0, size, [&](auto at) { at.store(weights, at.load(weights) * at.load(own)); });
  }

 private:
  /// The stream runs over observations, of which a row holds `frequency`.
  MF_FN void draw(Index sample, Index replicate, double* weights) const {
    const StreamName name{keys[sample], static_cast<std::uint32_t>(replicate)};
    const double* copies = frequency != nullptr ? frequency + views.rows.first_row(sample) : nullptr;
    const Index total = copies != nullptr ? static_cast<Index>(observations[sample]) : views.rows.size(sample);
    Index row = -1;
    double left_in_row = 0;
    for_each_leaf<ScalarWords>(name, total, [&](Index leaf, Index draws) {
      const auto size = static_cast<std::uint32_t>(lesser(Index{kLeafRows}, total - leaf * kLeafRows));
      std::uint8_t counts[kLeafRows] = {};
      draw_leaf<ScalarWords>(name, leaf, size, static_cast<std::uint32_t>(draws),
                             [&](std::uint32_t position, std::uint32_t hits) { counts[position] += hits; });
      for (std::uint32_t i = 0; i < size; ++i, --left_in_row) {
        if (left_in_row == 0) {
          ++row;
          left_in_row = copies != nullptr ? copies[row] : 1;
        }
        weights[row] += counts[i];
      }
    });
  }
};

/// Weighs a sample's rows as they are, but for one, which is left out. An entry is that row of the chunk.
struct WeighWithoutRow : Elementwise {
  Views views;
  Index sample_count = 0;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index view, Scratch /*unused*/) const {
    const Rows& rows = views.rows;
    const Index row = views.entries[views.first + view];
    const Index sample = rows.offsets != nullptr
                             ? count_below(rows.offsets, sample_count, row + rows.offsets_base + 1) - 1
                             : row / rows.longest;
    const Span span(rows, sample, 0, rows.longest);
    double* weights = views.weights + view * rows.longest;
    team.across(0, span.count, [&](auto at) { at.store(weights, span.weight(at)); });
    team.once([&] {
      weights[row - rows.first_row(sample)] = 0;
      views.samples[view] = sample;
      views.destinations[view] = (views.first + view) * rows.coefficients();
    });
  }
};

/// Copies the views' estimates out, `stride` apart. A coefficient in a dependency becomes NaN, because it no longer
/// means what it does in the sample, and those of a fit that diverged become infinite.
struct CollectViews : Elementwise {
  Views views;
  Fits fits;
  double* values = nullptr;
  Index stride = 0;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index view, Scratch /*unused*/) const {
    const Index p = views.rows.coefficients();
    const bool diverged = fits.status[view] == Status::kSeparated || fits.status[view] == Status::kNotConverged;
    team.each(0, p, [&](Index j) {
      const double estimate = fits.dependent[view * p + j] != 0 ? kNaN : fits.estimate[view * p + j];
      values[views.destinations[view] + j * stride] = diverged ? kInfinity : estimate;
    });
  }
};

}  // namespace manyfit::kernels
