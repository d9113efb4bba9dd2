#pragma once

#include "kernels/cuda/launch.cuh"

// Small matrix products in double precision by a whole warp. Each entry of a product is summed on its own and in one
// order, so it does not depend on its neighbours.
//
// A warp is 8 quads of 4 lanes. Lane t of quad g holds a[g][t] of the 8 x 4 left factor, b[t][g] of the 4 x 8 right
// one, and entries [g][2t] and [g][2t + 1] of the 8 x 8 sum.
namespace manyfit::kernels::gpu {

inline constexpr int kQuad = 4;
inline constexpr int kTile = 8;

__device__ __forceinline__ int quad_index() { return lane_index() / kQuad; }
__device__ __forceinline__ int quad_lane() { return lane_index() % kQuad; }

/// sum += a * b
__device__ __forceinline__ void multiply_add(double (&sum)[2], double a, double b) {
#if __CUDA_ARCH__ >= 800
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(sum[0]), "+d"(sum[1])
               : "d"(a), "d"(b));
#else
  for (int t = 0; t < kQuad; ++t) {
    const double left = __shfl_sync(kAllLanes, a, t, kQuad);
    for (int i = 0; i < 2; ++i)
      sum[i] = fma(left, __shfl_sync(kAllLanes, b, (2 * quad_lane() + i) * kQuad + t), sum[i]);
  }
#endif
}

/// Two products with one right factor. Hopper reaches its peak only in this form.
__device__ __forceinline__ void multiply_add(double (&upper)[2], double (&lower)[2], double a_upper, double a_lower,
                                             double b) {
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
               : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
               : "d"(a_upper), "d"(a_lower), "d"(b));
#else
  multiply_add(upper, a_upper, b);
  multiply_add(lower, a_lower, b);
#endif
}

/// The sum over a quad, with the same bits in each of its lanes.
__device__ __forceinline__ double quad_sum(double value) {
  value += __shfl_xor_sync(kAllLanes, value, 1);
  return value + __shfl_xor_sync(kAllLanes, value, 2);
}

}  // namespace manyfit::kernels::gpu
