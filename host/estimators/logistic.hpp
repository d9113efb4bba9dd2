#pragma once

#include "host/estimators/least_squares.hpp"
#include "kernels/common/logistic.hpp"

namespace manyfit::host {

struct LogisticFit {
  kernels::Newton state;
  /// The last step's least-squares problems and their fits.
  Problems linearised;
};

/// Fits the active problems, whose `fits` must have room for the centre. `start`, if its members are set, has a fit of
/// each sample to start from. With `inverse`, the linearised fits keep theirs. The state lives in `scope`.
LogisticFit logistic(Chunk& chunk, kernels::Scope& scope, const Problems& problems, const kernels::Fits& start,
                     bool inverse);

/// Fills the outcome's deviances and log-likelihood for a fit of the chunk's own problems.
void report_likelihood(Chunk& chunk, const kernels::Newton& state, const double* trials);

}  // namespace manyfit::host
