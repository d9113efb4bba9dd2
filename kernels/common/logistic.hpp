#pragma once

#include "kernels/common/fits.hpp"

// Logistic regression by Newton's method. Each step is a weighted least-squares fit of the working residual.
namespace manyfit::kernels {

/// The iteration's state. `fits` holds the current estimates, in centred form.
struct Newton {
  /// With the prior weights and the observed response.
  Rows rows;
  Fits fits;
  /// The last step, in the same form: for each coefficient, and for each problem's level.
  double* step = nullptr;
  double* level_step = nullptr;
  /// -2 log-likelihood, less a constant, before the last step.
  double* objective = nullptr;
  /// Whether the last step was a whole Newton step, so that its size says how near the optimum is.
  Flag* whole_step = nullptr;
  /// For each coefficient: not aliased.
  Flag* allowed = nullptr;
};

/// Starts from zero or, for a resample, from its sample's fit.
struct StartNewton : Elementwise {
  Newton state;
  Rules rules;
  /// Optional.
  Fits start;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Scratch /*unused*/) const {
    const Index p = state.rows.coefficients();
    const Index sample = state.rows.sample(problem);
    const bool warm = start.estimate != nullptr;
    team.each(0, p, [&](Index j) {
      const Index index = problem * p + j;
      state.fits.estimate[index] = warm ? start.estimate[sample * p + j] : kNaN;
      state.fits.centre[index] = warm ? start.centre[sample * p + j] : 0;
      state.step[index] = kNaN;
      state.allowed[index] =
          Flag{j < state.rows.implicit() || rules.allows(state.rows, problem, j + 1 - state.rows.implicit())};
    });
    team.once([&] {
      state.fits.level[problem] = warm ? start.level[sample] : 0;
      state.level_step[problem] = 0;
      state.objective[problem] = kInfinity;
      state.whole_step[problem] = 0;
    });
  }
};

/// The working weights and residuals at the current estimates, and the sums by which the last step is judged.
struct Reweight {
  static constexpr Shape kShape = Shape::kRows;
  enum Sum : std::uint8_t {
    kObjective,
    /// Squared relative changes in the linear predictor.
    kMovement,
    /// Changes in the linear predictor towards the observed response, and away from it.
    kTowards,
    kAway,
    kInvalidRows,
    kSums
  };

  Newton state;
  /// The least-squares problems of the next step; this writes their weights and responses.
  Rows working;
  double* weights = nullptr;
  double* residuals = nullptr;
  /// Problems x parts() x kSums.
  double* sums = nullptr;

  [[nodiscard]] MF_FN Index parts() const { return state.rows.parts(); }
  [[nodiscard]] MF_FN static Index scratch() { return kSums * kTileRows; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Index part, Scratch terms) const {
    // Keeps the weight of a row that is all but certain in range.
    constexpr double kLargestLogit = 300;
    const Rows& rows = state.rows;
    double* out = sums + (problem * parts() + part) * kSums;
    team.each(0, kSums, [&](Index k) { out[k] = 0; });
    for_tiles(rows, problem, segment(rows, problem, part), [&](const Span& span) MF_INLINE {
      const Index first = working.start(working.weights_layout, problem) + span.begin;
      team.across(0, span.count, [&](auto at) MF_INLINE {
        const auto prior = span.weight(at);
        const auto y = span.value(at, rows.predictors);
        const auto logit = state.fits.predict(rows, problem, span, at);
        const auto change = state.fits.centred_sum(rows, problem, state.step, state.level_step[problem], span, at);
        const auto odds = exp(-min(abs(logit), kLargestLogit));
        const auto likely = 1.0 / (1.0 + odds);
        const auto unlikely = odds * likely;
        const auto variance = likely * unlikely;
        at.store(weights + first, prior * variance);
        at.store(residuals + first, select(logit > 0.0, (y - 1.0) + unlikely, y - unlikely) / variance);

        const auto relative = change / (1.0 + abs(logit));
        const auto agreement = select(y == 1.0, change, select(y == 0.0, -change, -abs(change)));
        const auto keep = [&](Sum sum, auto term)
                              MF_INLINE { at.store(terms + sum * kTileRows, select(prior > 0.0, term, 0.0)); };
        keep(kObjective, 2.0 * prior * (max(logit, 0.0) - y * logit - log(likely)));
        keep(kMovement, relative * relative);
        keep(kTowards, max(agreement, 0.0));
        keep(kAway, max(-agreement, 0.0));
        keep(kInvalidRows, select(y < 0.0 || y > 1.0, 1.0, 0.0));
      });
      for (Index k = 0; k < kSums; ++k) {
        const double sum = team.sum(span.count, [&](auto at) MF_INLINE { return at.load(terms + k * kTileRows); });
        team.once([&] { out[k] += sum; });
      }
    });
  }
};

