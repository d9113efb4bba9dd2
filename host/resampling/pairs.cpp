#include "host/resampling/pairs.hpp"

#include <algorithm>
#include <numeric>

#include "host/data/keys.hpp"
#include "host/resampling/streams.hpp"
#include "kernels/common/replicate_solve.hpp"
#include "kernels/common/views.hpp"

namespace manyfit::host {

using kernels::Flag;
using kernels::Items;

namespace {

/// Steps are about this long at the back end's peak, so that a job can report progress and stop.
constexpr double kStepSeconds = 0.05;
/// What a draw costs, in the flops that would take as long.
constexpr double kFlopsPerDraw = 40;

/// Whether the job's replicates come from one matrix product, and not from a fit each.
bool takes_shortcut(const Job& job, std::span<const Index> indices) {
  return job.traits().shortcuts && job.settings().estimator == Estimator::kOls && job.design().frequency < 0 &&
         indices.empty() && job.coefficients() < kernels::ReplicateSolve::kWidest;
}

}  // namespace

PairsResampler::PairsResampler(Chunk& chunk, const Samples& samples, const kernels::Fits& fits,
                               const Problems& linearised, std::span<const Index> indices, bool with_jackknife)
    : chunk_(chunk),
      samples_(samples),
      indices_(indices),
      total_draws_(static_cast<double>(samples.total_rows)),
      most_draws_(static_cast<double>(samples.rows.longest)) {
  if (samples.frequency != nullptr) {
    const std::vector<double> observations = chunk.scope().download(samples.rules.observations, samples.count);
    total_draws_ = std::reduce(observations.begin(), observations.end());
    most_draws_ = std::ranges::max(observations);
  }
  kernels::Scope& scope = chunk.scope();
  const Index width = samples.rows.coefficients();
  const Index cells = samples.count * width;
  projection_.geometry = {.fits = fits,
                          .rows = linearised.rows,
                          .linear = linearised.fits,
                          .fitted = scope.make<Flag>(samples.count),
                          .kept = scope.make<Flag>(cells),
                          .to_coefficients = scope.make<double>(cells * width),
                          .unit = scope.make<double>(cells)};
  chunk.worker().run(kernels::DescribeSample{projection_.geometry}, {samples.count});
  fitted_ = scope.compact(projection_.geometry.fitted, {samples.count});

  projection_.frequency = samples.frequency;
  if (takes_shortcut(chunk.job(), indices)) {
    projection_.basis_stride = kernels::round_up(samples.total_rows, 8) + 8;
    projection_.basis = scope.make<double>(projection_.basis_stride * (width + 1));
  }
  if (with_jackknife) {
    projection_.moments = scope.make<double>(cells * projection_.parts() * 2);
    projection_.pivotal = scope.zeros<Flag>(samples.total_rows);
  }
  if (with_jackknife || projection_.basis != nullptr) chunk.worker().run(projection_, fitted_);
}

const std::uint64_t* PairsResampler::upload_keys() const {
  const Outcome& outcome = chunk_.job().outcome();
  std::vector<std::uint64_t> keys;
  for (Index group = chunk_.range().first; group < chunk_.range().first + samples_.count; ++group) {
    keys.push_back(stream_key(outcome.seed,
                              outcome.numbered ? std::to_string(group) + '\x1F' : canonical_key(outcome.keys, group)));
  }
  return chunk_.scope().upload(keys);
}

template <class Weigh>
void PairsResampler::refit(Items entries, Weigh weigh, double* values, Index stride) {
  const Job& job = chunk_.job();
  const kernels::Rows& rows = samples_.rows;
  const double bytes = static_cast<double>(rows.longest) * (8 + working_bytes_per_row(job)) +
                       4 * static_cast<double>(rows.parts()) * factor_bytes(rows);
  const double by_memory = static_cast<double>(job.traits().chunk_bytes) / bytes;
  const double by_time = kStepSeconds * job.traits().flops / (kFlopsPerDraw * most_draws_);
  // Threads need a view each, even if those do not fit their caches.
  const Index least = job.settings().memory_limit == 0 && job.traits().memory == Memory::kHost && samples_.count == 1 &&
                              rows.parts() < 64
                          ? job.settings().threads
                          : 1;
  const Index most = std::max(least, static_cast<Index>(std::min(by_memory, by_time)));
  for (Index first = 0; first < entries.count; first += most) {
    chunk_.poll();
    kernels::Scope scope(chunk_.worker());
    const Index count = std::min(most, entries.count - first);
    const kernels::Views views{rows,
                               entries,
                               first,
                               scope.make<double>(count * rows.longest),
                               scope.make<Index>(count),
                               scope.make<Index>(count)};
    chunk_.worker().run(weigh(views), {count});

    Problems problems{rows,
                      samples_.rules,
                      complete_fits(scope, {}, count, rows.coefficients(), {.dependent = true, .centre = true}),
                      count,
                      {count}};
    problems.rows.samples = views.samples;
    problems.rows.weights = views.weights;
    problems.rows.weights_layout = {1, rows.longest, true};
    problems.rules.allowed = projection_.geometry.kept;
    problems.rules.allowed_by_sample = true;
    fit_views(chunk_, problems, projection_.geometry.fits);
    chunk_.worker().run(kernels::CollectViews{{}, views, problems.fits, values, stride}, {count});
  }
}

void PairsResampler::replicate(double* values) {
  if (fitted_.count == 0) return;
  kernels::Worker& worker = chunk_.worker();
  const Job& job = chunk_.job();
  const Index replicates = chunk_.job().outcome().replicate_count;
  const kernels::Geometry& geometry = projection_.geometry;
  const std::uint64_t* keys = upload_keys();
  const Index* indices = indices_.empty() ? nullptr : chunk_.scope().upload(indices_.data(), std::ssize(indices_));

  // A round is one step, but at least enough to fill every thread's vectors.
  constexpr Index kLeastRound = 48;
  const auto slots = static_cast<double>(samples_.rows.slots());
  const double seconds_each =
      (static_cast<double>(samples_.total_rows) * slots * slots + total_draws_ * kFlopsPerDraw) / job.traits().flops;
  const Index round = kernels::round_up(static_cast<Index>(std::min(kStepSeconds / seconds_each, 1e9)) + 1,
                                        kLeastRound * job.settings().threads);
  for (Index first = 0; first < replicates; first += round) {
    kernels::Scope scope(worker);
    const Index count = std::min(round, replicates - first);
    const Items all{samples_.count * count};
    auto* to_refit = scope.zeros<Flag>(all.count);
    if (projection_.basis != nullptr) {
      worker.resample({.rows = samples_.rows,
                       .samples = fitted_,
                       .keys = keys,
                       .first = first,
                       .count = count,
                       .basis = projection_.basis,
                       .basis_stride = projection_.basis_stride,
                       .estimate = geometry.fits.estimate,
                       .residual_norm = geometry.fits.residual_norm,
                       .to_coefficients = geometry.to_coefficients,
                       .values = values,
                       .replicates = replicates,
                       .failed = to_refit});
    } else {
      worker.run(kernels::MarkReplicates{{}, geometry.fitted, count, to_refit}, all);
    }
    const auto weigh = [&](const kernels::Views& views) {
      return kernels::WeighReplicates{{},
                                      views,
                                      first,
                                      count,
                                      replicates,
                                      keys,
                                      indices,
                                      samples_.weights,
                                      samples_.frequency,
                                      samples_.rules.observations};
    };
    refit(scope.compact(to_refit, all), weigh, values, replicates);
    chunk_.reach(static_cast<double>(first + count) / static_cast<double>(replicates));
  }
}

const double* PairsResampler::acceleration() {
  kernels::Scope& scope = chunk_.scope();
  const Index width = samples_.rows.coefficients();
  const Items pivotal = scope.compact(projection_.pivotal, {samples_.total_rows});
  auto* without = scope.make<double>(pivotal.count * width);
  refit(
      pivotal, [&](const kernels::Views& views) { return kernels::WeighWithoutRow{{}, views, samples_.count}; },
      without, 1);
  auto* result = scope.make<double>(samples_.count * width);
  chunk_.worker().run(kernels::Accelerate{projection_, pivotal, without, result}, fitted_);
  return result;
}

}  // namespace manyfit::host
