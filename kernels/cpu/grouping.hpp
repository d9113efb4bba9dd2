#pragma once

#include <span>

#include "kernels/backend.hpp"
#include "kernels/cpu/thread_pool.hpp"

namespace manyfit::kernels {

/// Worker::group for host memory.
Grouping group_on_host(std::span<const Source> keys, Index rows, ThreadPool& pool);

}  // namespace manyfit::kernels
