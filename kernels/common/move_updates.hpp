#pragma once

#include "kernels/common/model_factor.hpp"
#include "kernels/common/moves.hpp"

// Scores a search's moves from one factor of all candidates, without going back to the rows.
namespace manyfit::kernels {

/// Rebuilds the factor of a problem that passed the gate from its fit, as if Worker::factor had made it.
/// The gate keeps the condition number small, so inverting twice loses nothing that matters.
struct RecoverFactor {
  static constexpr Shape kShape = Shape::kProblem;

  Factoring job;
  /// With `centre`, `level` and `inverse`.
  Fits fits;
  const Flag* failed = nullptr;
  /// Out, as for PrepareFactoring.
  double* shift = nullptr;
  double* scale = nullptr;
  Index* anchor = nullptr;

  [[nodiscard]] MF_FN Index width() const { return job.rows.slots(); }
  [[nodiscard]] MF_FN static Index scratch() { return 0; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Scratch /*unused*/) const {
    if (failed[problem] != 0) return;
    const Index q = width();
    const Index y = q - 1;
    const Index coefficients = job.rows.coefficients();
    const Index intercept = fits.intercept[problem];
    // A slot's place in the fit's arrays, or -1 if it is empty.
    const auto cell = [&](Index slot) -> Index {
      const Index j = slot == 0 ? intercept : slot - 1 + job.rows.implicit();
      return j < 0 || (slot > 0 && j == intercept) ? -1 : problem * coefficients + j;
    };
    double* r = job.factors + problem * q * q;
    team.each(0, q, [&](Index j) {
      for (Index i = 0; i < q; ++i) {
        const bool stored = i <= j && j < y && cell(i) >= 0 && cell(j) >= 0;
        r[i * q + j] = stored ? fits.inverse[cell(i) * coefficients + cell(j) - problem * coefficients] : 0;
      }
      if (j < y && r[j * q + j] != 0) r[j * q + j] = 1 / r[j * q + j];
      shift[problem * q + j] = j == 0 ? 1 : j == y ? fits.level[problem] : cell(j) < 0 ? 0 : fits.centre[cell(j)];
    });
    // The inverse of [R z; 0 1] has minus the slopes in its last column.
    team.each(1, q, [&](Index i) { r[i * q + y] = i == y ? 1 : r[i * q + i] != 0 ? -fits.estimate[cell(i)] : 0; });
    // The scales lend their room before they are set.
    invert_factor(team, r, q, scale + problem * q);
    team.each(0, q, [&](Index j) { scale[problem * q + j] = 1; });
    team.once([&] {
      r[y * q + y] = fits.residual_norm[problem];
      anchor[problem] = intercept < 0 ? -1 : intercept + 1 - job.rows.implicit();
    });
  }
};

/// The sum of a[i] * b[i], in four chains for speed.
template <class Pointer>
MF_FN double dot(Pointer a, Pointer b, Index length) {
  double sums[4] = {};
  Index i = 0;
  for (; i + 4 <= length; i += 4) {
    for (Index k = 0; k < 4; ++k) sums[k] = fma(a[i + k], b[i + k], sums[k]);
  }
  for (; i < length; ++i) sums[0] = fma(a[i], b[i], sums[0]);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// Modified Gram-Schmidt on one thread, with the rank rule. A vector is `length` values, then a bound on its error.
template <class Pointer>
struct Projection {
  Pointer vectors;
  Index length;
  Index rank = 0;

  /// Where the caller writes a vector for `reduce` or `offer`.
  [[nodiscard]] MF_FN Pointer next() const { return vectors + rank * (length + 1); }

  /// Removes the kept vectors from the next one, and returns the norm that is left.
  [[nodiscard]] MF_FN double reduce() const {
    const Pointer vector = next();
    for (Index k = 0; k < rank; ++k) {
      const Pointer unit = vectors + k * (length + 1);
      const double share = dot(unit, vector, length);
      for (Index i = 0; i < length; ++i) vector[i] = fma(-share, unit[i], vector[i]);
      vector[length] = fma(abs(share), unit[length], vector[length]);
    }
    return sqrt(dot(vector, vector, length));
  }

  /// Keeps the next vector unless it is aliased.
  MF_FN void offer(double rounding) {
    const Pointer vector = next();
    const double norm = reduce();
    if (norm <= max(vector[length], rounding)) return;
    const double reciprocal = 1 / norm;
    for (Index i = 0; i <= length; ++i) vector[i] = vector[i] * reciprocal;
    ++rank;
  }
};

/// Brings each problem's factor up to its current model, then scores all moves, one term on each member of the team.
/// With q columns, that takes O(q²) after an add and O(q³) after a drop.
struct ScoreByUpdates {
  static constexpr Shape kShape = Shape::kProblem;

  Search search;
  /// What lasts from step to step, for each problem: slots x slots values, and 2 x slots integers that start as zeros.
  double* solved = nullptr;
  Index* arrangements = nullptr;
  bool first_step = false;

  [[nodiscard]] MF_FN Index width() const { return search.rows().slots(); }
  /// A bound on each column's error, then three columns' room for each.
  [[nodiscard]] MF_FN Index scratch() const { return width() + 3 * width() * width(); }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Scratch errors) const {
    const ModelFactor model = updated(team, problem);
    const Index y = model.size - 1;
    team.each(model.rank, model.size, [&](Index p) { errors[p] = model.error_left(p); });
    double squares = 0;
    for (Index i = model.rank; i < model.size; ++i) {
      squares = fma(model.r[i * model.stride + y], model.r[i * model.stride + y], squares);
    }

    team.each(0, search.terms + 1, [&](Index term) {
      Change change{sqrt(squares), errors[y], 0};
      if (term < search.terms) {
        if (!search.may_move(problem, term)) {
          search.scores_of(problem)[term] = {};
          return;
        }
        const Index first = search.candidates[term].first - search.rows().implicit();
        const Index end = first + search.candidates[term].count;
        const auto room = errors + (1 + 3 * first) * width();
        change = search.has(problem, term) ? without(model, problem, first, end, squares, errors, room)
                                           : with(model, first, end, errors, room);
      }
      search.scores_of(problem)[term] = {search.unscaled(problem, y + 1, unless_exact(change.norm, change.error)),
                                         Index{search.factors.anchor[problem] >= 0} + model.rank + change.rank};
    });
  }

 private:
  struct Change {
    double norm;
    double error;
    Index rank;
  };

  [[nodiscard]] MF_FN bool in_model(Index problem, Index column) const {
    return search.allowed[problem * search.rows().coefficients() + search.rows().implicit() + column] != 0;
  }

  /// Leaves out slot 0, and with it the intercept, which always stays.
  template <class Team>
  MF_FN ModelFactor updated(const Team& team, Index problem) const {
    const Index q = width();
    Index* rank = arrangements + problem * 2 * q;
    ModelFactor model{.r = search.factors.triangle(problem) + q + 1,
                      .solved = solved + problem * q * q,
                      .size = q - 1,
                      .stride = q,
                      .position = rank + 1,
                      .error = search.error + problem * q + 1,
                      .rounding = search.rounding + problem * q + 1,
                      .mean_error = search.mean_error + problem * q + 1,
                      .order = rank + q,
                      .rank = *rank};
    if (first_step) team.each(0, model.size, [&](Index p) { model.order[p] = model.position[p] = p; });
    const Index before = model.rank;
    for (Index p = before - 1; p >= 0; --p) {
      if (!in_model(problem, model.order[p])) model.evict(team, p);
    }
    if (model.rank < before) model.solve(team);
    for (Index column = 0; column < model.size - 1; ++column) {
      if (in_model(problem, column) && model.position[column] >= model.rank) model.admit(team, model.position[column]);
    }
    team.once([&] { *rank = model.rank; });
    return model;
  }

  /// Adding columns [first, end) regresses the residual on what the model leaves of them.
  template <class Scratch>
  MF_FN static Change with(const ModelFactor& model, Index first, Index end, Scratch errors, Scratch room) {
    Projection<Scratch> added{room, model.size - model.rank};
    const auto load = [&](Index p) {
      const auto vector = added.next();
      for (Index i = 0; i < added.length; ++i) vector[i] = model.r[(model.rank + i) * model.stride + p];
      vector[added.length] = errors[p];
    };
    for (Index column = first; column < end; ++column) {
      load(model.position[column]);
      added.offer(model.rounding[column]);
    }
    load(model.size - 1);
    const double norm = added.reduce();
    return {norm, added.next()[added.length], added.rank};
  }

  /// Dropping columns [first, end) loses the directions that their rows of the inverse span. Columns of the model that
  /// were aliased may win some of them back.
  template <class Scratch>
  MF_FN Change without(const ModelFactor& model, Index problem, Index first, Index end, double squares, Scratch errors,
                       Scratch room) const {
    // Making those rows orthonormal turns the regressions beside them into coordinates along the lost directions.
    Index lost = 0;
    for (Index column = first; column < end; ++column) {
      const Index p = model.position[column];
      if (p >= model.rank) continue;
      const auto row = room + lost * model.size;
      for (Index i = 0; i < model.size; ++i) row[i] = i < p ? 0 : model.solved[p * model.stride + i];
      for (Index k = 0; k < lost; ++k) {
        const auto unit = room + k * model.size;
        const double share = dot(unit, row, model.rank);
        for (Index i = 0; i < model.size; ++i) row[i] = fma(-share, unit[i], row[i]);
      }
      const double reciprocal = 1 / sqrt(dot(row, row, model.rank));
      for (Index i = 0; i < model.size; ++i) row[i] = row[i] * reciprocal;
      ++lost;
    }

    Projection<Scratch> regained{room + lost * model.size, lost};
    const auto load = [&](Index p) {
      const auto vector = regained.next();
      for (Index k = 0; k < lost; ++k) vector[k] = room[k * model.size + p];
      vector[lost] = errors[p];
    };
    for (Index p = model.rank; p < model.size - 1 && regained.rank < lost; ++p) {
      const Index column = model.order[p];
      if (!in_model(problem, column) || (column >= first && column < end)) continue;
      load(p);
      regained.offer(model.rounding[column]);
    }
    load(model.size - 1);
    const double norm = regained.reduce();
    return {sqrt(fma(norm, norm, squares)), regained.next()[lost], regained.rank - lost};
  }
};

}  // namespace manyfit::kernels
