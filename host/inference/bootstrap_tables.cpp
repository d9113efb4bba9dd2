#include <cmath>
#include <numeric>

#include "host/inference/reasons.hpp"
#include "host/inference/table_builder.hpp"
#include "manyfit/errors.hpp"
#include "manyfit/results.hpp"

namespace manyfit {

using kernels::Index;

Table Bootstrap::coefficients() const {
  const host::Outcome& job = outcome();
  const Index count = std::ssize(job.terms);
  host::TableBuilder table(job, count);
  std::int32_t* term = table.categories("term", job.terms);
  table.share("estimate", job.estimate);
  table.share("bias", job.bias);
  table.share("std_error", job.std_error);
  table.share("conf_low", job.conf_low);
  table.share("conf_high", job.conf_high);
  table.share("valid_replicates", job.valid_replicates);
  std::int32_t* note = table.categories("note", host::reason_labels());
  table.for_each_problem([&](Index problem, int /*thread*/) {
    for (Index j = 0; j < count; ++j) {
      const Index row = problem * count + j;
      const kernels::Note remark = job.notes ? job.notes[row] : kernels::Note::kNone;
      term[row] = static_cast<std::int32_t>(j);
      note[row] =
          static_cast<std::int32_t>(host::reason_for(job.status[problem], remark, !std::isnan(job.estimate[row])));
    }
  });
  return table.finish();
}

Table Bootstrap::replicates() const {
  const host::Outcome& job = outcome();
  if (!job.replicates) {
    throw InvalidArgument("The replicates were not kept. Run the bootstrap with the option keep_replicates set.");
  }
  const Index count = job.replicate_count;
  host::TableBuilder table(job, std::ssize(job.terms) * count);
  std::int32_t* term = table.categories("term", job.terms);
  Index* replicate = table.integers("replicate");
  table.share("estimate", job.replicates);
  table.for_each_problem([&](Index problem, int /*thread*/) {
    for (Index j = 0; j < std::ssize(job.terms); ++j) {
      const Index row = table.first_row(problem) + j * count;
      std::fill_n(term + row, count, static_cast<std::int32_t>(j));
      std::iota(replicate + row, replicate + row + count, Index{0});
    }
  });
  return table.finish();
}

std::uint64_t Bootstrap::seed() const { return outcome().seed; }

}  // namespace manyfit
