#pragma once

#include "kernels/common/fits.hpp"

// The first step of the orthogonal route: a look at each problem's rows, to choose its shifts and scales.
namespace manyfit::kernels {

/// For each slot of each segment, a reference value and the greatest distance from it, which is infinite if a value is
/// not finite. The reference is from the heaviest row, so it is never far from the weighted mean.
/// Slot 0 holds that row's weight instead.
struct SurveySegments {
  static constexpr Shape kShape = Shape::kRows;

  Rows rows;
  Rules rules;
  /// Problems x parts() x slots x 2.
  double* findings = nullptr;

  [[nodiscard]] MF_FN Index parts() const { return rows.parts(); }
  [[nodiscard]] MF_FN static Index scratch() { return 0; }
  [[nodiscard]] MF_FN double* of(Index problem, Index part) const {
    return findings + (problem * parts() + part) * rows.slots() * 2;
  }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Index part, Scratch /*unused*/) const {
    const Span span = segment(rows, problem, part);
    if (span.count == 0) return;
    double* out = of(problem, part);
    double heaviest = 1;
    Index row = span.count / 2;
    if (span.weights != nullptr) {
      heaviest = team.largest(span.count, [&](auto at) { return span.weight(at); });
      row = static_cast<Index>(
          team.largest(span.count, [&](auto at) { return select(span.weight(at) == heaviest, at.position(), 0.0); }));
    }
    team.once([&] { out[0] = heaviest; });
    for (Index j = 0; j <= rows.predictors; ++j) {
      double reference = 0;
      double distance = 0;
      if (j == rows.predictors || rules.allows(rows, problem, j + 1)) {
        reference = span.value(ScalarCursor{row}, j);
        distance = team.largest(span.count, [&](auto at) MF_INLINE {
          return select(span.weight(at) > 0.0, min(abs(span.value(at, j) - reference), kInfinity), 0.0);
        });
      }
      team.once([&] {
        out[2 * j + 2] = reference;
        out[2 * j + 3] = distance;
      });
    }
  }
};

/// A power of two that brings `size` near 1.
MF_FN double unit_scale(double size) {
  if (size == 0) return 1;
  int exponent = 0;
  ::frexp(size, &exponent);
  return ::ldexp(1.0, -lesser(greater(exponent, -1000), 1000));
}

/// Turns the survey into the shifts and scales of a Factoring, and rejects empty and non-finite problems.
struct PrepareFactoring {
  static constexpr Shape kShape = Shape::kProblem;

  SurveySegments survey;
  Fits fits;
  double* shift = nullptr;
  double* scale = nullptr;
  /// Out, for each problem: Summary::anchor, and whether there is anything to factor.
  Index* anchor = nullptr;
  Flag* usable = nullptr;

  [[nodiscard]] MF_FN Index width() const { return survey.rows.slots(); }
  [[nodiscard]] MF_FN Index scratch() const { return survey.rows.slots(); }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Scratch distance) const {
    const Rows& rows = survey.rows;
    const Index q = rows.slots();
    const Index parts = rows.parts(problem);
    double heaviest = 0;
    Index chosen = 0;
    for (Index part = 0; part < parts; ++part) {
      if (survey.of(problem, part)[0] > heaviest) chosen = part;
      heaviest = max(survey.of(problem, part)[0], heaviest);
    }
    if (heaviest == 0) return reject(team, problem, Status::kEmpty);

    double* shifts = shift + problem * q;
    team.each(1, q, [&](Index slot) {
      const double reference = survey.of(problem, chosen)[2 * slot];
      double farthest = 0;
      for (Index part = 0; part < parts; ++part) {
        const double* found = survey.of(problem, part);
        if (found[0] > 0)
          farthest = max(min(abs(found[2 * slot] - reference) + found[2 * slot + 1], kInfinity), farthest);
      }
      const bool blank = slot < q - 1 && !survey.rules.allows(rows, problem, slot);
      distance[slot] = farthest;
      shifts[slot] = reference;
      scale[problem * q + slot] = blank ? 0 : unit_scale(max(abs(reference), farthest));
    });
    bool finite = is_finite(heaviest);
    Index constant = rows.implicit() - 1;
    for (Index slot = 1; slot < q; ++slot) {
      finite = finite && is_finite(distance[slot]);
      const bool wanted = constant < 0 && rows.intercept == Intercept::kConstantColumn && slot < q - 1;
      if (wanted && distance[slot] == 0 && shifts[slot] != 0) constant = slot;
    }
    if (!finite) return reject(team, problem, Status::kNonFinite);
    team.once([&] {
      shifts[0] = 1;
      scale[problem * q] = unit_scale(sqrt(heaviest));
      anchor[problem] = constant;
      usable[problem] = 1;
    });
  }

 private:
  template <class Team>
  MF_FN void reject(const Team& team, Index problem, Status why) const {
    fits.reject(team, survey.rows, problem, why, survey.rules.count(survey.rows, problem));
    team.once([&] { usable[problem] = 0; });
  }
};

}  // namespace manyfit::kernels
