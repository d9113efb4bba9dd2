#pragma once

#include "kernels/common/gated_solve.hpp"
#include "kernels/cuda/tensor_core.cuh"

// A warp's share of a shifted cross-product, on the tensor cores. Quad g reads column g of each tile of 8 columns, and
// its lanes four successive rows. That uses every sector it touches whether rows or columns are contiguous, and the
// value that a lane loads is its entry of both factors, so nothing passes through shared memory.
namespace manyfit::kernels::gpu {

/// This lane's values in kTiles tiles of columns, kSteps x 4 rows at a time.
template <int kTiles, int kSteps>
class Panel {
 public:
  /// Columns past the response are not read, and their sums are never stored.
  __device__ Panel(const Span& span, int first_column)
      : first_(first_column), columns_(static_cast<int>(span.predictors) + 1) {
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
      const Index j = lesser(Index{column(tile)}, span.predictors);
      next_[tile] = span.column(j) + quad_lane() * span.stride(j);
      step_[tile] = kQuad * span.stride(j);
    }
  }

  [[nodiscard]] __device__ int column(int tile) const { return first_ + tile * kTile + quad_index(); }
  [[nodiscard]] __device__ int paired_column(int tile, int i) const {
    return first_ + tile * kTile + 2 * quad_lane() + i;
  }
  [[nodiscard]] __device__ double shift(int tile) const { return shift_[tile]; }
  [[nodiscard]] __device__ double shifted(int step, int tile) const { return values_[step][tile] - shift_[tile]; }

  __device__ void find_shifts(const Span& problem) {
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
      if (column(tile) < columns_) shift_[tile] = shift_of(problem, column(tile));
    }
  }

  /// Moves on to the next rows, of which `left` remain.
  __device__ void load(int left) {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile) {
        values_[step][tile] = step * kQuad + quad_lane() < left && column(tile) < columns_ ? __ldg(next_[tile]) : 0.0;
        next_[tile] += step_[tile];
      }
    }
  }

 private:
  int first_;
  int columns_;
  const double* next_[kTiles];
  Index step_[kTiles];
  double shift_[kTiles] = {};
  double values_[kSteps][kTiles];
};

/// The sum of a quad's values. Row order, which tiny_fits.cu shares, takes time on the tensor cores that wide problems
/// cannot spare.
template <bool kInRowOrder>
class ColumnSum {
 public:
  __device__ void add(double value) {
    if constexpr (kInRowOrder) {
      multiply_add(sum_, value, 1.0);
    } else {
      sum_[0] += value;
    }
  }
  [[nodiscard]] __device__ double total() const { return kInRowOrder ? sum_[0] : quad_sum(sum_[0]); }

 private:
  double sum_[2] = {};
};

/// Sums over `span`, a run of the rows of `problem`, the products of kTiles tiles of stored columns from `left_column`
/// with as many from `right_column`. Calls store(j, k, sum) for slots j <= k, and store(q, j, shift) for slots j >= 1.
/// Slot 0 and the shifts come with the blocks on the diagonal, where the two first columns are the same.
template <int kTiles, bool kDiagonal, class Store>
__device__ __forceinline__ void sum_products(const Span& problem, const Span& span, int left_column, int right_column,
                                             Store store) {
  constexpr int kSteps = kTiles <= 2 ? 8 : (kDiagonal ? 4 : 2);
  Panel<kTiles, kSteps> left(span, left_column);
  Panel<kTiles, kSteps> other(span, right_column);
  const Panel<kTiles, kSteps>& right = kDiagonal ? left : other;
  double weights[kSteps];
  double products[kTiles][kTiles][2] = {};
  ColumnSum<kTiles <= 2> sums[kTiles];
  ColumnSum<kTiles <= 2> total_weight;

  const auto count = static_cast<int>(span.count);
  const auto load = [&](int done) {
    left.load(count - done);
    if constexpr (!kDiagonal) other.load(count - done);
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const int row = done + step * kQuad + quad_lane();
      weights[step] = row < count ? 1.0 : 0.0;
      if (span.weights != nullptr && row < count) weights[step] = __ldg(span.weights + row);
    }
  };
  // The first rows travel together with the values that give the shifts.
  load(0);
  if (count > 0) {
    left.find_shifts(problem);
    if constexpr (!kDiagonal) other.find_shifts(problem);
  }
  for (int done = 0; done < count;) {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if (done + step * kQuad >= count) break;
      if (kDiagonal && span.weights != nullptr) total_weight.add(weights[step]);
#pragma unroll
      for (int i = 0; i < kTiles; ++i) {
        const double weighted = left.shifted(step, i) * weights[step];
        if constexpr (kDiagonal) sums[i].add(weighted);
#pragma unroll
        for (int j = kDiagonal ? i : 0; j < kTiles; ++j) multiply_add(products[i][j], weighted, right.shifted(step, j));
      }
    }
    done += kSteps * kQuad;
    if (done < count) load(done);
  }

  const int columns = static_cast<int>(span.predictors) + 1;
#pragma unroll
  for (int i = 0; i < kTiles; ++i) {
    const int column = left.column(i);
#pragma unroll
    for (int j = kDiagonal ? i : 0; j < kTiles; ++j) {
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int partner = right.paired_column(j, half);
        if (column <= partner && partner < columns) store(column + 1, partner + 1, products[i][j][half]);
      }
    }
    if constexpr (kDiagonal) {
      const double sum = sums[i].total();
      if (column < columns && quad_lane() == 0) {
        store(0, column + 1, sum);
        store(columns + 1, column + 1, left.shift(i));
      }
    }
  }
  if (kDiagonal && left_column == 0) {
    const double sum = span.weights != nullptr ? total_weight.total() : count;
    if (lane_index() == 0) store(0, 0, sum);
  }
}

/// The span that another lane holds, which is of the same batch.
__device__ __forceinline__ Span span_of_lane(Span mine, int lane) {
  const auto pointer = [&](const double* own) {
    return reinterpret_cast<const double*>(__shfl_sync(kAllLanes, reinterpret_cast<std::uintptr_t>(own), lane));
  };
  mine.x_start = __shfl_sync(kAllLanes, mine.x_start, lane);
  mine.y = pointer(mine.y);
  mine.count = __shfl_sync(kAllLanes, static_cast<int>(mine.count), lane);
  if (mine.weights != nullptr) mine.weights = pointer(mine.weights);
  return mine;
}

// Worker::cross_multiply in one kernel, for problems of one segment.

/// Does nothing, and returns false, unless the problems are many and have few rows and columns.
bool fit_tiny_problems(Stream& stream, const GatedSolve& solve, Items problems);

/// For at most kWidestNarrow stored columns, the response included.
void fit_narrow_problems(Stream& stream, const GatedSolve& solve, Items problems);
inline constexpr Index kWidestNarrow = 3 * kTile;

}  // namespace manyfit::kernels::gpu
