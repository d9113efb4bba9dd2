#include <random>

#include "host/resampling/pairs.hpp"
#include "host/resampling/request.hpp"
#include "kernels/common/intervals.hpp"
#include "manyfit/manyfit.hpp"

namespace manyfit::host {
namespace {

/// Small enough to survive a trip through a spreadsheet or JSON.
std::uint64_t fresh_seed() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(0, 999'999'999'999)(source);
}

Settings settings_of(const BootstrapOptions& options) {
  Settings settings = Settings::of(options);
  settings.passes = static_cast<double>(std::max<Index>(options.replicates, 1));
  return settings;
}

void bootstrap_chunk(Chunk& chunk, const BootstrapOptions& options) {
  const Outcome& outcome = chunk.job().outcome();
  kernels::Scope& scope = chunk.scope();
  const Index width = chunk.job().coefficients();
  const Index replicates = outcome.replicate_count;
  const kernels::Items cells{chunk.problems() * width};
  const bool bca = options.interval == Interval::kBca;

  const Samples samples = load_samples(chunk, Screening::kUsableRows);
  const kernels::Fits fits = bind_fits(chunk, {.centre = true, .inverse = true});
  PairsResampler resampler(chunk, samples, fits, fit_samples(chunk, samples, fits), options.indices, bca);
  const double* acceleration = bca ? resampler.acceleration() : nullptr;
  auto* values = scope.make<double>(cells.count * replicates);
  resampler.replicate(values);
  kernels::Note* notes = bind_notes(chunk);
  blank_without_baseline(chunk, samples, fits, notes);

  constexpr Index kPicks = kernels::SummariseReplicates::kPicks;
  const kernels::SummariseReplicates summary{.values = values,
                                             .replicates = replicates,
                                             .estimate = fits.estimate,
                                             .acceleration = acceleration,
                                             .level = options.level,
                                             .std_error = fits.std_error,
                                             .bias = chunk.bind(outcome.bias, width),
                                             .valid = chunk.bind(outcome.valid_replicates, width),
                                             .notes = notes,
                                             .ranks = scope.make<Index>(cells.count * kPicks),
                                             .fractions = scope.make<double>(cells.count * 2)};
  chunk.worker().run(summary, cells);
  if (cells.count == 0) return;
  // Before the order statistics shuffle them.
  if (outcome.replicates) {
    chunk.worker().download(&outcome.replicates[chunk.range().first * width * replicates], values,
                            cells.count * replicates * Index{sizeof(double)});
  }
  auto* picked = scope.make<double>(cells.count * kPicks);
  chunk.worker().order_statistics(values, cells.count, replicates, summary.ranks, kPicks, picked);
  chunk.worker().run(
      kernels::InterpolateEnds{
          {}, picked, summary.fractions, chunk.bind(outcome.conf_low, width), chunk.bind(outcome.conf_high, width)},
      cells);
}

Bootstrap run(Job& job, const BootstrapOptions& options) {
  Outcome& outcome = job.outcome();
  outcome.replicate_count = checked_replicates(job, options);
  outcome.seed = options.seed ? *options.seed : fresh_seed();
  const Index cells = job.problems() * job.coefficients();
  allocate_fits(job);
  job.allocate(Sized{outcome.bias, cells}, Sized{outcome.conf_low, cells}, Sized{outcome.conf_high, cells},
               Sized{outcome.valid_replicates, cells});
  if (options.keep_replicates) job.allocate(Sized{outcome.replicates, cells * outcome.replicate_count});

  const auto width = static_cast<double>(job.coefficients());
  const auto replicates = static_cast<double>(outcome.replicate_count);
  const Footprint footprint{.per_problem = replicates * (8 * width + 9) + 24 * width * width,
                            .per_row = 8 * (width + 2) + working_bytes_per_row(job),
                            // Keeps long samples apart from short ones, whose views would be padded to their length.
                            .per_padded_row = 64};
  job.for_each_chunk(footprint, [&](Chunk& chunk) { bootstrap_chunk(chunk, options); });
  return Bootstrap(job.finish());
}

}  // namespace
}  // namespace manyfit::host

namespace manyfit {

Bootstrap bootstrap(std::string_view formula, const Table& data, const BootstrapOptions& options) {
  host::Job job(formula, data, host::settings_of(options));
  return host::run(job, options);
}

Bootstrap bootstrap(const Batch& batch, const BootstrapOptions& options) {
  host::Job job(batch, host::settings_of(options));
  return host::run(job, options);
}

}  // namespace manyfit
