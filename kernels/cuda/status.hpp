#pragma once

#include <cuda_runtime_api.h>

namespace manyfit::kernels::gpu {

/// Throws OutOfMemory or Error unless `status` is success. `doing` completes "The GPU failed while ...".
void check(cudaError_t status, const char* doing);

/// For destructors, which cannot throw: a lasting fault is reported by the next check instead.
void forgive(cudaError_t status) noexcept;

}  // namespace manyfit::kernels::gpu