/// Judges the last step, and then halves it, takes the next or ends the problem.
struct AdvanceNewton : Elementwise {
  static constexpr int kMostSteps = 100;

  Reweight reweight;
  /// The fit of the working residuals: the next step.
  Fits next;
  int iteration = 0;
  Flag* again = nullptr;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Scratch /*unused*/) const {
    team.once([&] {
      const Status ending = advance(problem);
      const bool exhausted = ending == Status{} && iteration + 1 == kMostSteps;
      again[problem] = Flag{ending == Status{} && !exhausted};
      if (exhausted || (ending != Status{} && !is_fitted(ending))) {
        reweight.state.fits.reject(SerialTeam{}, reweight.state.rows, problem,
                                   exhausted ? Status::kNotConverged : ending, next.n[problem]);
      }
    });
  }

 private:
  /// The problem's final status, or zero to go on.
  [[nodiscard]] MF_FN Status advance(Index problem) const {
    // After a whole step this small, the next one is exact to about 1e-10 and its successor to rounding. An
    // ill-conditioned fit may never get there, because its logits are rounded more coarsely.
    const double small_step = iteration < 20 ? 1e-10 : 1e-7;
    // A step shorter than this cannot overshoot, and the objective's rounding could outweigh its gain.
    constexpr double kSafeStep = 1e-6;
    // A step that worsens no row proves that the likelihood has no maximum.
    constexpr double kNoneWorse = 1e-12;
    const Newton& state = reweight.state;
    const auto sum = [&](Reweight::Sum k) { return sum_parts(state.rows, problem, reweight.sums, Reweight::kSums, k); };
    const double objective = sum(Reweight::kObjective);
    const double movement = sum(Reweight::kMovement);
    const bool settled = state.whole_step[problem] != 0 && movement < small_step;
    if (iteration == 0) {
      if (!is_fitted(next.status[problem])) return next.status[problem];
      if (sum(Reweight::kInvalidRows) > 0) return Status::kInvalidResponse;
      adopt_structure(problem);
    } else if (!(movement < kSafeStep) && !(objective <= state.objective[problem] * (1 + 1e-12))) {
      halve_step(problem);
      return {};
    } else if (!settled && sum(Reweight::kTowards) > 0 &&
               sum(Reweight::kAway) <= kNoneWorse * sum(Reweight::kTowards)) {
      return Status::kSeparated;
    }
    // Rank is lost only when the rows that support a column have become certain.
    if (!is_fitted(next.status[problem]) || next.rank[problem] != state.fits.rank[problem]) return Status::kSeparated;
    take_step(problem);
    state.objective[problem] = objective;
    if (!settled) return {};

    const Index p = state.rows.coefficients();
    for (Index index = problem * p; index < (problem + 1) * p; ++index) {
      state.fits.std_error[index] = next.std_error[index];
      if (is_nan(next.estimate[index])) state.fits.estimate[index] = kNaN;
    }
    return state.fits.status[problem];
  }

  /// The first step decides which columns are aliased.
  MF_FN void adopt_structure(Index problem) const {
    const Newton& state = reweight.state;
    const Fits& fits = state.fits;
    fits.status[problem] = next.status[problem];
    fits.n[problem] = next.n[problem];
    fits.rank[problem] = next.rank[problem];
    fits.intercept[problem] = next.intercept[problem];
    fits.residual_norm[problem] = fits.model_norm[problem] = kNaN;
    const Index p = state.rows.coefficients();
    for (Index index = problem * p; index < (problem + 1) * p; ++index) {
      state.allowed[index] = Flag{!is_nan(next.estimate[index])};
      if (fits.dependent != nullptr) fits.dependent[index] = next.dependent[index];
    }
  }

  MF_FN void take_step(Index problem) const {
    const Newton& state = reweight.state;
    const Index p = state.rows.coefficients();
    for (Index index = problem * p; index < (problem + 1) * p; ++index) {
      const double step = state.step[index] = next.estimate[index];
      if (is_nan(step)) continue;
      const double before = is_nan(state.fits.estimate[index]) ? 0 : state.fits.estimate[index];
      state.fits.estimate[index] = before + step;
      // The centre follows the working weights, and so leaves an outlier behind.
      state.fits.level[problem] = fma(before, next.centre[index] - state.fits.centre[index], state.fits.level[problem]);
      state.fits.centre[index] = next.centre[index];
    }
    state.fits.level[problem] += state.level_step[problem] = next.level[problem];
    state.whole_step[problem] = 1;
  }

  MF_FN void halve_step(Index problem) const {
    const Newton& state = reweight.state;
    const Index p = state.rows.coefficients();
    for (Index index = problem * p; index < (problem + 1) * p; ++index) {
      if (!is_nan(state.step[index])) state.fits.estimate[index] -= state.step[index] /= 2;
    }
    state.fits.level[problem] -= state.level_step[problem] /= 2;
    state.whole_step[problem] = 0;
  }
};

