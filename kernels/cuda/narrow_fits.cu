#include <bit>

#include "kernels/cuda/cross_product.cuh"
#include "kernels/cuda/teams.cuh"

// Narrow problems from rows to results in one kernel. A warp forms the cross-products of a few problems in turn, leaves
// them in shared memory, and then divides its lanes among them for the solves.
namespace manyfit::kernels::gpu {
namespace {

constexpr int kWarps = 2;

/// Odd, so that lanes at the same place in neighbouring problems use different banks.
MF_FN int scratch_stride(Index q) { return static_cast<int>(GatedSolve::scratch(q)) | 1; }

/// A warp takes `share` problems, which is a power of two.
template <int kTiles>
__global__ void __launch_bounds__(kWarps* kWarp, 8)
    fit_narrow(const __grid_constant__ GatedSolve solve, Items problems, int share) {
  const Index first = (Index{blockIdx.x} * kWarps + warp_index()) * share;
  if (first >= problems.count) return;
  const auto count = static_cast<int>(lesser(Index{share}, problems.count - first));
  const auto q = static_cast<int>(solve.rows.slots());
  double* const scratch = shared_memory() + warp_index() * share * scratch_stride(q);

  // Lane i looks up problem i, so that the look-ups overlap.
  const Span mine(solve.rows, problems[first + lesser(lane_index(), count - 1)], 0, solve.rows.longest);
#pragma unroll 1
  for (int i = 0; i < count; ++i) {
    const Span span = span_of_lane(mine, i);
    double* const sums = scratch + i * scratch_stride(q);
    sum_products<kTiles, true>(span, span, 0, 0, [&](int j, int k, double value) { sums[j * q + k] = value; });
  }
  __syncwarp();
  const SubwarpTeam team{{kWarp / share}};
  const int i = lane_index() / team.size();
  if (i < count) solve(team, OneLane{problems[first + i]}, scratch + i * scratch_stride(q), q);
}

}  // namespace

void fit_narrow_problems(Stream& stream, const GatedSolve& solve, Items problems) {
  // Larger shares waste fewer lanes in the solves. Smaller ones keep every multiprocessor busy to the end, and leave it
  // shared memory for 16 warps.
  const int stride = scratch_stride(solve.rows.slots());
  const Index by_count = problems.count / (Index{32} * stream.device().processors());
  const Index by_rows = 2048 / greater(solve.rows.longest, Index{1});
  const Index by_room = stream.device().shared_bytes() / (16 * stride * Index{sizeof(double)});
  const Index most = greater(Index{1}, lesser(lesser(by_count, by_rows), lesser(by_room, Index{kWarp})));
  const auto share = static_cast<int>(std::bit_floor(static_cast<unsigned>(most)));

  constexpr decltype(&fit_narrow<1>) kKernels[] = {fit_narrow<1>, fit_narrow<2>, fit_narrow<3>};
  static_assert(std::ssize(kKernels) * kTile == kWidestNarrow);
  launch(stream, kKernels[solve.rows.predictors / kTile],
         {ceil_div(problems.count, kWarps * share), kWarps * kWarp, kWarps * share * stride}, solve, problems, share);
}

}  // namespace manyfit::kernels::gpu
