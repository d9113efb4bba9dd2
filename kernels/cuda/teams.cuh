#pragma once

#include "kernels/common/team.hpp"
#include "kernels/cuda/launch.cuh"

// The teams of team.hpp on a GPU. A team of one thread is SerialTeam.
namespace manyfit::kernels::gpu {

/// One thread's scratch, interleaved with that of its warp's other lanes so that their accesses coalesce.
struct LaneScratch {
  double* first;

  MF_FN double& operator[](Index i) const { return first[static_cast<int>(i) * kWarp]; }
  MF_FN double& operator*() const { return *first; }
  MF_FN LaneScratch operator+(Index offset) const { return {first + static_cast<int>(offset) * kWarp}; }
};

/// One thread whose loops have lengths fixed at compile time, so that its scratch can lie in registers.
struct UnrolledTeam {
  template <class Body>
  __device__ __forceinline__ void each(Index begin, Index end, Body body) const {
#pragma unroll
    for (Index i = begin; i < end; ++i) body(i);
  }

  template <class Body>
  __device__ __forceinline__ void across(Index begin, Index end, Body body) const {
    each(begin, end, [&](Index i) { body(ScalarCursor{i}); });
  }

  template <class Body>
  __device__ __forceinline__ void once(Body body) const {
    body();
  }
};

/// The loops of a team whose `Members` give its size, a member's rank and a barrier.
template <class Members>
struct ParallelTeam : Members {
  template <class Body>
  __device__ __forceinline__ void each(Index begin, Index end, Body body) const {
    this->sync();
    // A shared loop spans a segment, a matrix or the replicates, so its length fits the GPU's native integers.
    const auto length = static_cast<int>(end - begin);
#pragma unroll 1
    for (int i = this->rank(); i < length; i += this->size()) body(begin + i);
    this->sync();
  }

  template <class Body>
  __device__ __forceinline__ void across(Index begin, Index end, Body body) const {
    each(begin, end, [&](Index i) { body(ScalarCursor{i}); });
  }

  template <class Body>
  __device__ __forceinline__ void once(Body body) const {
    this->sync();
    if (this->rank() == 0) body();
    this->sync();
  }
};

struct WholeBlock {
  __device__ static int size() { return static_cast<int>(blockDim.x); }
  __device__ static int rank() { return static_cast<int>(threadIdx.x); }
  __device__ static void sync() { __syncthreads(); }
};

struct WholeWarp {
  __device__ static int size() { return kWarp; }
  __device__ static int rank() { return lane_index(); }
  __device__ static void sync() { __syncwarp(); }
};

/// Neighbouring lanes, a power of two of them.
struct PartOfWarp {
  int lanes;

  [[nodiscard]] __device__ int size() const { return lanes; }
  [[nodiscard]] __device__ int rank() const { return lane_index() & (lanes - 1); }
  __device__ void sync() const { __syncwarp(kAllLanes >> (kWarp - lanes) << (lane_index() - rank())); }
};

using BlockTeam = ParallelTeam<WholeBlock>;
using SubwarpTeam = ParallelTeam<PartOfWarp>;

__device__ __forceinline__ double exchange(double value, int distance) {
  return __shfl_xor_sync(kAllLanes, value, distance);
}

__device__ __forceinline__ Wide<double> exchange(const Wide<double>& value, int distance) {
  return {exchange(value.high, distance), exchange(value.low, distance)};
}

struct WarpTeam : ParallelTeam<WholeWarp> {
  /// Addition commutes, so the butterfly leaves every lane with the same bits.
  template <class Body>
  [[nodiscard]] __device__ __forceinline__ auto sum(Index count, Body body) const {
    decltype(body(ScalarCursor{0})) total{};
    stride(count, [&](int i) { total = total + body(ScalarCursor{i}); });
    for (int distance = kWarp / 2; distance > 0; distance /= 2) total = total + exchange(total, distance);
    return total;
  }

  template <class Body>
  [[nodiscard]] __device__ __forceinline__ double largest(Index count, Body body) const {
    double most = 0;
    stride(count, [&](int i) { most = max(body(ScalarCursor{i}), most); });
    for (int distance = kWarp / 2; distance > 0; distance /= 2) most = max(exchange(most, distance), most);
    return most;
  }

 private:
  /// A segment's rows fit an int. Unrolled, so that several loads are in flight.
  template <class Body>
  __device__ __forceinline__ static void stride(Index count, Body body) {
    sync();
#pragma unroll 4
    for (int i = rank(); i < static_cast<int>(count); i += kWarp) body(i);
    sync();
  }
};

}  // namespace manyfit::kernels::gpu
