#include "host/estimators/logistic.hpp"

namespace manyfit::host {

using kernels::Flag;

LogisticFit logistic(Chunk& chunk, kernels::Scope& scope, const Problems& problems, const kernels::Fits& start,
                     bool inverse) {
  kernels::Worker& worker = chunk.worker();
  const kernels::Rows& rows = problems.rows;
  const Index count = problems.count;
  const Index width = rows.coefficients();
  const kernels::Newton state{.rows = rows,
                              .fits = problems.fits,
                              .step = scope.make<double>(count * width),
                              .level_step = scope.make<double>(count),
                              .objective = scope.make<double>(count),
                              .whole_step = scope.make<Flag>(count),
                              .allowed = scope.make<Flag>(count * width)};
  worker.run(kernels::StartNewton{{}, state, problems.rules, start}, problems.active);

  // Views of one sample need working columns of their own.
  const bool views = rows.samples != nullptr;
  const Index working_rows = views ? count * rows.longest : chunk.range().rows;
  auto* weights = scope.make<double>(working_rows);
  auto* residuals = scope.make<double>(working_rows);
  Problems step = problems;
  step.rows.weights = weights;
  step.rows.y = residuals;
  step.rows.weights_layout = step.rows.y_layout = {1, views ? rows.longest : 0, views};
  step.rules.allowed = state.allowed;
  step.rules.allowed_by_sample = false;
  step.rules.unit_variance = true;
  step.fits = complete_fits(scope, {}, count, width, {.dependent = true, .centre = true, .inverse = inverse});

  const kernels::Reweight reweight{state, step.rows, weights, residuals,
                                   scope.make<double>(count * rows.parts() * kernels::Reweight::kSums)};
  auto* again = scope.make<Flag>(count);
  const std::array lists{scope.make<Index>(count), scope.make<Index>(count)};
  for (int iteration = 0; step.active.count > 0; ++iteration) {
    chunk.poll();
    worker.run(reweight, step.active);
    least_squares(chunk, step);
    worker.run(kernels::AdvanceNewton{{}, reweight, step.fits, iteration, again}, step.active);
    Index* list = lists[iteration % 2];
    step.active = {worker.compact(again, step.active, list), list};
  }
  return {state, step};
}

void report_likelihood(Chunk& chunk, const kernels::Newton& state, const double* trials) {
  const Outcome& outcome = chunk.job().outcome();
  const kernels::Items all{chunk.problems()};
  const kernels::SumResponses responses{
      state.rows, trials, chunk.scope().make<double>(all.count * state.rows.parts() * kernels::SumResponses::kSums)};
  chunk.worker().run(responses, all);
  chunk.worker().run(kernels::ReportLikelihood{{},
                                               responses,
                                               state,
                                               chunk.bind(outcome.deviance),
                                               chunk.bind(outcome.null_deviance),
                                               chunk.bind(outcome.log_lik)},
                     all);
}

}  // namespace manyfit::host
