#include "host/estimators/estimator.hpp"

#include "host/estimators/logistic.hpp"
#include "kernels/common/screening.hpp"

namespace manyfit::host {
namespace {

bool is_logistic(const Job& job) { return job.settings().estimator == Estimator::kLogistic; }

}  // namespace

void allocate_fits(Job& job) {
  Outcome& outcome = job.outcome();
  const Index count = job.problems();
  const Index cells = count * job.coefficients();
  job.allocate(Sized{outcome.estimate, cells}, Sized{outcome.std_error, cells}, Sized{outcome.status, count},
               Sized{outcome.n, count}, Sized{outcome.rank, count}, Sized{outcome.intercept, count},
               Sized{outcome.residual_norm, count}, Sized{outcome.model_norm, count});
  if (is_logistic(job))
    job.allocate(Sized{outcome.deviance, count}, Sized{outcome.null_deviance, count}, Sized{outcome.log_lik, count});
}

kernels::Fits bind_fits(Chunk& chunk, Extras extras) {
  Job& job = chunk.job();
  const Outcome& outcome = job.outcome();
  extras.dependent = extras.dependent || !job.design().baselines.empty();
  extras.centre = extras.centre || is_logistic(job);
  const kernels::Fits fits{.status = chunk.bind(outcome.status),
                           .n = chunk.bind(outcome.n),
                           .rank = chunk.bind(outcome.rank),
                           .intercept = chunk.bind(outcome.intercept),
                           .residual_norm = chunk.bind(outcome.residual_norm),
                           .model_norm = chunk.bind(outcome.model_norm),
                           .estimate = chunk.bind(outcome.estimate, job.coefficients()),
                           .std_error = chunk.bind(outcome.std_error, job.coefficients())};
  return complete_fits(chunk.scope(), fits, chunk.problems(), job.coefficients(), extras);
}

double working_bytes_per_row(const Job& job) { return is_logistic(job) ? 16 : 0; }

Problems fit_samples(Chunk& chunk, const Samples& samples, const kernels::Fits& fits) {
  const Problems problems{samples.rows, samples.rules, fits, samples.count, {samples.count}};
  if (is_logistic(chunk.job())) {
    const LogisticFit fit = logistic(chunk, chunk.scope(), problems, {}, fits.inverse != nullptr);
    report_likelihood(chunk, fit.state, samples.weights);
    return fit.linearised;
  }
  least_squares(chunk, problems);
  return problems;
}

void fit_views(Chunk& chunk, const Problems& views, const kernels::Fits& start) {
  if (is_logistic(chunk.job())) {
    kernels::Scope scope(chunk.worker());
    logistic(chunk, scope, views, start, false);
  } else {
    least_squares(chunk, views);
  }
}

kernels::Note* bind_notes(Chunk& chunk) {
  Job& job = chunk.job();
  const Index width = job.coefficients();
  kernels::Note* notes = chunk.bind(job.require(job.outcome().notes, job.problems() * width), width);
  if (width > 0) chunk.worker().zero(notes, chunk.problems() * width);
  return notes;
}

void blank_without_baseline(Chunk& chunk, const Samples& samples, const kernels::Fits& fits, kernels::Note* notes) {
  const std::vector<Baseline>& baselines = chunk.job().design().baselines;
  if (baselines.empty()) return;
  const Index width = chunk.job().coefficients();
  std::vector<kernels::Flag> measured(baselines.size() * static_cast<std::size_t>(width));
  for (auto row = measured.begin(); const Baseline& baseline : baselines) {
    for (const Index j : baseline.coefficients) row[j] = 1;
    row += width;
  }
  chunk.worker().run(kernels::BlankWithoutBaseline{{},
                                                   fits,
                                                   width,
                                                   std::ssize(baselines),
                                                   samples.baseline_rows,
                                                   chunk.scope().upload(measured),
                                                   notes != nullptr ? notes : bind_notes(chunk)},
                     {samples.count});
}

}  // namespace manyfit::host
