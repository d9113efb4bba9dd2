#pragma once

#include "kernels/common/householder.hpp"
#include "kernels/scope.hpp"

namespace manyfit::kernels {

/// Worker::factor as the tuned back ends do it.
inline void factor_by_tiles(Worker& worker, const Factoring& job, Items problems) {
  Scope scope(worker);
  const Index parts = job.rows.parts();
  const Index size = job.rows.slots() * job.rows.slots();
  const FactorSegments segments{job, parts > 1 ? scope.make<double>(problems.count * parts * size) : nullptr, problems};
  worker.run(segments, {problems.count});
  if (parts > 1) worker.run(MergeSegments{segments}, {problems.count});
}

}  // namespace manyfit::kernels
