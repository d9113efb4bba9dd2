#include "kernels/cuda/status.hpp"

#include <string>

#include "manyfit/errors.hpp"

namespace manyfit::kernels::gpu {
namespace {

/// After these, CUDA refuses all further work in the process.
bool is_sticky(cudaError_t status) {
  switch (status) {
    case cudaErrorIllegalAddress:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorIllegalInstruction:
    case cudaErrorHardwareStackError:
    case cudaErrorAssert:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorECCUncorrectable:
      return true;
    default:
      return false;
  }
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  forgive(status);
  if (status == cudaErrorMemoryAllocation) {
    throw OutOfMemory(std::string("Memory ran out while ") + doing +
                      ". Free some of the GPU's memory, or use the cpu back end.");
  }
  std::string message = std::string("The GPU failed while ") + doing + ": " + cudaGetErrorString(status) + " (" +
                        cudaGetErrorName(status) + ").";
  if (is_sticky(status)) {
    message +=
        " CUDA cannot be used again until this process restarts. Check that every array marked as device memory is on "
        "the current device and is as long as stated.";
  }
  throw Error(message);
}

void forgive(cudaError_t status) noexcept {
  // Otherwise the caller's own next cudaGetLastError would see it.
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
}

}  // namespace manyfit::kernels::gpu
