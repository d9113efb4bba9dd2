#pragma once

#include "kernels/common/factoring.hpp"

namespace manyfit::kernels {

/// Makes the q x q triangle `r` the factor of itself stacked on `count` more rows, which are destroyed.
/// Column j of those rows starts at tile + j * kTileRows.
template <class Team, class Scratch>
MF_FN void absorb_rows(const Team& team, double* r, Index q, Scratch tile, Index count) {
  // Columns have norms near 1, so anything smaller is rounding left over from an exhausted rank.
  constexpr double kNegligible = 1e-280;
  for (Index j = 0; j < q; ++j) {
    const auto reflector = tile + j * kTileRows;
    double* row = r + j * q;
    const double below = team.sum(count, [&](auto at) MF_INLINE { return at.load(reflector) * at.load(reflector); });
    if (below < kNegligible) continue;
    const double norm = sqrt(fma(row[j], row[j], below));
    const double diagonal = row[j] > 0 ? -norm : norm;
    const double head = row[j] - diagonal;
    const double factor = 1 / (diagonal * head);
    for (Index k = j + 1; k < q; ++k) {
      const auto column = tile + k * kTileRows;
      const double dot = team.sum(count, [&](auto at) MF_INLINE { return at.load(reflector) * at.load(column); });
      const double step = fma(head, row[k], dot) * factor;
      team.across(0, count,
                  [&](auto at) MF_INLINE { at.store(column, fma(step, at.load(reflector), at.load(column))); });
      team.once([&]() MF_INLINE { row[k] = fma(step, head, row[k]); });
    }
    team.once([&]() MF_INLINE { row[j] = diagonal; });
  }
}

/// Householder QR of each segment of a problem, a tile of rows at a time.
struct FactorSegments {
  static constexpr Shape kShape = Shape::kRows;

  Factoring job;
  /// Items x parts() factors.
  double* partials = nullptr;
  /// The problem of each item.
  Items problems;

  [[nodiscard]] MF_FN Index parts() const { return job.rows.parts(); }
  [[nodiscard]] MF_FN Index scratch() const { return (job.rows.slots() + 1) * kTileRows; }

  /// The first segment's factor goes straight to the result.
  [[nodiscard]] MF_FN double* factor_of(Index item, Index part) const {
    const Index size = job.rows.slots() * job.rows.slots();
    return part == 0 ? job.factors + problems[item] * size : partials + (item * parts() + part) * size;
  }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index item, Index part, Scratch tile) const {
    const Index q = job.rows.slots();
    const Index problem = problems[item];
    const Span whole = segment(job.rows, problem, part);
    if (whole.count == 0 && part > 0) return;
    double* r = factor_of(item, part);
    const auto root = tile + q * kTileRows;
    team.across(0, q * q, [&](auto at) { at.store(r, 0.0); });
    for_tiles(job.rows, problem, whole, [&](const Span& span) MF_INLINE {
      team.across(0, span.count, [&](auto at) MF_INLINE { at.store(root, job.root_weight(span, problem, at)); });
      for (Index slot = 0; slot < q; ++slot) {
        team.across(0, span.count, [&](auto at) MF_INLINE {
          at.store(tile + slot * kTileRows, job.entry(span, problem, at, slot, at.load(root)));
        });
      }
      absorb_rows(team, r, q, tile, span.count);
    });
  }
};

/// Merges the factors of a problem's later segments into the first, in order.
struct MergeSegments {
  static constexpr Shape kShape = Shape::kRows;

  FactorSegments segments;

  [[nodiscard]] MF_FN static Index parts() { return 1; }
  [[nodiscard]] MF_FN Index scratch() const { return segments.scratch(); }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index item, Index /*part*/, Scratch tile) const {
    const Index q = segments.job.rows.slots();
    const Index stacked = (segments.job.rows.parts(segments.problems[item]) - 1) * q;
    for (Index done = 0; done < stacked; done += kTileRows) {
      const Index count = lesser(Index{kTileRows}, stacked - done);
      const double* rows = segments.factor_of(item, 1) + done * q;
      for (Index j = 0; j < q; ++j) {
        team.across(0, count, [&](auto at) { at.store(tile + j * kTileRows, at.load(rows + j, q)); });
      }
      absorb_rows(team, segments.factor_of(item, 0), q, tile, count);
    }
  }
};

}  // namespace manyfit::kernels
