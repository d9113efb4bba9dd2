#include "host/estimators/estimator.hpp"
#include "kernels/common/screening.hpp"
#include "manyfit/manyfit.hpp"

namespace manyfit::host {
namespace {

/// Least squares finds a missing value by itself, so plain columns are fitted unchecked and read only once.
Samples load_and_fit(Chunk& chunk, const kernels::Fits& fits) {
  Job& job = chunk.job();
  const bool hopeful = job.settings().estimator == Estimator::kOls && !job.expects_missing;
  Samples samples = load_samples(chunk, hopeful ? Screening::kIfCopied : Screening::kUsableRows);
  if (samples.unchecked) {
    if (least_squares(chunk, {samples.rows, samples.rules, fits, samples.count, {samples.count}}) == 0) return samples;
    samples = load_samples(chunk, Screening::kUsableRows);
  }
  fit_samples(chunk, samples, fits);
  return samples;
}

void predict_rows(Chunk& chunk, const kernels::Fits& fits) {
  Job& job = chunk.job();
  const Samples all = load_samples(chunk, Screening::kAllRows);
  chunk.worker().run(kernels::PredictRows{.rows = all.rows,
                                          .fits = fits,
                                          .complete = all.complete,
                                          .logistic = job.settings().estimator == Estimator::kLogistic,
                                          .fitted = chunk.bind_rows(job.outcome().fitted),
                                          .residual = chunk.bind_rows(job.outcome().residual)},
                     {all.count});
}

Fit run(Job& job, bool with_rows) {
  Outcome& outcome = job.outcome();
  allocate_fits(job);
  Footprint footprint{.per_row = working_bytes_per_row(job)};
  if (with_rows) {
    outcome.fitted = Values<double>::uninitialised(job.design().rows);
    outcome.residual = Values<double>::uninitialised(job.design().rows);
    footprint.per_row += 8 * static_cast<double>(job.design().program.copies.size() + 2);
  }
  job.for_each_chunk(footprint, [&](Chunk& chunk) {
    const kernels::Fits fits = bind_fits(chunk, {.centre = with_rows});
    const Samples samples = load_and_fit(chunk, fits);
    if (with_rows) predict_rows(chunk, fits);
    blank_without_baseline(chunk, samples, fits);
  });
  if (with_rows) {
    job.restore_input_order(outcome.fitted);
    job.restore_input_order(outcome.residual);
  }
  return Fit(job.finish());
}

}  // namespace
}  // namespace manyfit::host

namespace manyfit {

Fit fit(std::string_view formula, const Table& data, const FitOptions& options) {
  host::Job job(formula, data, host::Settings::of(options));
  return host::run(job, options.rows);
}

Fit lstsq(const Batch& batch, const LstsqOptions& options) {
  host::Job job(batch, host::Settings::of(options));
  return host::run(job, options.rows);
}

}  // namespace manyfit
