#include <cuda_pipeline_primitives.h>

#include <bit>

#include "kernels/common/replicate_solve.hpp"
#include "kernels/cuda/by_length.hpp"
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/run_functor.cuh"
#include "kernels/cuda/tensor_core.cuh"

// Replicates' cross-products as one matrix product on the tensor cores: counts (replicates x rows) times the basis's
// pairwise products (rows x pairs). Neither factor reaches global memory. A lane draws one replicate's counts for one
// leaf of rows into shared memory, and the pairwise products are formed in registers.
namespace manyfit::kernels::gpu {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarp;
/// A count is a byte, so a word holds those of four rows, and a quad covers 16 rows in a step.
constexpr int kCountsPerWord = 4;
constexpr int kStepRows = kCountsPerWord * kQuad;
constexpr int kCountWords = kLeafRows / kCountsPerWord * kWarp;
constexpr Index kCountDoubles = kWarps * kCountWords * sizeof(std::uint32_t) / sizeof(double);
/// Puts neighbouring columns of the basis in different banks.
constexpr int kPadding = 2;

// A sample is cut into parts by its own length alone, so that its bits do not depend on the batch.
constexpr Index kShortestPart = 16 * kLeafRows;
constexpr Index kMostParts = 64;
MF_FN Index part_rows(Index rows) { return greater(kShortestPart, round_up(ceil_div(rows, kMostParts), kLeafRows)); }

/// Some replicates of some samples, and the scratch for them.
struct Pass {
  Slice samples;
  Index first;
  Index replicates;
  /// No sample has more.
  Index leaves;
  Index parts;
  int pairs;
  std::uint32_t* leaf_draws;
  double* sums;

  [[nodiscard]] __device__ std::uint32_t& draws(Index item, Index leaf, Index replicate) const {
    return leaf_draws[(item * leaves + leaf) * replicates + replicate];
  }
  [[nodiscard]] __device__ double& sum(Index item, Index part, int pair, Index replicate) const {
    return sums[((item * parts + part) * pairs + pair) * replicates + replicate];
  }
  [[nodiscard]] __device__ StreamName stream(const ReplicateSolve& solve, Index item, Index replicate) const {
    return {.key = solve.keys[samples[item]], .replicate = static_cast<std::uint32_t>(first + replicate)};
  }
};

/// One level of for_each_leaf's tree: every node whose left child has `width` leaves. A node's draws are kept at its
/// first leaf.
__global__ void split_level(const __grid_constant__ ReplicateSolve solve, Pass pass, Index width) {
  const Index nodes = ceil_div(pass.leaves, 2 * width);
  for_grid(pass.samples.count * nodes * pass.replicates, [&](Index i) {
    const Index replicate = i % pass.replicates;
    const Index leaf = i / pass.replicates % nodes * 2 * width;
    const Index item = i / pass.replicates / nodes;
    const Index rows = solve.rows.size(pass.samples[item]);
    if ((leaf + width) * kLeafRows >= rows) return;
    const Index below = lesser(2 * width * kLeafRows, rows - leaf * kLeafRows);
    const Index draws = below == rows ? rows : pass.draws(item, leaf, replicate);
    const Index left =
        split_draws<ScalarWords>(pass.stream(solve, item, replicate), leaf + width, draws, width * kLeafRows, below);
    pass.draws(item, leaf, replicate) = static_cast<std::uint32_t>(left);
    pass.draws(item, leaf + width, replicate) = static_cast<std::uint32_t>(draws - left);
  });
}

/// Byte `position` of `word`. Cheaper than the conversion instruction.
__device__ __forceinline__ double byte_value(std::uint32_t word, int position) {
  return __hiloint2double(0x43300000, static_cast<int>(__byte_perm(word, 0, 0x4440 + position))) - 0x1p52;
}

/// A warp's sums for 32 replicates and kTiles x 8 pairs. Quad g has replicates 4g to 4g + 3.
template <int kTiles>
class Sums {
 public:
  __device__ Sums(int first_pair, int pairs, int column_stride) : first_pair_(first_pair) {
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
      const Pair pair(lesser(first_pair + tile * kTile + quad_index(), pairs - 1));
      low_[tile] = pair.low * column_stride;
      high_[tile] = pair.high * column_stride;
    }
  }

