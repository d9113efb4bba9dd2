#pragma once

#include "host/runtime/job.hpp"

namespace manyfit::host {

/// The number of replicates that `options` ask of `job`, which learns what its frequencies will cost.
/// Throws InvalidArgument if the request is malformed.
Index checked_replicates(Job& job, const BootstrapOptions& options);

}  // namespace manyfit::host
