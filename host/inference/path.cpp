#include "host/inference/summaries.hpp"
#include "host/inference/table_builder.hpp"
#include "kernels/common/criteria.hpp"
#include "manyfit/results.hpp"

namespace manyfit {

using kernels::Index;

Table Selection::path() const {
  const host::Outcome& job = outcome();
  const host::Summaries fits(job);
  host::TableBuilder table(job, job.path_offsets);
  Index* number = table.integers("step");
  std::int32_t* action = table.categories("action", {"start", "add", "drop"});
  std::int32_t* term = table.categories("term", job.candidates);
  Index* rank = table.integers("rank");
  double* rss = table.numbers("rss");
  double* criterion = table.numbers("criterion");
  table.for_each_problem([&](Index problem, int /*thread*/) {
    for (Index row = table.first_row(problem); row < table.first_row(problem + 1); ++row) {
      const kernels::Step& step = job.path[row];
      number[row] = row - table.first_row(problem);
      action[row] = static_cast<std::int32_t>(step.action);
      term[row] = step.term;
      rank[row] = step.rank;
      rss[row] = step.residual_norm * step.residual_norm;
      criterion[row] = kernels::normal_criterion(job.criterion == Criterion::kBic, fits.n[problem], step.rank,
                                                 step.residual_norm, fits.log_weight(problem));
    }
  });
  return table.finish();
}

}  // namespace manyfit