  /// Adds 16 rows, given their first word of counts and their first value in the basis.
  __device__ __forceinline__ void add(const std::uint32_t* counts, const double* basis) {
    const uint4 words = *reinterpret_cast<const uint4*>(counts + quad_lane() * kWarp + quad_index() * 4);
    basis += quad_lane() * kCountsPerWord;
#pragma unroll
    for (int row = 0; row < kCountsPerWord; row += 2) {
      double count[2][4];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        count[i][0] = byte_value(words.x, row + i);
        count[i][1] = byte_value(words.y, row + i);
        count[i][2] = byte_value(words.z, row + i);
        count[i][3] = byte_value(words.w, row + i);
      }
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile) {
        const double2 low = *reinterpret_cast<const double2*>(basis + low_[tile] + row);
        const double2 high = *reinterpret_cast<const double2*>(basis + high_[tile] + row);
        const double product[2] = {low.x * high.x, low.y * high.y};
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          multiply_add(sums_[tile][0], sums_[tile][1], count[i][0], count[i][1], product[i]);
          multiply_add(sums_[tile][2], sums_[tile][3], count[i][2], count[i][3], product[i]);
        }
      }
    }
  }

  /// Calls store(pair, the replicate's lane, sum).
  template <class Store>
  __device__ __forceinline__ void each(Store store) const {
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        store(first_pair_ + tile * kTile + 2 * quad_lane() + i / 4, 4 * quad_index() + i % 4,
              sums_[tile][i % 4][i / 4]);
      }
    }
  }

 private:
  int first_pair_;
  int low_[kTiles];
  int high_[kTiles];
  double sums_[kTiles][4][2] = {};
};

/// Starts to copy `rows` rows of the basis into shared memory, and pads them with zeros to a whole step.
__device__ __forceinline__ void fetch_basis(const ReplicateSolve& solve, const double* from, int rows, double* to,
                                            int column_stride) {
  const auto padded = static_cast<int>(round_up(rows, kStepRows));
  for (int j = warp_index(); j < solve.dimension(); j += kWarps) {
    for (int row = lane_index(); row < padded; row += kWarp) {
      if (row < rows) {
        __pipeline_memcpy_async(to + j * column_stride + row, from + j * solve.basis_stride + row, sizeof(double));
      } else {
        to[j * column_stride + row] = 0;
      }
    }
  }
  __pipeline_commit();
}

/// A block takes 128 replicates, one group of pairs and one part of one sample, `slab` rows at a time. Each group draws
/// the counts again, which costs a fraction of its products.
template <int kTiles>
__global__ void __launch_bounds__(kThreads, kTiles <= 3 ? 4 : 2)
    sum_replicates(const __grid_constant__ ReplicateSolve solve, const __grid_constant__ Pass pass, int slab) {
  unsigned block = blockIdx.x;
  const auto take = [&](Index choices) {
    const unsigned digit = block % static_cast<unsigned>(choices);
    block /= static_cast<unsigned>(choices);
    return static_cast<int>(digit);
  };
  const Index first_replicate = Index{take(ceil_div(pass.replicates, kThreads))} * kThreads + warp_index() * kWarp;
  const int first_pair = take(ceil_div(pass.pairs, kTiles * kTile)) * kTiles * kTile;
  const int part = take(pass.parts);
  const Index item = block;
  const Index rows = solve.rows.size(pass.samples[item]);
  const Index begin = part * part_rows(rows);
  const Index end = lesser(rows, begin + part_rows(rows));
  if (begin >= end) return;

  const Index replicate = first_replicate + lane_index();
  const StreamName name = pass.stream(solve, item, replicate);
  const double* const source = solve.column(pass.samples[item], 0);
  // Word w of lane i is at [w * 32 + i], so a lane's draws stay in its own bank.
  std::uint32_t* const counts = reinterpret_cast<std::uint32_t*>(shared_memory()) + warp_index() * kCountWords;
  double* const basis = shared_memory() + kCountDoubles;
  Sums<kTiles> sums(first_pair, pass.pairs, slab + kPadding);

  for (Index row = begin; row < end; row += slab) {
    const auto slab_rows = static_cast<int>(lesser(Index{slab}, end - row));
    const auto in_leaf = static_cast<int>(row % kLeafRows);
    fetch_basis(solve, source + row, slab_rows, basis, slab + kPadding);
    if (in_leaf == 0) {
      const auto leaf_rows = static_cast<std::uint32_t>(lesser(kLeafRows, end - row));
      std::uint32_t* const mine = counts + lane_index();
      for (int word = 0; word < round_up(leaf_rows, kStepRows) / kCountsPerWord; ++word) mine[word * kWarp] = 0;
      if (replicate < pass.replicates) {
        const std::uint32_t draws = rows <= kLeafRows ? leaf_rows : pass.draws(item, row / kLeafRows, replicate);
        // An atomic, although no other lane shares the word, because nothing has to wait for it.
        draw_leaf<ScalarWords>(name, row / kLeafRows, leaf_rows, draws, [&](std::uint32_t drawn, std::uint32_t times) {
          atomicAdd(mine + drawn / kCountsPerWord * kWarp, times << (drawn % kCountsPerWord * 8));
        });
      }
    }
    __pipeline_wait_prior(0);
    __syncthreads();
    if (first_replicate < pass.replicates) {
#pragma unroll 1
      for (int done = 0; done < slab_rows; done += kStepRows) {
        sums.add(counts + (in_leaf + done) / kCountsPerWord * kWarp, basis + done);
      }
    }
    __syncthreads();
  }
  sums.each([&](int pair, int lane, double sum) {
    if (pair < pass.pairs && first_replicate + lane < pass.replicates) {
      pass.sum(item, part, pair, first_replicate + lane) = sum;
    }
  });
}

