#include <algorithm>

#include "kernels/cpu/simd/entry.hpp"
#include "kernels/cpu/simd/products.hpp"

namespace manyfit::kernels {
namespace {

/// Up to this many slots, a solve may hold a problem in each lane. Along the rows of one matrix it gives the same bits.
constexpr Index kWidestInLanes = 64;
/// From this many slots on, threads share one problem's columns when there are too few segments to go round.
constexpr Index kWide = 256;
/// Up to this many rows, a whole problem can be fetched ahead.
constexpr Index kShort = 1024;

MF_FN Span all_rows(const Rows& rows, Index problem) { return {rows, problem, 0, rows.longest}; }

bool is_narrow(const Rows& rows) {
  return rows.weights == nullptr && rows.predictors < kNarrowest && (rows.x_by_row || rows.x_layout.row_stride == 1);
}

/// A batch's segments, numbered problem after problem, with rows.parts() for each.
struct Segments {
  const Rows& rows;
  Items problems;
  Index parts = rows.parts();

  [[nodiscard]] Index count() const { return problems.count * parts; }
  [[nodiscard]] MF_FN Index problem(Index i) const { return problems[parts == 1 ? i : i / parts]; }
  [[nodiscard]] MF_FN Span span(Index i) const { return segment(rows, problem(i), parts == 1 ? 0 : i % parts); }
};

/// Sums segments [first, first + count), at most kLanes, and leaves one in each lane of GatedSolve's scratch `a`.
template <Index kStored>
__attribute__((noinline)) void sum_narrow_segments(const Segments& segments, const NarrowLayout layout, Index first,
                                                   Index count, Pack* a) {
  constexpr Index kSlots = kStored + 1;
  const Rows& rows = segments.rows;
  Pack partial[kSlots * kSlots][kLanes];
  double shifts[kLanes][kStored];
  double sizes[kLanes];
  for (Index lane = 0; lane < kLanes; ++lane) {
    Span span = all_rows(rows, segments.problem(first + lesser(lane, count - 1)));
    span.predictors = kStored - 1;
    if (span.count > 0) {
      unrolled<kStored>([&](Index j) MF_INLINE { shifts[lane][j] = shift_of(span, j); });
    } else {
      std::fill_n(shifts[lane], kStored, 0.0);
    }
    if (segments.parts > 1 && lane < count) span = segments.span(first + lane);
    if (lane >= count) span.count = 0;
    sizes[lane] = static_cast<double>(span.count);
    sum_narrow(span, layout, shifts[lane],
               [&](Index j, Index k, Pack sums) MF_INLINE { partial[j * kSlots + k][lane] = sums; });
  }
  for (Index j = 0; j < kSlots; ++j) {
    for (Index k = greater(j, Index{1}); k < kSlots; ++k) a[j * kSlots + k] = sum_each(partial[j * kSlots + k]);
  }
  a[0] = Pack::load(sizes);
  unrolled<kStored>([&](Index j) MF_INLINE {
    a[kSlots * kSlots + j + 1] = Pack::from([&](Index lane) MF_INLINE { return shifts[lane][j]; });
  });
}

/// Short, narrow problems: nothing but their results reaches memory.
template <Index kStored>
void solve_narrow(const GatedSolve solve, Items problems, Index begin, Index end) {
  Pack a[GatedSolve::scratch(kStored + 1)];
  const NarrowLayout layout(solve.rows);
  for (Index first = begin; first < end; first += kLanes) {
    const Index count = lesser(kLanes, end - first);
    sum_narrow_segments<kStored>({solve.rows, problems, 1}, layout, first, count, a);
    solve(SerialTeam{}, VectorLanes{problems, first, count}, &a[0], kStored + 1);
  }
}

/// The general case: each segment's cross-product and shifts are kept, laid out as GatedSolve's scratch.
class Partials {
 public:
  Partials(Crew& crew, const Rows& rows, Items problems)
      : crew_(crew),
        segments_{rows, problems},
        q_(rows.slots()),
        size_(q_ * q_ + q_),
        data_(crew.shared(segments_.count() * size_)) {}

  void sum_narrow() {
    crew_.split(segments_.count(), kLanes, [&](Index begin, Index end, int /*thread*/) {
      Pack a[GatedSolve::scratch(kNarrowest + 1)] = {};
      for (Index first = begin; first < end; first += kLanes) {
        const Index count = lesser(kLanes, end - first);
        with_constant<kNarrowest>(q_ - 1, [&](auto stored) {
          sum_narrow_segments<stored>(segments_, NarrowLayout(segments_.rows), first, count, a);
        });
        for (Index lane = 0; lane < count; ++lane) {
          for (Index cell = 0; cell < size_; ++cell) of(first + lane)[cell] = a[cell].lanes[lane];
        }
      }
    });
  }

