#pragma once

#include "kernels/cuda/stream.hpp"

namespace manyfit::kernels::gpu {

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = 0xFFFFFFFFU;

struct Geometry {
  Index blocks;
  Index threads;
  /// Dynamic shared memory. No kernel here has static shared memory beside it.
  Index shared_doubles = 0;
};

template <class... Parameters, class... Arguments>
void launch(Stream& stream, void (*kernel)(Parameters...), Geometry geometry, const Arguments&... arguments) {
  if (geometry.blocks <= 0) return;
  const Index shared = geometry.shared_doubles * Index{sizeof(double)};
  if (shared > 48 * 1024) {
    // Always the device's limit, because other threads launch the same kernel with other sizes.
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(stream.device().shared_bytes())),
          "reserving shared memory");
  }
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(static_cast<unsigned>(geometry.blocks));
  config.blockDim = dim3(static_cast<unsigned>(geometry.threads));
  config.dynamicSmemBytes = static_cast<std::size_t>(shared);
  config.stream = stream.handle();
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching a kernel");
}

/// For a kernel that covers `count` elements with for_grid.
inline Geometry elementwise(const Stream& stream, Index count) {
  constexpr Index kThreads = 256;
  return {lesser(ceil_div(count, kThreads), Index{32} * stream.device().processors()), kThreads};
}

template <class Body>
__device__ __forceinline__ void for_grid(Index count, Body body) {
  const Index step = Index{gridDim.x} * blockDim.x;
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) body(i);
}

__device__ __forceinline__ double* shared_memory() {
  extern __shared__ __align__(16) double memory[];
  return memory;
}

__device__ __forceinline__ int lane_index() { return static_cast<int>(threadIdx.x % kWarp); }
__device__ __forceinline__ int warp_index() { return static_cast<int>(threadIdx.x / kWarp); }

/// At most `most` of `items`, from position `first`.
struct Slice {
  Items items;
  Index first;
  Index count;

  Slice(Items all, Index from, Index most) : items(all), first(from), count(lesser(most, all.count - from)) {}
  MF_FN Index operator[](Index i) const { return items[first + i]; }
};

/// The entry of an upper triangle whose index is high (high + 1) / 2 + low.
struct Pair {
  int low;
  int high;

  __device__ explicit Pair(int index) : low(index), high(0) {
    while (low > high) low -= ++high;
  }
};

}  // namespace manyfit::kernels::gpu