/// log(n!), for any n >= 0.
MF_FN double log_factorial(double n) {
#ifdef __CUDA_ARCH__
  return ::lgamma(n + 1);
#else
  int sign = 0;
  return ::lgamma_r(n + 1, &sign);
#endif
}

/// y log y + (1 - y) log(1 - y), for y in [0, 1].
MF_FN double negative_entropy(double y) { return y > 0 && y < 1 ? y * log(y) + (1 - y) * log(1 - y) : 0; }

/// The sums that turn the objective into deviances and a log-likelihood. As in R, a weight is a number of trials.
struct SumResponses {
  static constexpr Shape kShape = Shape::kRows;
  enum Sum : std::uint8_t { kTrials, kSuccesses, kSaturated, kLogBinomials, kSums };

  Rows rows;
  /// Optional: the precision weights alone.
  const double* trials = nullptr;
  double* sums = nullptr;

  [[nodiscard]] MF_FN Index parts() const { return rows.parts(); }
  [[nodiscard]] MF_FN static Index scratch() { return kSums * kTileRows; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Index part, Scratch terms) const {
    double* out = sums + (problem * parts() + part) * kSums;
    team.each(0, kSums, [&](Index k) { out[k] = 0; });
    for_tiles(rows, problem, segment(rows, problem, part), [&](const Span& span) {
      team.each(0, span.count, [&](Index i) {
        const double weight = span.weight(ScalarCursor{i});
        const double y = span.value(ScalarCursor{i}, rows.predictors);
        const double m = trials != nullptr ? trials[rows.first_row(problem) + span.begin + i] : 1;
        terms[kTrials * kTileRows + i] = weight;
        terms[kSuccesses * kTileRows + i] = weight * y;
        terms[kSaturated * kTileRows + i] = weight * negative_entropy(y);
        terms[kLogBinomials * kTileRows + i] =
            y > 0 && y < 1 ? weight / m * (log_factorial(m) - log_factorial(m * y) - log_factorial(m * (1 - y))) : 0;
      });
      for (Index k = 0; k < kSums; ++k) {
        const double sum = team.sum(span.count, [&](auto at) { return at.load(terms + k * kTileRows); });
        team.once([&] { out[k] += sum; });
      }
    });
  }
};

struct ReportLikelihood : Elementwise {
  SumResponses responses;
  Newton state;
  double* deviance = nullptr;
  double* null_deviance = nullptr;
  double* log_lik = nullptr;

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index problem, Scratch /*unused*/) const {
    const auto sum = [&](SumResponses::Sum k) {
      return sum_parts(state.rows, problem, responses.sums, SumResponses::kSums, k);
    };
    const double objective = is_fitted(state.fits.status[problem]) ? state.objective[problem] : kNaN;
    const double trials = sum(SumResponses::kTrials);
    const double null_mean = state.fits.intercept[problem] >= 0 ? sum(SumResponses::kSuccesses) / trials : 0.5;
    team.once([&] {
      deviance[problem] = max(0.0, objective + 2 * sum(SumResponses::kSaturated));
      null_deviance[problem] = max(0.0, 2 * (sum(SumResponses::kSaturated) - trials * negative_entropy(null_mean)));
      log_lik[problem] = sum(SumResponses::kLogBinomials) - objective / 2;
    });
  }
};

}  // namespace manyfit::kernels
