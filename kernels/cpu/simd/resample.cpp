#include <algorithm>

#include "kernels/common/replicate_solve.hpp"
#include "kernels/cpu/simd/entry.hpp"
#include "kernels/cpu/simd/teams.hpp"
#include "kernels/cpu/simd/vector_words.hpp"

// The replicates' cross-products as a matrix product, a leaf at a time: the rows' pairwise products times their counts.
// Replicates lie in the lanes, from the draws to the solve.
namespace manyfit::kernels {
namespace {

/// A block of kPairs x kVectors sums fills the registers.
constexpr Index kVectors = 3;
constexpr Index kPairs = kLanes == 8 ? 8 : 4;
constexpr Index kGroup = kVectors * kLanes;
/// The replicates of one task, whose counts for a leaf should stay in the second-level cache.
constexpr Index kMostGroups = 192 / kGroup;
constexpr Index kPanelStride = kLeafRows + 8;

/// sums[pair][vector] += the sum over rows of panel[pair][row] * counts[row][vector].
template <Index kHeight>
__attribute__((noinline)) void multiply(const double* panel, const Pack* counts, Index rows, Pack* sums) {
  Pack totals[kHeight * kVectors];
  unrolled<kHeight * kVectors>([&](Index i) MF_INLINE { totals[i] = sums[i]; });
  for (Index row = 0; row < rows; ++row) {
    unrolled<kHeight>([&](Index pair) MF_INLINE {
      const Pack product = panel[pair * kPanelStride + row];
      unrolled<kVectors>([&](Index v) MF_INLINE {
        totals[pair * kVectors + v] = fma(product, counts[row * kVectors + v], totals[pair * kVectors + v]);
      });
    });
  }
  unrolled<kHeight * kVectors>([&](Index i) MF_INLINE { sums[i] = totals[i]; });
}

/// Some groups of one sample's replicates.
class Task {
 public:
  Task(Crew& crew, int thread, const ReplicateSolve& solve, Index sample, Index first, Index count)
      : solve_(solve),
        sample_(sample),
        first_(first),
        count_(count),
        groups_(ceil_div(count, kGroup)),
        rows_(solve.rows.size(sample)),
        d_(solve.dimension()),
        pairs_(d_ * (d_ + 1) / 2) {
    const Index sums = groups_ * pairs_ * kVectors;
    const Index counts = std::max(groups_ * kLeafRows * kVectors, ReplicateSolve::scratch(d_));
    const Index leaf_draws = ceil_div(ceil_div(rows_, kLeafRows) * count, 4);
    sums_ = reinterpret_cast<Pack*>(crew.scratch(thread, (sums + counts) * kLanes + leaf_draws));
    counts_ = sums_ + sums;
    leaf_draws_ = reinterpret_cast<std::uint16_t*>(counts_ + counts);
    std::fill_n(sums_, sums, Pack(0.0));
  }

  void run() {
    for (Index i = 0; i < count_; ++i) {
      for_each_leaf<VectorWords>(stream(i), rows_, [&](Index leaf, Index draws) {
        leaf_draws_[leaf * count_ + i] = static_cast<std::uint16_t>(draws);
      });
    }
    for (Index leaf = 0; leaf * kLeafRows < rows_; ++leaf) {
      const Index rows = lesser(kLeafRows, rows_ - leaf * kLeafRows);
      for (Index group = 0; group < groups_; ++group) draw(leaf, rows, group);
      add_leaf(leaf, rows);
    }
    for (Index i = 0; i < count_; i += kLanes) finish(i);
  }

 private:
  [[nodiscard]] StreamName stream(Index i) const {
    return {solve_.keys[sample_], static_cast<std::uint32_t>(first_ + i)};
  }

  void draw(Index leaf, Index rows, Index group) const {
    alignas(64) std::uint8_t bytes[kLeafRows * kGroup];
    std::fill_n(bytes, rows * kGroup, 0);
    for (Index i = group * kGroup; i < lesser(count_, (group + 1) * kGroup); ++i) {
      std::uint8_t* column = bytes + i % kGroup;
      draw_leaf<VectorWords>(stream(i), leaf, static_cast<std::uint32_t>(rows), leaf_draws_[leaf * count_ + i],
                             [column](std::uint32_t row, std::uint32_t hits)
                                 MF_INLINE { column[row * kGroup] += hits; });
    }
    Pack* counts = counts_ + group * rows * kVectors;
    for (Index i = 0; i < rows * kVectors; ++i) counts[i] = Pack::from_bytes(bytes + i * kLanes);
  }

  void add_leaf(Index leaf, Index rows) const {
    alignas(64) double panel[kPairs * kPanelStride];
    const double* basis = solve_.column(sample_, 0) + leaf * kLeafRows;
    Index j = 0;
    Index k = 0;
    for (Index first = 0; first < pairs_; first += kPairs) {
      const Index height = lesser(kPairs, pairs_ - first);
      for (Index pair = 0; pair < height; ++pair) {
        const double* left = basis + j * solve_.basis_stride;
        const double* right = basis + k * solve_.basis_stride;
        VectorTeam{}.across(
            0, rows, [&](auto at) MF_INLINE { at.store(panel + pair * kPanelStride, at.load(left) * at.load(right)); });
        if (++k == d_) k = ++j;
      }
      with_constant<kPairs>(height, [&](auto constant) {
        for (Index group = 0; group < groups_; ++group) {
          multiply<constant>(panel, counts_ + group * rows * kVectors, rows,
                             sums_ + (group * pairs_ + first) * kVectors);
        }
      });
    }
  }

  /// Solves the replicates from `i` on that share a vector. The counts are spent, so their place is the scratch.
  void finish(Index i) const {
    const Pack* sum = sums_ + i / kGroup * pairs_ * kVectors + i % kGroup / kLanes;
    for (Index j = 0; j < d_; ++j) {
      for (Index k = j; k < d_; ++k, sum += kVectors) counts_[j * d_ + k] = *sum;
    }
    solve_(SerialTeam{}, sample_, VectorLanes{{}, first_ + i, lesser(kLanes, count_ - i)}, counts_, d_);
  }

  const ReplicateSolve solve_;
  Index sample_;
  Index first_;
  Index count_;
  Index groups_;
  Index rows_;
  Index d_;
  Index pairs_;
  Pack* sums_;
  Pack* counts_;
  std::uint16_t* leaf_draws_;
};

}  // namespace

void resample_simd(Crew& crew, const ReplicateSolve& solve) {
  const Index groups = ceil_div(solve.count, kGroup);
  const Index shares = lesser(groups, round_up(ceil_div(groups, kMostGroups), crew.size()));
  crew.pool().run(solve.samples.count * shares, [&](Index task, int thread) {
    const Index begin = task % shares * groups / shares * kGroup;
    const Index end = lesser(solve.count, (task % shares + 1) * groups / shares * kGroup);
    Task(crew, thread, solve, solve.samples[task / shares], solve.first + begin, end - begin).run();
  });
}

}  // namespace manyfit::kernels
