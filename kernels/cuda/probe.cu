#include "kernels/cuda/operations.hpp"

// In a file of its own, so that the probe loads no other kernel.
namespace manyfit::kernels::gpu {
namespace {

__global__ void nothing() {}

}  // namespace

cudaError_t probe_kernels() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, nothing);
}

}  // namespace manyfit::kernels::gpu
