#include <algorithm>
#include <array>

#include "kernels/common/replicate_solve.hpp"
#include "kernels/cpu/simd/entry.hpp"
#include "kernels/cpu/simd/group_streams.hpp"
#include "kernels/cpu/simd/teams.hpp"

// The replicates' cross-products as a matrix product, a leaf at a time: the rows' pairwise products times their counts.
// Replicates lie in the lanes, from the random words to the solve. A partial group of them is drawn whole.
namespace manyfit::kernels {
namespace {

/// A block of kPairs x kGroupVectors sums fills the registers.
constexpr Index kPairs = kLanes == 8 ? 8 : 4;
/// The replicates of one task, whose counts for a leaf should stay in the second-level cache.
constexpr Index kMostGroups = 192 / kGroup;
constexpr Index kPanelStride = kLeafRows + 8;

/// Writes the draws of each leaf, `stride` apart, for the group of replicates that starts with that of `name`.
void split_group(StreamName name, Index rows, std::uint16_t* leaf_draws, Index stride) {
  using GroupDraws = std::array<Index, kGroup>;
  GroupStreams streams;
  const auto split = [&](Index middle, GroupDraws& draws, Index left, Index below) {
    const Index most = std::ranges::max(draws);
    name.node = split_node(middle);
    // An uneven split has a dozen short rounds, which together toss twice as many coins.
    streams.start(name, 2 * left == below ? ceil_div(most, 128) : ceil_div(most, 64) + 7);
    GroupDraws to_left;
    for (std::size_t member = 0; member < kGroup; ++member) {
      GroupStreams::Words words(streams, static_cast<Index>(member));
      to_left[member] = split_draws(words, draws[member], left, below);
      draws[member] -= to_left[member];
    }
    return to_left;
  };
  GroupDraws all;
  all.fill(rows);
  walk_tree(rows, all, split, [&](Index leaf, const GroupDraws& draws) {
    std::ranges::transform(draws, leaf_draws + leaf * stride,
                           [](Index count) { return static_cast<std::uint16_t>(count); });
  });
}

/// Writes counts[row][member] for one leaf in one group. `hits`, of the same shape, is zero before and after.
__attribute__((noinline)) void count_draws(const StreamName name, Index rows, const std::uint16_t* draws,
                                           std::int32_t* hits, Pack* counts) {
  using Whole = std::int32_t __attribute__((vector_size(4 * kLanes), may_alias));
  // Enough bytes for the member with the most draws, and for three standard deviations of bad luck.
  const Index most = *std::max_element(draws, draws + kGroup) * kLeafRows;
  const Index rejected = kLeafRows % rows;
  const auto margin = static_cast<Index>(3 * sqrt(static_cast<double>(most * rejected)));
  GroupStreams streams;
  streams.start(name, ceil_div((most + margin) / (kLeafRows - rejected), 16));
  for (Index member = 0; member < kGroup; ++member) {
    GroupStreams::Words words(streams, member);
    draw_leaf(words, static_cast<std::uint32_t>(rows), draws[member],
              [column = hits + member](std::uint32_t row, std::uint32_t times)
                  MF_INLINE { column[row * kGroup] += static_cast<std::int32_t>(times); });
  }
  for (Index i = 0; i < rows * kGroupVectors; ++i) {
    counts[i] = __builtin_convertvector(reinterpret_cast<Whole*>(hits)[i], Doubles);
    reinterpret_cast<Whole*>(hits)[i] = Whole{};
  }
}

/// sums[pair][vector] += the sum over rows of panel[pair][row] * counts[row][vector].
template <Index kHeight>
__attribute__((noinline)) void multiply(const double* panel, const Pack* counts, Index rows, Pack* sums) {
  Pack totals[kHeight * kGroupVectors];
  unrolled<kHeight * kGroupVectors>([&](Index i) MF_INLINE { totals[i] = sums[i]; });
  for (Index row = 0; row < rows; ++row) {
    unrolled<kHeight>([&](Index pair) MF_INLINE {
      const Pack product = panel[pair * kPanelStride + row];
      unrolled<kGroupVectors>([&](Index v) MF_INLINE {
        Pack& total = totals[pair * kGroupVectors + v];
        total = fma(product, counts[row * kGroupVectors + v], total);
      });
    });
  }
  unrolled<kHeight * kGroupVectors>([&](Index i) MF_INLINE { sums[i] = totals[i]; });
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
    const Index sums = groups_ * pairs_ * kGroupVectors;
    const Index counts = std::max(groups_ * kLeafRows * kGroupVectors, ReplicateSolve::scratch(d_));
    const Index leaf_draws = ceil_div(ceil_div(rows_, kLeafRows) * groups_ * kGroup, 4);
    sums_ = reinterpret_cast<Pack*>(crew.scratch(thread, (sums + counts) * kLanes + leaf_draws));
    counts_ = sums_ + sums;
    leaf_draws_ = reinterpret_cast<std::uint16_t*>(counts_ + counts);
    std::fill_n(sums_, sums, Pack(0.0));
  }

  void run() const {
    for (Index group = 0; group < groups_; ++group) {
      split_group(stream(group, 0), rows_, leaf_draws_ + group * kGroup, groups_ * kGroup);
    }
    alignas(64) std::int32_t hits[kLeafRows * kGroup];
    std::fill_n(hits, lesser(kLeafRows, rows_) * kGroup, 0);
    for (Index leaf = 0; leaf * kLeafRows < rows_; ++leaf) {
      const Index rows = lesser(kLeafRows, rows_ - leaf * kLeafRows);
      for (Index group = 0; group < groups_; ++group) {
        count_draws(stream(group, leaf_node(leaf)), rows, leaf_draws_ + (leaf * groups_ + group) * kGroup, hits,
                    counts_ + group * rows * kGroupVectors);
      }
      add_leaf(leaf, rows);
    }
    for (Index i = 0; i < count_; i += kLanes) finish(i);
  }

 private:
  [[nodiscard]] StreamName stream(Index group, std::uint32_t node) const {
    return {solve_.keys[sample_], static_cast<std::uint32_t>(first_ + group * kGroup), node};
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
          multiply<constant>(panel, counts_ + group * rows * kGroupVectors, rows,
                             sums_ + (group * pairs_ + first) * kGroupVectors);
        }
      });
    }
  }

  /// Solves the replicates from `i` on that share a vector. The counts are spent, so their place is the scratch.
  void finish(Index i) const {
    const Pack* sum = sums_ + i / kGroup * pairs_ * kGroupVectors + i % kGroup / kLanes;
    for (Index j = 0; j < d_; ++j) {
      for (Index k = j; k < d_; ++k, sum += kGroupVectors) counts_[j * d_ + k] = *sum;
    }
    solve_(SerialTeam{}, sample_, VectorLanes{{}, first_ + i, lesser(kLanes, count_ - i)}, counts_, d_);
  }

  ReplicateSolve solve_;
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
