#include "kernels/cuda/by_length.hpp"
#include "kernels/cuda/cross_product.cuh"
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/run_functor.cuh"

// Cross-products too wide or too long for one warp: each warp sums one block of columns over one segment of rows, and
// the sums meet in global memory.
namespace manyfit::kernels::gpu {
namespace {

constexpr int kWarps = 4;
/// Segments are added in runs of this many, and then the runs, both in order.
constexpr Index kRun = 64;

/// For each item and segment, the first q * q + q values of GatedSolve's scratch.
struct Partials {
  Slice problems;
  Index parts;
  Index slots;
  double* values;

  [[nodiscard]] MF_FN Index size() const { return slots * slots + slots; }
  [[nodiscard]] MF_FN double* of(Index item, Index part) const { return values + (item * parts + part) * size(); }
  [[nodiscard]] MF_FN bool is_upper(Index entry) const {
    const auto position = static_cast<unsigned>(entry);
    return position / static_cast<unsigned>(slots) <= position % static_cast<unsigned>(slots);
  }
};

/// Neighbouring warps take the blocks of one segment, so that they find each other's rows in the cache.
template <int kTiles>
__global__ void __launch_bounds__(kWarps* kWarp, kTiles <= 2 ? 4 : 3)
    sum_blocks(const __grid_constant__ Rows rows, Partials partials, int panels) {
  const int blocks = panels * (panels + 1) / 2;
  const Index task = Index{blockIdx.x} * kWarps + warp_index();
  const Index item = task / blocks / partials.parts;
  if (item >= partials.problems.count) return;
  const Index part = task / blocks % partials.parts;
  const Index problem = partials.problems[item];
  const Span span = segment(rows, problem, part);
  if (span.count == 0 && part > 0) return;

  const auto [left, right] = Pair(static_cast<int>(task % blocks));
  const Span whole(rows, problem, 0, rows.longest);
  double* const out = partials.of(item, part);
  const auto store = [&](int j, int k, double value) { out[j * partials.slots + k] = value; };
  constexpr int kPanel = kTiles * kTile;
  if (left == right) {
    sum_products<kTiles, true>(whole, span, left * kPanel, left * kPanel, store);
  } else if constexpr (kPanel > kWidestNarrow) {
    sum_products<kTiles, false>(whole, span, left * kPanel, right * kPanel, store);
  }
}

/// Leaves the sum of each run of segments in its first.
__global__ void add_runs(Rows rows, Partials partials) {
  const Index square = partials.slots * partials.slots;
  const Index runs = ceil_div(partials.parts, kRun);
  for_grid(partials.problems.count * runs * square, [&](Index i) {
    const Index entry = i % square;
    const Index first = i / square % runs * kRun;
    const Index item = i / square / runs;
    const Index end = lesser(first + kRun, rows.parts(partials.problems[item]));
    if (!partials.is_upper(entry) || first >= end) return;
    double total = 0;
#pragma unroll 8
    for (Index part = first; part < end; ++part) total += partials.of(item, part)[entry];
    partials.of(item, first)[entry] = total;
  });
}

struct SolvePartials {
  GatedSolve solve;
  Partials partials;

  template <class Team>
  __device__ void operator()(const Team& team, Index item, double* a) const {
    const Index q = partials.slots;
    const Index problem = partials.problems[item];
    const Index parts = solve.rows.parts(problem);
    team.each(0, q * q, [&](Index entry) {
      if (!partials.is_upper(entry)) return;
      double total = partials.of(item, 0)[entry];
      for (Index part = kRun; part < parts; part += kRun) total += partials.of(item, part)[entry];
      a[entry] = total;
    });
    team.each(q * q + 1, partials.size(), [&](Index entry) { a[entry] = partials.of(item, 0)[entry]; });
    solve(team, OneLane{problem}, a, q);
  }
};

void solve_by_blocks(Stream& stream, const GatedSolve& solve, Items problems, Index parts, Index budget) {
  if (problems.count == 0) return;
  const Index q = solve.rows.slots();
  const Index columns = q - 1;
  const int tiles = columns <= kTile ? 1 : (columns <= 2 * kTile ? 2 : 4);
  const auto kernel = tiles == 1 ? sum_blocks<1> : (tiles == 2 ? sum_blocks<2> : sum_blocks<4>);
  const Index panels = ceil_div(columns, tiles * kTile);
  const Index each = parts * (q * q + q);
  const Index at_once = greater(Index{1}, lesser(problems.count, budget / (each * Index{sizeof(double)})));
  const Buffer<double> values(stream, at_once * each);
  for (Index first = 0; first < problems.count; first += at_once) {
    const Partials partials{Slice(problems, first, at_once), parts, q, values.get()};
    const Index count = partials.problems.count;
    launch(stream, kernel, {ceil_div(count * parts * (panels * (panels + 1) / 2), kWarps), kWarps * kWarp}, solve.rows,
           partials, static_cast<int>(panels));
    if (parts > 1)
      launch(stream, add_runs, elementwise(stream, count * ceil_div(parts, kRun) * q * q), solve.rows, partials);
    run_on_blocks(stream, SolvePartials{solve, partials}, {count}, q, GatedSolve::scratch(q), budget);
  }
}

}  // namespace

void cross_multiply(Stream& stream, const GatedSolve& solve, Items problems, Index budget) {
  const ByLength lengths(stream, solve.rows, problems, solve.rows.segment_rows());
  if (solve.rows.predictors >= kWidestNarrow) {
    solve_by_blocks(stream, solve, lengths.short_ones(), 1, budget);
  } else if (!fit_tiny_problems(stream, solve, lengths.short_ones())) {
    fit_narrow_problems(stream, solve, lengths.short_ones());
  }
  solve_by_blocks(stream, solve, lengths.long_ones(), solve.rows.parts(), budget);
}

}  // namespace manyfit::kernels::gpu