  void sum_tiled() {
    const Index stripes = q_ >= kWide && segments_.count() < 2 * crew_.size() ? crew_.size() : 1;
    if (stripes > 1) std::fill_n(data_, segments_.count() * size_, 0.0);
    crew_.split(segments_.count() * stripes, 1, [&](Index begin, Index end, int thread) {
      double* scratch = crew_.scratch(thread, q_ * Tile::stride(q_) + q_);
      for (Index task = begin; task < end; ++task) sum_segment(task / stripes, task % stripes, stripes, scratch);
    });
  }

  void solve(const GatedSolve& solve) {
    const Items problems = segments_.problems;
    if (q_ <= kWidestInLanes && (q_ <= 2 * kLanes || 2 * problems.count > kLanes)) {
      crew_.split(problems.count, kLanes, [&](Index begin, Index end, int thread) {
        auto* a = reinterpret_cast<Pack*>(crew_.scratch(thread, GatedSolve::scratch(q_) * kLanes));
        for (Index first = begin; first < end; first += kLanes) {
          const Index count = lesser(kLanes, end - first);
          for (Index i = first; i < first + count; ++i) merge(i);
          for_cells([&](Index cell) MF_INLINE {
            a[cell] = Pack::from([&](Index lane) MF_INLINE { return merged(first + lesser(lane, count - 1))[cell]; });
          });
          solve(SerialTeam{}, VectorLanes{problems, first, count}, a, q_);
        }
      });
      return;
    }
    const auto solve_one = [&](const auto& team, Index i, int thread) {
      double* a = crew_.scratch(thread, GatedSolve::scratch(q_));
      merge(i);
      std::copy_n(merged(i), size_, a);
      solve(team, OneLane{problems[i]}, a, q_);
    };
    if (q_ >= kWide && problems.count < crew_.size()) {
      for (Index i = 0; i < problems.count; ++i) solve_one(PoolTeam{{}, &crew_.pool()}, i, 0);
    } else {
      crew_.pool().run(problems.count, [&](Index i, int thread) { solve_one(VectorTeam{}, i, thread); });
    }
  }

 private:
  [[nodiscard]] double* of(Index segment) const { return data_ + segment * size_; }
  [[nodiscard]] double* merged(Index i) const { return of(i * segments_.parts); }

  /// The upper triangle and the shifts.
  template <class Body>
  MF_FN void for_cells(Body body) const {
    for (Index j = 0; j <= q_; ++j) {
      for (Index k = j < q_ ? j : 0; k < q_; ++k) body(j * q_ + k);
    }
  }

  /// Adds a problem's later segments to its first, in order.
  void merge(Index i) const {
    const Index parts = segments_.parts == 1 ? 1 : segments_.rows.parts(segments_.problems[i]);
    for (Index part = 1; part < parts; ++part) {
      const double* next = of(i * segments_.parts + part);
      for (Index cell = 0; cell < q_ * q_; ++cell) merged(i)[cell] += next[cell];
    }
  }

  void sum_segment(Index i, Index stripe, Index stripes, double* scratch) const {
    const Rows& rows = segments_.rows;
    const Index problem = segments_.problem(i);
    const Span whole = segments_.span(i);
    double* sums = of(i);
    if (stripes == 1) std::fill_n(sums, size_, 0.0);
    if (whole.count == 0) return;
    double* shifts = scratch + q_ * Tile::stride(q_);
    const Span all = all_rows(rows, problem);
    for (Index j = 0; j < q_ - 1; ++j) shifts[j] = shift_of(all, j);
    if (stripe == 0) std::copy_n(shifts, q_ - 1, sums + q_ * q_ + 1);

    const Index step = Tile::rows(q_);
    const auto tile_at = [&](Index done) {
      return Span(rows, problem, whole.begin + done, lesser(step, whole.count - done));
    };
    const Index following = lesser(i + 1, segments_.count() - 1);
    Tile tile(scratch, q_);
    for (Index done = 0; done < whole.count; done += step) {
      // A short problem fetches the same tile of the next one, so that its shifts are at hand too.
      const bool is_short = whole.count <= kShort;
      const Span next = is_short                    ? Span(rows, segments_.problem(following), done, step)
                        : done + step < whole.count ? tile_at(done + step)
                                                    : segments_.span(following);
      tile.fill(tile_at(done), next, rows.x_by_row, shifts);
      tile.add_products(sums, stripe, stripes);
    }
  }

  Crew& crew_;
  Segments segments_;
  Index q_;
  Index size_;
  double* data_;
};

}  // namespace

void cross_multiply_simd(Crew& crew, const GatedSolve& solve, Items problems) {
  const Rows& rows = solve.rows;
  if (is_narrow(rows) && rows.parts() == 1) {
    crew.split(problems.count, kLanes, [&](Index begin, Index end, int /*thread*/) {
      with_constant<kNarrowest>(rows.predictors + 1,
                                [&](auto stored) { solve_narrow<stored>(solve, problems, begin, end); });
    });
    return;
  }
  Partials partials(crew, rows, problems);
  if (is_narrow(rows)) {
    partials.sum_narrow();
  } else {
    partials.sum_tiled();
  }
  partials.solve(solve);
}

}  // namespace manyfit::kernels
