#include "host/estimators/least_squares.hpp"

#include "kernels/common/gated_solve.hpp"
#include "kernels/common/refinement.hpp"
#include "kernels/common/survey.hpp"

namespace manyfit::host {

using kernels::Flag;

kernels::Fits complete_fits(kernels::Scope& scope, kernels::Fits fits, Index count, Index width, Extras extras) {
  const auto provide = [&]<class T>(T*& array, Index each) {
    if (array == nullptr) array = scope.make<T>(count * each);
  };
  provide(fits.status, 1);
  provide(fits.n, 1);
  provide(fits.rank, 1);
  provide(fits.intercept, 1);
  provide(fits.residual_norm, 1);
  provide(fits.model_norm, 1);
  provide(fits.estimate, width);
  provide(fits.std_error, width);
  if (extras.dependent) provide(fits.dependent, width);
  if (extras.centre) provide(fits.centre, width);
  if (extras.centre) provide(fits.level, 1);
  if (extras.inverse) provide(fits.inverse, width * width);
  return fits;
}

kernels::Factors factor_problems(kernels::Scope& scope, Problems& problems) {
  kernels::Worker& worker = scope.worker();
  const kernels::Rows& rows = problems.rows;
  const Index cells = problems.count * rows.slots();
  const kernels::SurveySegments survey{rows, problems.rules, scope.make<double>(cells * rows.parts() * 2)};
  const kernels::PrepareFactoring prepare{.survey = survey,
                                          .fits = problems.fits,
                                          .shift = scope.make<double>(cells),
                                          .scale = scope.make<double>(cells),
                                          .anchor = scope.make<Index>(problems.count),
                                          .usable = scope.make<Flag>(problems.count)};
  worker.run(survey, problems.active);
  worker.run(prepare, problems.active);
  problems.active = scope.compact(prepare.usable, problems.active);
  const kernels::Factoring job{rows, prepare.shift, prepare.scale, scope.make<double>(cells * rows.slots())};
  if (problems.active.count > 0) worker.factor(job, problems.active);
  return {job, prepare.anchor};
}

Index least_squares(Chunk& chunk, Problems problems) {
  kernels::Worker& worker = chunk.worker();
  kernels::Scope scope(worker);
  const kernels::Rows& rows = problems.rows;
  auto* pending = scope.make<Flag>(problems.count);
  if (chunk.job().traits().shortcuts && problems.active.count > 0) {
    worker.cross_multiply({rows, problems.rules, problems.fits, pending}, problems.active);
    problems.active = scope.compact(pending, problems.active);
  }
  const Index hard = problems.active.count;
  if (hard == 0) return 0;

  chunk.poll();
  const kernels::Factors factors = factor_problems(scope, problems);
  auto* solutions = scope.make<double>(problems.count * kernels::Solution::size(rows.slots()));
  worker.run(kernels::SolveTriangle{factors, problems.rules, solutions}, problems.active);
  const kernels::SumResiduals residuals{
      factors, solutions, scope.make<kernels::Wide<double>>(problems.count * rows.parts() * rows.slots())};
  kernels::Items unsettled = problems.active;
  for (int pass = 0; pass < kernels::Refine::kMostPasses && unsettled.count > 0; ++pass) {
    chunk.poll();
    worker.run(residuals, unsettled);
    worker.run(kernels::Refine{residuals, problems.rules, problems.fits, pending}, unsettled);
    unsettled = scope.compact(pending, unsettled);
  }
  return hard - problems.active.count;
}

}  // namespace manyfit::host
