#include <bit>

#include "kernels/cuda/cross_product.cuh"
#include "kernels/cuda/teams.cuh"

// Narrow problems from rows to results in one kernel. A warp forms the cross-products of a few problems in turn, leaves
// them in shared memory, and then divides its lanes among them for the solves.
namespace manyfit::kernels::gpu {
namespace {

constexpr int kWarps = 2;
/// Problems this short end before their loads can overlap, so later ones are fetched ahead.
constexpr Index kShortRows = 64;
constexpr int kFetchedAhead = 4;

__device__ __forceinline__ void prefetch(const double* values, Index length) {
  constexpr int kLine = 128 / sizeof(double);
#pragma unroll 1
  for (int at = 0; at < static_cast<int>(length); at += kLine)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(values + at));
}

__device__ __forceinline__ void prefetch(const Rows& rows, const Span& span) {
  if (span.count == 0 || span.count > kShortRows) return;
  if (rows.x_by_row && span.x_stride == span.predictors) {
    prefetch(span.column(0), span.count * span.x_stride);
  } else if (span.x_stride == 1) {
#pragma unroll 1
    for (Index j = 0; j < span.predictors; ++j) prefetch(span.column(j), span.count);
  }
  if (span.y_stride == 1) prefetch(span.y, span.count);
  if (span.weights != nullptr) prefetch(span.weights, span.count);
}

template <class T>
__device__ __forceinline__ const T* pointer_from(const T* pointer, int lane) {
  return reinterpret_cast<const T*>(__shfl_sync(kAllLanes, reinterpret_cast<std::uintptr_t>(pointer), lane));
}

/// The problems of this warp: `share` of them, or fewer at the end.
struct Share {
  Index first;
  int count;

  __device__ Share(Items problems, int share)
      : first((Index{blockIdx.x} * kWarps + warp_index()) * share),
        count(static_cast<int>(lesser(Index{share}, problems.count - first))) {}
};

/// Calls store(i, j, k, value), as sum_products does, for the i-th problem of the share.
template <int kTiles, class Store>
__device__ __forceinline__ void sum_share(const Rows& rows, Items problems, Share share, Store store) {
  // Lane i looks up problem i, so that the look-ups overlap.
  const int lane = lane_index();
  const Span mine(rows, problems[share.first + lesser(lane, share.count - 1)], 0, rows.longest);
#pragma unroll 1
  for (int i = 0; i < share.count; ++i) {
    const int ahead = lane - i;
    if (i % kFetchedAhead == 0 && lane < share.count && ahead >= (i == 0 ? 1 : kFetchedAhead) &&
        ahead < 2 * kFetchedAhead) {
      prefetch(rows, mine);
    }
    Span span = mine;
    span.x_start = __shfl_sync(kAllLanes, mine.x_start, i);
    span.y = pointer_from(mine.y, i);
    span.count = __shfl_sync(kAllLanes, static_cast<int>(mine.count), i);
    if (rows.weights != nullptr) span.weights = pointer_from(mine.weights, i);
    sum_products<kTiles, true>(span, span, 0, 0, [&](int j, int k, double value) { store(i, j, k, value); });
  }
  __syncwarp();
}

/// Odd, so that lanes at the same place in neighbouring problems use different banks.
MF_FN constexpr int team_stride(Index q) { return static_cast<int>(GatedSolve::scratch(q)) | 1; }

/// `share` is a power of two.
template <int kTiles>
__global__ void __launch_bounds__(kWarps* kWarp, 8)
    solve_in_teams(const __grid_constant__ GatedSolve solve, Items problems, int share_size) {
  const Share share(problems, share_size);
  if (share.count <= 0) return;
  const auto q = static_cast<int>(solve.rows.slots());
  double* const scratch = shared_memory() + warp_index() * share_size * team_stride(q);
  sum_share<kTiles>(solve.rows, problems, share,
                    [&](int i, int j, int k, double value) { scratch[i * team_stride(q) + j * q + k] = value; });
  const SubwarpTeam team{{kWarp / share_size}};
  const int i = lane_index() / team.size();
  if (i < share.count) solve(team, OneLane{problems[share.first + i]}, scratch + i * team_stride(q), q);
}

/// The upper triangle by columns, then the shifts.
MF_FN constexpr int packed(int q, int j, int k) { return j == q ? q * (q + 1) / 2 + k : k * (k + 1) / 2 + j; }
MF_FN constexpr int packed_stride(int q) { return packed(q, q, q) | 1; }

/// A lane to a problem, with its matrix in registers: for problems so small that the solve is most of the work.
template <int kSlots>
__global__ void __launch_bounds__(kWarps* kWarp, 8)
    solve_in_registers(const __grid_constant__ GatedSolve solve, Items problems) {
  const Share share(problems, kWarp);
  if (share.count <= 0) return;
  double* const sums = shared_memory() + warp_index() * kWarp * packed_stride(kSlots);
  sum_share<1>(solve.rows, problems, share, [&](int i, int j, int k, double value) {
    sums[i * packed_stride(kSlots) + packed(kSlots, j, k)] = value;
  });
  if (lane_index() >= share.count) return;
  double scratch[GatedSolve::scratch(kSlots)];
#pragma unroll
  for (int j = 0; j <= kSlots; ++j) {
#pragma unroll
    for (int k = j == kSlots ? 1 : j; k < kSlots; ++k) {
      scratch[j * kSlots + k] = sums[lane_index() * packed_stride(kSlots) + packed(kSlots, j, k)];
    }
  }
  solve(UnrolledTeam{}, OneLane{problems[share.first + lane_index()]}, &scratch[0], kSlots);
}

}  // namespace

void fuse_cross_products(Stream& stream, const GatedSolve& solve, Items problems) {
  const auto q = static_cast<int>(solve.rows.slots());
  const auto geometry = [&](int share, int stride) {
    return Geometry{ceil_div(problems.count, kWarps * share), kWarps * kWarp, kWarps * share * stride};
  };
  // Larger shares waste fewer lanes in the solves; smaller ones keep every multiprocessor busy to the end.
  const Index by_count = problems.count / (Index{32} * stream.device().processors());
  const Index by_rows = 2048 / greater(solve.rows.longest, Index{1});
  const Index wanted = greater(Index{1}, lesser(by_count, by_rows));

  constexpr int kFewestSlots = 3;
  constexpr decltype(&solve_in_registers<3>) kInRegisters[] = {solve_in_registers<3>, solve_in_registers<4>,
                                                               solve_in_registers<5>, solve_in_registers<6>,
                                                               solve_in_registers<7>};
  const bool tiny = solve.rows.longest <= 2 * kShortRows && problems.count >= kWarp;
  if (tiny && q >= kFewestSlots && q < kFewestSlots + std::ssize(kInRegisters)) {
    return launch(stream, kInRegisters[q - kFewestSlots], geometry(kWarp, packed_stride(q)), solve, problems);
  }

  // Leaves shared memory for 16 warps.
  const Index room = stream.device().shared_bytes() / (16 * team_stride(q) * Index{sizeof(double)});
  const auto share = static_cast<int>(
      std::bit_floor(static_cast<std::uint64_t>(greater(Index{1}, lesser(lesser(wanted, room), Index{kWarp})))));
  constexpr decltype(&solve_in_teams<1>) kInTeams[] = {solve_in_teams<1>, solve_in_teams<2>, solve_in_teams<3>};
  static_assert(std::ssize(kInTeams) * kTile == kWidestFused);
  launch(stream, kInTeams[solve.rows.predictors / kTile], geometry(share, team_stride(q)), solve, problems, share);
}

}  // namespace manyfit::kernels::gpu