/// An item is one replicate of one sample.
struct SolveSums {
  static constexpr Shape kShape = Shape::kProblem;

  ReplicateSolve solve;
  Pass pass;

  [[nodiscard]] MF_FN Index width() const { return solve.dimension(); }
  [[nodiscard]] MF_FN Index scratch() const { return ReplicateSolve::scratch(width()); }

  template <class Team, class Scratch>
  __device__ void operator()(const Team& team, Index task, Scratch a) const {
    const Index item = task / pass.replicates;
    const Index replicate = task - item * pass.replicates;
    const Index rows = solve.rows.size(pass.samples[item]);
    const Index parts = rows <= kShortestPart ? Index{rows > 0} : ceil_div(rows, part_rows(rows));
    const auto d = static_cast<int>(width());
    team.each(0, pass.pairs, [&](Index index) {
      double total = 0;
      for (Index part = 0; part < parts; ++part) total += pass.sum(item, part, static_cast<int>(index), replicate);
      const Pair pair(static_cast<int>(index));
      a[pair.low * d + pair.high] = total;
    });
    solve(team, pass.samples[item], OneLane{pass.first + replicate}, a, d);
  }
};

void run_pass(Stream& stream, const ReplicateSolve& solve, const Pass& pass, Index budget) {
  for (auto width = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(pass.leaves))) / 2; width > 0;
       width /= 2) {
    const Index nodes = pass.samples.count * ceil_div(pass.leaves, 2 * width) * pass.replicates;
    launch(stream, split_level, {ceil_div(nodes, 2 * kWarp), 2 * kWarp}, solve, pass, width);
  }

  // Nine tiles fill the registers. Fewer are taken where that pads less.
  const Index all_tiles = ceil_div(pass.pairs, kTile);
  const Index wanted = ceil_div(all_tiles, ceil_div(all_tiles, 9));
  const Index tiles = wanted <= 2 ? 2 : round_up(wanted, 3);
  const auto kernel = tiles == 2   ? sum_replicates<2>
                      : tiles == 3 ? sum_replicates<3>
                      : tiles == 6 ? sum_replicates<6>
                                   : sum_replicates<9>;
  const Index d = solve.dimension();
  const int slab = d <= 16 ? 256 : (d <= 32 ? 128 : 64);
  const Index blocks =
      pass.samples.count * pass.parts * ceil_div(all_tiles, tiles) * ceil_div(pass.replicates, kThreads);
  launch(stream, kernel, {blocks, kThreads, kCountDoubles + d * (slab + kPadding)}, solve, pass, slab);
  run(stream, SolveSums{solve, pass}, {pass.samples.count * pass.replicates}, budget);
}

void run_passes(Stream& stream, const ReplicateSolve& solve, Items samples, Index longest, Index budget) {
  if (samples.count == 0 || solve.count == 0) return;
  const Index leaves = greater(Index{1}, ceil_div(longest, kLeafRows));
  const Index parts = lesser(kMostParts, ceil_div(leaves * kLeafRows, kShortestPart));
  const Index pairs = solve.dimension() * (solve.dimension() + 1) / 2;
  const Index room = budget / (leaves * Index{sizeof(std::uint32_t)} + parts * pairs * Index{sizeof(double)});
  const Index replicates = lesser(solve.count, greater(Index{kWarp}, room / kThreads * kThreads));
  const Index at_once = greater(Index{1}, lesser(samples.count, room / replicates));
  const Buffer<std::uint32_t> draws(stream, leaves > 1 ? at_once * leaves * replicates : 0);
  const Buffer<double> sums(stream, at_once * parts * pairs * replicates);
  for (Index first = 0; first < samples.count; first += at_once) {
    for (Index done = 0; done < solve.count; done += replicates) {
      run_pass(stream, solve,
               {Slice(samples, first, at_once), solve.first + done, lesser(replicates, solve.count - done), leaves,
                parts, static_cast<int>(pairs), draws.get(), sums.get()},
               budget);
    }
  }
}

}  // namespace

void resample(Stream& stream, const ReplicateSolve& solve, Index budget) {
  const ByLength lengths(stream, solve.rows, solve.samples, kShortestPart);
  run_passes(stream, solve, lengths.short_ones(), lesser(solve.rows.longest, kShortestPart), budget);
  run_passes(stream, solve, lengths.long_ones(), solve.rows.longest, budget);
}

}  // namespace manyfit::kernels::gpu
