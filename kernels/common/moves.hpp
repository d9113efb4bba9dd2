#pragma once

#include "kernels/common/criteria.hpp"
#include "kernels/common/notes.hpp"
#include "kernels/common/step.hpp"
#include "kernels/common/triangle.hpp"

// The rules of a stepwise search. How its moves are scored is up to move_updates.hpp or move_trials.hpp.
namespace manyfit::kernels {

/// A term that a search may add or drop: coefficients [first, first + count).
struct Candidate {
  Index first = 0;
  Index count = 0;
  /// Search::relatives lists the terms that it needs at [needs, needed_by), and those that need it at [needed_by, end).
  Index needs = 0;
  Index needed_by = 0;
  Index end = 0;
  bool starts = false;
  bool forced = false;
};

/// How well a model fits. The rank is -1 for a move that is not allowed.
struct Score {
  double residual_norm = 0;
  Index rank = -1;
};

/// A residual norm, or 0 if it is only rounding. `error` is the rank rule's tolerance for the response.
MF_FN double unless_exact(double residual_norm, double error) { return residual_norm > error / 64 ? residual_norm : 0; }

/// The searches of a batch, one for each problem.
struct Search {
  const Candidate* candidates = nullptr;
  const Index* relatives = nullptr;
  Index terms = 0;
  bool adds = false;
  bool drops = false;
  bool bayesian = false;

  /// Of all candidates together.
  Factors factors;
  /// Problems x slots each: the rank rule's tolerances, as in ModelFactor.
  double* error = nullptr;
  double* rounding = nullptr;
  double* mean_error = nullptr;
  /// For each problem, the residual norm of the model without terms.
  double* total_norm = nullptr;
  /// The current models: a flag for each term of each problem, and one for each coefficient.
  Flag* chosen = nullptr;
  Flag* allowed = nullptr;
  /// Problems x (terms + 1): the model after each term's move, then the current model.
  Score* scores = nullptr;

  [[nodiscard]] MF_FN const Rows& rows() const { return factors.job.rows; }
  [[nodiscard]] MF_FN Index slot(Index coefficient) const { return coefficient + 1 - rows().implicit(); }
  [[nodiscard]] MF_FN bool has(Index problem, Index term) const { return chosen[problem * terms + term] != 0; }
  [[nodiscard]] MF_FN Score* scores_of(Index problem) const { return scores + problem * (terms + 1); }

  /// Converts a value of the factor, in the slot `column`, to the data's units.
  [[nodiscard]] MF_FN double unscaled(Index problem, Index column, double value) const {
    return value / (column > 0 ? factors.scale(problem, column) : 1) / factors.scale(problem, 0);
  }

  /// Whether the term is a constant column that serves as the intercept.
  [[nodiscard]] MF_FN bool is_anchor(Index problem, Index term) const {
    return slot(candidates[term].first) == factors.anchor[problem];
  }

  [[nodiscard]] MF_FN bool may_move(Index problem, Index term) const {
    const Candidate& candidate = candidates[term];
    const bool in = has(problem, term);
    if (in ? !drops || candidate.forced || is_anchor(problem, term) : !adds) return false;
    // A term leaves after all that need it, and enters after all that it needs.
    const Index end = in ? candidate.end : candidate.needed_by;
    for (Index i = in ? candidate.needed_by : candidate.needs; i < end; ++i) {
      if (has(problem, relatives[i]) == in) return false;
    }
    return true;
  }

  MF_FN void choose(Index problem, Index term, bool in) const {
    chosen[problem * terms + term] = Flag{in};
    Flag* flags = allowed + problem * rows().coefficients() + candidates[term].first;
    for (Index j = 0; j < candidates[term].count; ++j) flags[j] = Flag{in};
  }
};

/// Settles each problem's factor, and sets its first model.
struct BeginSearch {
  static constexpr Shape kShape = Shape::kProblem;

  Search search;
  Rules rules;

  [[nodiscard]] MF_FN Index width() const { return search.rows().slots(); }
  [[nodiscard]] MF_FN static Index scratch() { return 0; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Scratch /*unused*/) const {
    const Index q = width();
    search.factors.settle(team, rules, problem, search.error + problem * q, search.rounding + problem * q);
    team.each(1, q, [&](Index j) {
      const double* top = search.factors.triangle(problem);
      search.mean_error[problem * q + j] = rules.precision[0] * fma(search.factors.shift(problem, j), top[0], top[j]);
    });
    team.each(0, search.terms, [&](Index term) {
      search.choose(problem, term, search.candidates[term].starts || search.is_anchor(problem, term));
    });
    team.once([&] {
      const double* response = search.factors.triangle(problem) + q - 1;
      double squares = 0;
      for (Index i = 1; i < q; ++i) squares = fma(response[i * q], response[i * q], squares);
      search.total_norm[problem] = search.unscaled(problem, q - 1, sqrt(squares));
    });
  }
};

/// Makes each problem's next move, given the scores.
///
/// As in R's step, a term that adds no rank goes first, the last such term before the others. Otherwise the best move
/// is made if it improves on the model. Moves that differ by no more than rounding tie, and then a drop goes before an
/// add, and an earlier term before a later one. Every such move lowers the recorded merit, so no search can cycle.
struct ChooseMove {
  static constexpr Shape kShape = Shape::kProblem;

