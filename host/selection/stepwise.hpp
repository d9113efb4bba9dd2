#pragma once

#include <vector>

#include "host/estimators/samples.hpp"
#include "host/selection/candidates.hpp"

namespace manyfit::host {

/// Where the searches of a chunk went.
struct Searches {
  /// In the chunk's scope: for each problem, a flag for each coefficient of the chosen model. All are set for a problem
  /// that is empty or not finite, which takes no step.
  const kernels::Flag* allowed = nullptr;
  /// Problem i took steps [offsets[i], offsets[i + 1]).
  std::vector<Index> offsets;
  std::vector<kernels::Step> steps;
};

/// What `search_stepwise` needs beyond one fit of each problem.
Footprint stepwise_footprint(const Job& job);

/// Searches in all of the chunk's samples together, with a fixed number of operations for each step.
Searches search_stepwise(Chunk& chunk, const Samples& samples, const Candidates& candidates,
                         const SelectOptions& options);

}  // namespace manyfit::host
