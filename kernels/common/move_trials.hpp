#pragma once

#include "kernels/common/moves.hpp"

// Scores a search's moves by fitting each from the rows.
namespace manyfit::kernels {

/// A run of the entries of Search::scores, among those of the listed problems. Each is a problem of its own.
struct Trials {
  Search search;
  Items problems;
  Index first = 0;
  /// For each trial: its sample, a flag for each coefficient, and whether its move is allowed.
  Index* samples = nullptr;
  Flag* allowed = nullptr;
  Flag* wanted = nullptr;

  [[nodiscard]] MF_FN Index problem(Index trial) const { return problems[(first + trial) / (search.terms + 1)]; }
  [[nodiscard]] MF_FN Index term(Index trial) const { return (first + trial) % (search.terms + 1); }
};

struct ProposeTrials {
  static constexpr Shape kShape = Shape::kProblem;

  Trials trials;

  [[nodiscard]] MF_FN Index width() const { return trials.search.rows().coefficients(); }
  [[nodiscard]] MF_FN static Index scratch() { return 0; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index trial, Scratch /*unused*/) const {
    const Search& search = trials.search;
    const Index problem = trials.problem(trial);
    const Index term = trials.term(trial);
    const Candidate moved = term < search.terms ? search.candidates[term] : Candidate{};
    team.each(0, width(), [&](Index j) {
      const bool moves = j >= moved.first && j < moved.first + moved.count;
      trials.allowed[trial * width() + j] = Flag{(search.allowed[problem * width() + j] != 0) != moves};
    });
    team.once([&] {
      trials.samples[trial] = search.rows().sample(problem);
      trials.wanted[trial] = Flag{term == search.terms || search.may_move(problem, term)};
      search.scores_of(problem)[term] = {};
    });
  }
};

struct ScoreTrials : Elementwise {
  Trials trials;
  Fits fits;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index trial, Scratch /*unused*/) const {
    team.once([&] {
      const Search& search = trials.search;
      const Index problem = trials.problem(trial);
      const Index q = search.rows().slots();
      const Index coefficients = search.rows().coefficients();
      const auto error_of = [&](Index slot) {
        return search.unscaled(problem, slot, search.error[problem * q + slot]);
      };
      double error = error_of(q - 1);
      for (Index j = 0; j < coefficients; ++j) {
        const double estimate = fits.estimate[trial * coefficients + j];
        if (!is_nan(estimate)) error = fma(abs(estimate), error_of(search.slot(j)), error);
      }
      search.scores_of(problem)[trials.term(trial)] = {unless_exact(fits.residual_norm[trial], error),
                                                       fits.rank[trial]};
    });
  }
};

}  // namespace manyfit::kernels