  Search search;
  Rules rules;
  /// In: each problem's last step. Out: its next, or one with the action kStart if the search is over.
  Step* steps = nullptr;
  /// Only for the first move: receives each problem's first model, which then serves as its last step.
  Step* starts = nullptr;

  [[nodiscard]] MF_FN Index width() const { return search.terms; }
  [[nodiscard]] MF_FN Index scratch() const { return search.terms; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Scratch merits) const {
    const Score* scores = search.scores_of(problem);
    const Score current = scores[search.terms];
    const double n = rules.count(search.rows(), problem);
    team.each(0, search.terms, [&](Index term) {
      const bool counts = scores[term].rank >= 0 && scores[term].rank != current.rank;
      merits[term] = counts ? merit(problem, n, scores[term]) : kInfinity;
    });
    team.once([&] {
      if (starts != nullptr) {
        starts[problem] = steps[problem] = {current.residual_norm, static_cast<std::int32_t>(current.rank)};
      }
      Score reached{steps[problem].residual_norm, steps[problem].rank};
      Index term = last_redundant(problem);
      if (term < 0) {
        term = best_move(problem, n, merit(problem, n, reached), merits);
        if (term >= 0) reached = scores[term];
      }
      const Action action = term < 0 ? Action::kStart : search.has(problem, term) ? Action::kDrop : Action::kAdd;
      steps[problem] = {reached.residual_norm, static_cast<std::int32_t>(reached.rank), static_cast<std::int32_t>(term),
                        action};
      if (term >= 0) search.choose(problem, term, action == Action::kAdd);
    });
  }

 private:
  /// The criterion, less a constant; lower is better. Where it would be minus infinity, a model without residual
  /// degrees of freedom ranks last, and an exact fit ranks by its size below every inexact one.
  [[nodiscard]] MF_FN double merit(Index problem, double n, const Score& score) const {
    // A norm that is not taken for exact is never this small a share of the total.
    constexpr double kLeastShare = 1e-100;
    const auto rank = static_cast<double>(score.rank);
    if (rank >= n) return kInfinity;
    const double share = score.residual_norm > 0 ? score.residual_norm / search.total_norm[problem] : kLeastShare;
    return normal_criterion(search.bayesian, n, rank, share * sqrt(n), 0);
  }

  [[nodiscard]] MF_FN Index last_redundant(Index problem) const {
    const Score* scores = search.scores_of(problem);
    Index term = search.terms - 1;
    while (term >= 0 && !(search.has(problem, term) && scores[term].rank == scores[search.terms].rank)) --term;
    return term;
  }

  template <class Scratch>
  [[nodiscard]] MF_FN Index best_move(Index problem, double n, double to_beat, Scratch merits) const {
    Index best = -1;
    double least = to_beat;
    for (Index term = 0; term < search.terms; ++term) {
      if (merits[term] < least) best = term;
      least = min(merits[term], least);
    }
    if (best < 0) return -1;

    // Rounding grows with the gain, with the rows, and with the share of the response that cancels.
    const double norm = search.scores_of(problem)[best].residual_norm;
    const double gain = to_beat < kInfinity ? to_beat - least : 0;
    const double slack = norm > 0 ? 1e-9 * gain + n * (1e-11 + 1e-14 * (search.total_norm[problem] / norm)) : 0;
    if (to_beat <= least + slack) return -1;
    for (Index term = 0; term < search.terms; ++term) {
      if (merits[term] > least + slack) continue;
      if (search.has(problem, term)) return term;
      best = lesser(best, term);
    }
    return best;
  }
};

/// An item is a coefficient of a problem.
struct NoteUnchosen : Elementwise {
  const Flag* allowed = nullptr;
  Note* notes = nullptr;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index item, Scratch /*unused*/) const {
    team.once([&] { notes[item] = allowed[item] != 0 ? Note::kNone : Note::kNotChosen; });
  }
};

}  // namespace manyfit::kernels
