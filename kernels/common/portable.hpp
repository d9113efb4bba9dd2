#pragma once

#include <cstddef>
#include <cstdint>

// MF_FN marks a function that both devices run, and MF_INLINE a lambda on a hot path. MF_UNROLL precedes a loop whose
// length some callers fix at compile time, and MF_UNROLL_FIXED a short one whose length is always fixed.
#ifdef __CUDACC__
#define MF_FN __host__ __device__ __forceinline__
#define MF_INLINE
#else
#define MF_FN inline __attribute__((always_inline))
#define MF_INLINE __attribute__((always_inline))
#endif

#ifdef __CUDA_ARCH__
#define MF_UNROLL _Pragma("unroll")
#define MF_UNROLL_FIXED _Pragma("unroll")
#elif defined(__CUDACC__)
#define MF_UNROLL
#define MF_UNROLL_FIXED
#else
#define MF_UNROLL
#define MF_UNROLL_FIXED _Pragma("GCC unroll 16")
#endif

namespace manyfit::kernels {

using Index = std::int64_t;
using Flag = std::uint8_t;

template <class T>
MF_FN constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
MF_FN constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

MF_FN constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
MF_FN constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

/// How many of the `count` ascending `values` are below `bound`.
MF_FN Index count_below(const Index* values, Index count, Index bound) {
  Index low = 0;
  while (low < count) {
    const Index middle = low + (count - low) / 2;
    if (values[middle] < bound) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

/// The items that an operation works on: 0 to count - 1, or those in `list`, which is in the back end's memory.
struct Items {
  Index count = 0;
  const Index* list = nullptr;

  MF_FN Index operator[](Index i) const { return list != nullptr ? list[i] : i; }
};

}  // namespace manyfit::kernels
