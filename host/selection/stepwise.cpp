#include "host/selection/stepwise.hpp"

#include <algorithm>
#include <numeric>

#include "host/estimators/least_squares.hpp"
#include "kernels/common/gated_solve.hpp"
#include "kernels/common/move_trials.hpp"
#include "kernels/common/move_updates.hpp"

namespace manyfit::host {
namespace {

using kernels::Flag;
using kernels::Items;
using kernels::Scope;
using kernels::Search;
using kernels::Step;

/// Factors all candidates together, and lists the problems that have a factor.
kernels::Factors factor_candidates(Chunk& chunk, Scope& scope, const Samples& samples, std::vector<Index>& factored) {
  kernels::Worker& worker = chunk.worker();
  const bool gated = chunk.job().traits().shortcuts;
  const Items all{samples.count};
  const kernels::Fits fits = complete_fits(scope, {.status = scope.zeros<Status>(all.count)}, all.count,
                                           samples.rows.coefficients(), {.centre = gated, .inverse = gated});
  Problems problems{samples.rows, samples.rules, fits, all.count, all};
  auto* failed = scope.make<Flag>(all.count);
  if (gated) {
    worker.cross_multiply({samples.rows, samples.rules, fits, failed}, all);
    problems.active = scope.compact(failed, all);
  }
  const kernels::Factors factors = factor_problems(scope, problems);
  if (gated) {
    // The arrays are this scope's scratch, with room for the problems that passed.
    worker.run(kernels::RecoverFactor{factors.job, fits, failed, const_cast<double*>(factors.job.shift),
                                      const_cast<double*>(factors.job.scale), const_cast<Index*>(factors.anchor)},
               all);
  }
  const std::vector<Status> statuses = scope.download(fits.status, all.count);
  for (Index problem = 0; problem < all.count; ++problem) {
    if (statuses[problem] != Status::kEmpty && statuses[problem] != Status::kNonFinite) factored.push_back(problem);
  }
  return factors;
}

/// The general route. A chunk is cut to hold all its trials, unless one problem's alone are too many.
void score_by_fitting(Chunk& chunk, const Samples& samples, const Search& search, Items active) {
  const Index width = samples.rows.coefficients();
  const Index total = active.count * (search.terms + 1);
  const double bytes = fit_footprint(samples.rows).of({.count = 1, .longest = samples.rows.longest});
  const Index most = std::max<Index>(1, chunk.job().traits().chunk_bytes / static_cast<Index>(bytes));
  for (Index first = 0; first < total; first += most) {
    chunk.poll();
    Scope scope(chunk.worker());
    const Index count = std::min(most, total - first);
    const kernels::Trials trials{
        search, active, first, scope.make<Index>(count), scope.make<Flag>(count * width), scope.make<Flag>(count)};
    chunk.worker().run(kernels::ProposeTrials{trials}, {count});
    Problems views{samples.rows, samples.rules, complete_fits(scope, {}, count, width, {}), count,
                   scope.compact(trials.wanted, {count})};
    views.rows.samples = trials.samples;
    views.rules.allowed = trials.allowed;
    least_squares(chunk, views);
    chunk.worker().run(kernels::ScoreTrials{{}, trials, views.fits}, views.active);
  }
}

/// Sorts steps that were logged round by round into each problem's path.
void sort_paths(const std::vector<std::pair<Index, Step>>& log, Index problems, Searches& out) {
  out.offsets.assign(problems + 1, 0);
  for (const auto& entry : log) ++out.offsets[entry.first + 1];
  std::partial_sum(out.offsets.begin(), out.offsets.end(), out.offsets.begin());
  std::vector<Index> next = out.offsets;
  out.steps.resize(log.size());
  for (const auto& [problem, step] : log) out.steps[next[problem]++] = step;
}

}  // namespace

Footprint stepwise_footprint(const Job& job) {
  const kernels::Rows shape{.predictors = job.design().predictors()};
  const auto trials = static_cast<double>(job.design().terms.size() + 1);
  if (job.traits().shortcuts) return {.per_problem = factor_bytes(shape)};
  const Footprint each = fit_footprint(shape);
  return {.per_problem = trials * each.per_problem, .per_padded_row = trials * each.per_padded_row};
}

Searches search_stepwise(Chunk& chunk, const Samples& samples, const Candidates& candidates,
                         const SelectOptions& options) {
  kernels::Worker& worker = chunk.worker();
  Scope scope(worker);
  const Index count = samples.count;
  const Index terms = std::ssize(candidates.terms);
  const Index slots = samples.rows.slots();
  std::vector<Index> unfinished;
  const Search search{.candidates = scope.upload(candidates.terms),
                      .relatives = scope.upload(candidates.relatives),
                      .terms = terms,
                      .adds = options.method != SelectMethod::kBackward,
                      .drops = options.method != SelectMethod::kForward,
                      .bayesian = options.criterion == Criterion::kBic,
                      .factors = factor_candidates(chunk, scope, samples, unfinished),
                      .error = scope.make<double>(count * slots),
                      .rounding = scope.make<double>(count * slots),
                      .mean_error = scope.make<double>(count * slots),
                      .total_norm = scope.make<double>(count),
                      .chosen = scope.make<Flag>(count * terms),
                      .allowed = chunk.scope().upload(std::vector<Flag>(count * samples.rows.coefficients(), 1)),
                      .scores = scope.make<kernels::Score>(count * (terms + 1))};
  const bool updates = chunk.job().traits().shortcuts;
  double* solved = updates ? scope.make<double>(count * slots * slots) : nullptr;
  Index* arrangements = updates ? scope.zeros<Index>(count * 2 * slots) : nullptr;
  Step* steps = scope.zeros<Step>(2 * count);
  Step* starts = steps + count;
  auto* list = scope.make<Index>(count);

  std::vector<std::pair<Index, Step>> log;
  for (Index round = 0; !unfinished.empty(); ++round) {
    const bool first = round == 0;
    // The number of steps is not known, so progress only approaches the end.
    chunk.reach(static_cast<double>(2 * round) / static_cast<double>(2 * round + terms + 1));
    const Items active{std::ssize(unfinished), list};
    worker.upload(list, unfinished.data(), active.count * Index{sizeof(Index)});
    if (first) worker.run(kernels::BeginSearch{search, samples.rules}, active);
    if (updates) {
      worker.run(kernels::ScoreByUpdates{search, solved, arrangements, first}, active);
    } else {
      score_by_fitting(chunk, samples, search, active);
    }
    worker.run(kernels::ChooseMove{search, samples.rules, steps, first ? starts : nullptr}, active);

    const std::vector<Step> taken = scope.download(steps, first ? 2 * count : count);
    if (first) {
      for (const Index problem : unfinished) log.emplace_back(problem, taken[count + problem]);
    }
    std::erase_if(unfinished, [&](Index problem) { return taken[problem].action == kernels::Action::kStart; });
    for (const Index problem : unfinished) log.emplace_back(problem, taken[problem]);
  }
  Searches out;
  out.allowed = search.allowed;
  sort_paths(log, count, out);
  return out;
}

}  // namespace manyfit::host
