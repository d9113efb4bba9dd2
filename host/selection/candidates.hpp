#pragma once

#include <vector>

#include "host/formula/design.hpp"
#include "kernels/common/moves.hpp"
#include "manyfit/options.hpp"

namespace manyfit::host {

/// A design's terms as a search sees them; see kernels::Search.
struct Candidates {
  std::vector<kernels::Candidate> terms;
  std::vector<Index> relatives;
};

/// A term that starts or is forced brings along the terms that it needs. Throws InvalidArgument for an unknown term.
Candidates candidates_of(const Design& design, const SelectOptions& options);

}  // namespace manyfit::host
