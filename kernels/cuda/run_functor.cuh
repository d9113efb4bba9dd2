#pragma once

#include <type_traits>

#include "kernels/cuda/teams.cuh"

// Runs a functor over items, choosing its team and where its scratch lies. Neither choice changes a bit of the result.
namespace manyfit::kernels::gpu {

inline constexpr int kMostTeamThreads = 256;
inline constexpr int kTeamWarps = 4;
inline constexpr Index kMostBlocks = Index{1} << 20;

/// This block's `doubles` of scratch: its share of `spill` if there is one, else shared memory.
__device__ __forceinline__ double* block_scratch(double* spill, Index doubles) {
  return spill != nullptr ? spill + blockIdx.x * doubles : shared_memory();
}

template <class Functor>
__global__ void element_per_thread(const __grid_constant__ Functor functor, Items items) {
  for_grid(items.count, [&](Index i) { functor(SerialTeam{}, items[i], static_cast<double*>(nullptr)); });
}

template <class Functor>
__global__ void __launch_bounds__(kWarp) thread_per_item(const __grid_constant__ Functor functor, Items items) {
  const LaneScratch mine{shared_memory() + threadIdx.x};
  for_grid(items.count, [&](Index i) { functor(SerialTeam{}, items[i], mine); });
}

template <class Functor>
__global__ void __launch_bounds__(kMostTeamThreads, 2)
    block_per_item(const __grid_constant__ Functor functor, Items items, Index scratch, double* spill) {
  double* const mine = block_scratch(spill, scratch);
  for (Index i = blockIdx.x; i < items.count; i += gridDim.x) {
    functor(BlockTeam{}, items[i], mine);
    __syncthreads();
  }
}

template <class Functor>
__global__ void __launch_bounds__(kTeamWarps* kWarp)
    warp_per_part(const __grid_constant__ Functor functor, Items items, Index parts, Index scratch, double* spill) {
  const Index warps = blockDim.x / kWarp;
  double* const mine = block_scratch(spill, scratch * warps) + warp_index() * scratch;
  for (Index task = blockIdx.x * warps + warp_index(); task < items.count * parts; task += gridDim.x * warps) {
    const Index i = parts == 1 ? task : task / parts;
    functor(WarpTeam{}, items[i], task - i * parts, mine);
    __syncwarp();
  }
}

/// Launches a kernel that strides over its work and takes `spill` last. Each block needs `wanted.shared_doubles` of
/// scratch; where shared memory is too small, fewer blocks run, each with a share of at most `budget` bytes.
template <class Kernel, class... Arguments>
void launch_with_scratch(Stream& stream, Kernel kernel, Geometry wanted, Index budget, const Arguments&... arguments) {
  const Index bytes = wanted.shared_doubles * Index{sizeof(double)};
  if (bytes <= stream.device().shared_bytes()) {
    wanted.blocks = lesser(wanted.blocks, kMostBlocks);
    return launch(stream, kernel, wanted, arguments..., nullptr);
  }
  const Index resident = stream.device().processors() * (512 / wanted.threads);
  const Index blocks = greater(Index{1}, lesser(lesser(wanted.blocks, resident), budget / bytes));
  const Buffer<double> spill(stream, blocks * wanted.shared_doubles);
  launch(stream, kernel, {blocks, wanted.threads}, arguments..., spill.get());
}

/// A block to an item, for a functor whose loops have `width` steps.
template <class Functor>
void run_on_blocks(Stream& stream, const Functor& functor, Items items, Index width, Index scratch, Index budget) {
  const Index threads = lesser(Index{kMostTeamThreads}, round_up(greater(width, Index{1}), kWarp));
  launch_with_scratch(stream, block_per_item<Functor>, {items.count, threads, scratch}, budget, functor, items,
                      scratch);
}

template <class Functor>
void run(Stream& stream, const Functor& functor, Items items, Index budget) {
  const Index scratch = functor.scratch();
  const Index shared_doubles = stream.device().shared_bytes() / Index{sizeof(double)};
  if constexpr (Functor::kShape == Shape::kRows) {
    const Index parts = functor.parts();
    const Index warps = 4 * kTeamWarps * scratch <= shared_doubles ? kTeamWarps : 1;
    launch_with_scratch(stream, warp_per_part<Functor>,
                        {ceil_div(items.count * parts, warps), warps * kWarp, warps * scratch}, budget, functor, items,
                        parts, scratch);
  } else if constexpr (std::is_base_of_v<Elementwise, Functor>) {
    launch(stream, element_per_thread<Functor>, elementwise(stream, items.count), functor, items);
  } else {
    // A thread to an item wastes no lane, but pays only if there are enough items, and room for several warps of them.
    const Index width = functor.width();
    const bool plentiful = width <= 2 || items.count >= width * 4 * stream.device().processors();
    if (plentiful && 2 * kWarp * scratch <= shared_doubles) {
      launch(stream, thread_per_item<Functor>,
             {lesser(ceil_div(items.count, kWarp), kMostBlocks), kWarp, kWarp * scratch}, functor, items);
    } else {
      run_on_blocks(stream, functor, items, width, scratch, budget);
    }
  }
}

}  // namespace manyfit::kernels::gpu
