#include <cuda_pipeline_primitives.h>

#include <utility>

#include "kernels/cuda/cross_product.cuh"
#include "kernels/cuda/teams.cuh"

// Problems so small that the solve is most of the work: a lane to a problem, with its matrix in registers. Rows reach
// their lane through shared memory, which keeps the loads coalesced. A tensor core's sum is a chain of fused
// multiply-adds in row order, as these are, so a problem has the same bits here as in the other kernels.
namespace manyfit::kernels::gpu {
namespace {

constexpr int kFewestSlots = 3;
/// Rows of each problem that are staged at a time.
constexpr int kRows = 8;
/// The distances between one problem's staged rows and columns, padded to spread a copy's stores over the banks.
constexpr int kPitch = kWarp + 16 / kRows;
constexpr int kColumnDoubles = kRows * kPitch + 4;

/// Starts to copy rows [done, done + kRows) of each lane's problem: the stored columns, then any weights. kRows lanes
/// share a problem, and read neighbouring values whether its rows or its columns are contiguous.
template <int kPredictors>
__device__ __forceinline__ void stage_rows(const Span& mine, const double* const (&x)[kPredictors], bool by_row,
                                           int done) {
  const int member = lane_index() % kRows;
#pragma unroll 1
  for (int owner = lane_index() / kRows; owner < kWarp; owner += kWarp / kRows) {
    const Span span = span_of_lane(mine, owner);
    const auto copy = [&](int row, int j, const double* column, Index stride) {
      if (done + row >= static_cast<int>(span.count)) return;
      __pipeline_memcpy_async(shared_memory() + j * kColumnDoubles + row * kPitch + owner,
                              column + (done + row) * stride, sizeof(double));
    };
    if (by_row) {
#pragma unroll
      for (int i = 0; i < kPredictors; ++i) {
        const int j = (i * kRows + member) % kPredictors;
        copy((i * kRows + member) / kPredictors, j, x[0] + span.x_start + j, span.x_stride);
      }
    } else {
#pragma unroll
      for (int j = 0; j < kPredictors; ++j) copy(member, j, x[j] + span.x_start, span.x_stride);
    }
    copy(member, kPredictors, span.y, span.y_stride);
    if (span.weights != nullptr) copy(member, kPredictors + 1, span.weights, 1);
  }
  __pipeline_commit();
}

template <int kSlots>
__global__ void __launch_bounds__(kWarp, kSlots <= 6 ? 16 : (kSlots <= 8 ? 12 : 8))
    fit_tiny(const __grid_constant__ GatedSolve solve, Items problems) {
  constexpr int kColumns = kSlots - 1;
  const Index item = Index{blockIdx.x} * kWarp + lane_index();
  const bool present = item < problems.count;
  const Index problem = problems[present ? item : 0];
  Span mine(solve.rows, problem, 0, present ? solve.rows.longest : 0);
  mine.predictors = kColumns - 1;
  const double* x[kColumns - 1];
#pragma unroll
  for (int j = 0; j < kColumns - 1; ++j) x[j] = mine.x[j];

  double a[GatedSolve::scratch(kSlots)] = {};
  double* const shift = a + kSlots * kSlots + 1;
  stage_rows(mine, x, solve.rows.x_by_row, 0);
  if (mine.count > 0) {
#pragma unroll
    for (int j = 0; j < kColumns; ++j) shift[j] = shift_of(mine, j);
  }
  for (int done = kRows;; done += kRows) {
    __pipeline_wait_prior(0);
    __syncwarp();
    const int rows = lesser(kRows, static_cast<int>(mine.count) - (done - kRows));
#pragma unroll 1
    for (int row = 0; row < rows; ++row) {
      const double* const staged = shared_memory() + row * kPitch + lane_index();
      const double weight = mine.weights != nullptr ? staged[kColumns * kColumnDoubles] : 1.0;
      double shifted[kColumns];
#pragma unroll
      for (int j = 0; j < kColumns; ++j) shifted[j] = staged[j * kColumnDoubles] - shift[j];
      a[0] += weight;
#pragma unroll
      for (int j = 1; j < kSlots; ++j) {
        const double weighted = shifted[j - 1] * weight;
        a[j] += weighted;
#pragma unroll
        for (int k = j; k < kSlots; ++k) a[j * kSlots + k] = fma(weighted, shifted[k - 1], a[j * kSlots + k]);
      }
    }
    __syncwarp();
    if (!__any_sync(kAllLanes, done < mine.count)) break;
    stage_rows(mine, x, solve.rows.x_by_row, done);
  }
  if (present) solve(UnrolledTeam{}, OneLane{problem}, &a[0], kSlots);
}

template <int... kExtraSlots>
auto kernel_for(Index slots, std::integer_sequence<int, kExtraSlots...> /*unused*/) {
  constexpr decltype(&fit_tiny<kFewestSlots>) kKernels[] = {fit_tiny<kFewestSlots + kExtraSlots>...};
  return kKernels[slots - kFewestSlots];
}

}  // namespace

bool fit_tiny_problems(Stream& stream, const GatedSolve& solve, Items problems) {
  constexpr int kMostSlots = 11;
  const Rows& rows = solve.rows;
  // A lane takes longer over a problem than a warp would, so there must be problems to spare.
  const bool suits = rows.slots() >= kFewestSlots && rows.slots() <= kMostSlots && rows.longest <= 128 &&
                     problems.count >= 4 * rows.longest;
  if (!suits) return false;
  const Index columns = rows.predictors + (rows.weights != nullptr ? 2 : 1);
  launch(stream, kernel_for(rows.slots(), std::make_integer_sequence<int, kMostSlots - kFewestSlots + 1>{}),
         {ceil_div(problems.count, kWarp), kWarp, columns * kColumnDoubles}, solve, problems);
  return true;
}

}  // namespace manyfit::kernels::gpu
