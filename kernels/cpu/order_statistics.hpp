#pragma once

#include <span>

#include "kernels/common/portable.hpp"

namespace manyfit::kernels {

/// Worker::order_statistics for one segment. `spare` has room for as many values.
void pick_ranks(std::span<double> values, std::span<const Index> ranks, double* picked, double* spare);

}  // namespace manyfit::kernels
