#include <map>
#include <mutex>

#include "host/estimators/estimator.hpp"
#include "host/selection/stepwise.hpp"
#include "manyfit/manyfit.hpp"

namespace manyfit::host {
namespace {

Settings settings_of(const SelectOptions& options) {
  // These refuse a value that is none of the enum's.
  static_cast<void>(name_of(options.method));
  static_cast<void>(name_of(options.criterion));
  Settings settings = Settings::of(options);
  // All candidates, the steps, and the chosen model.
  settings.passes = 4;
  return settings;
}

/// Fits the chosen models from their rows.
void fit_chosen(Chunk& chunk, Samples samples, const kernels::Flag* allowed) {
  const kernels::Fits fits = bind_fits(chunk);
  kernels::Note* notes = bind_notes(chunk);
  chunk.worker().run(kernels::NoteUnchosen{{}, allowed, notes}, {samples.count * chunk.job().coefficients()});
  samples.rules.allowed = allowed;
  fit_samples(chunk, samples, fits);
  blank_without_baseline(chunk, samples, fits, notes);
}

/// Joins the chunks' paths, which are keyed by their first problem.
void join_paths(const std::map<Index, Searches>& chunks, Outcome& outcome) {
  outcome.path_offsets.assign(1, 0);
  for (const auto& [first, searches] : chunks) {
    const Index before = std::ssize(outcome.path);
    outcome.path.insert(outcome.path.end(), searches.steps.begin(), searches.steps.end());
    for (Index i = 0; i + 1 < std::ssize(searches.offsets); ++i) {
      outcome.path_offsets.push_back(before + searches.offsets[i + 1]);
      if (searches.offsets[i] == searches.offsets[i + 1]) continue;
      // A path ends with the figures of the direct fit, to the last bit.
      kernels::Step& last = outcome.path[outcome.path_offsets.back() - 1];
      last.residual_norm = outcome.residual_norm[first + i];
      last.rank = outcome.rank[first + i];
    }
  }
}

Selection run(Job& job, const SelectOptions& options) {
  const Candidates candidates = candidates_of(job.design(), options);
  Outcome& outcome = job.outcome();
  outcome.criterion = options.criterion;
  for (const Term& term : job.design().terms) outcome.candidates.push_back(term.name);
  allocate_fits(job);

  std::mutex mutex;
  std::map<Index, Searches> paths;
  job.for_each_chunk(stepwise_footprint(job), [&](Chunk& chunk) {
    const Samples samples = load_samples(chunk, Screening::kUsableRows);
    Searches searches = search_stepwise(chunk, samples, candidates, options);
    fit_chosen(chunk, samples, searches.allowed);
    const std::scoped_lock lock(mutex);
    paths[chunk.range().first] = std::move(searches);
  });
  join_paths(paths, outcome);
  return Selection(job.finish());
}

}  // namespace
}  // namespace manyfit::host

namespace manyfit {

Selection select(std::string_view formula, const Table& data, const SelectOptions& options) {
  host::Job job(formula, data, host::settings_of(options));
  return host::run(job, options);
}

Selection select(const Batch& batch, const SelectOptions& options) {
  host::Job job(batch, host::settings_of(options));
  return host::run(job, options);
}

}  // namespace manyfit
