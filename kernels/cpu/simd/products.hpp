#pragma once

#include "kernels/common/gated_solve.hpp"
#include "kernels/cpu/simd/teams.hpp"

// The row loops of the cross-product. Rows lie in the lanes, so that problems may differ in length.
namespace manyfit::kernels {

/// Loads `width` neighbouring columns, at most kLanes, of a row-major matrix. Rows past the end repeat the last.
template <class Cursor>
MF_FN void load_transposed(const double* matrix, Index stride, Index width, const Cursor& at, Pack (&columns)[kLanes]) {
  unrolled<kLanes>([&](Index lane) MF_INLINE {
    columns[lane] = Pack::load(matrix + (at.index + lesser(lane, at.count - 1)) * stride, width);
  });
  transpose(columns);
}

/// Unweighted problems with at most this many stored columns, the response included, are summed in registers.
inline constexpr Index kNarrowest = 6;

/// How many values ahead of a narrow loop to fetch: to the same place in a later problem, or further down the column.
MF_FN Index fetch_distance(const Rows& rows, const Layout& layout) {
  constexpr Index kRowsAhead = 256;
  if (layout.sample_stride == 0 || rows.parts() > 1) return kRowsAhead * layout.row_stride;
  return ceil_div(kRowsAhead, greater(rows.longest, Index{1})) * layout.sample_stride;
}

MF_FN void fetch(const double* values, Index offset) {
  // The address may lie past the array, which is harmless only as an integer.
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(values) + static_cast<std::uintptr_t>(offset) * 8;
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

struct NarrowLayout {
  bool by_row;
  Index x_ahead;
  Index y_ahead;

  explicit NarrowLayout(const Rows& rows)
      : by_row(rows.x_by_row),
        x_ahead(fetch_distance(rows, rows.x_layout)),
        y_ahead(fetch_distance(rows, rows.y_layout)) {}
};

/// Sums one span of kStored stored columns, and calls keep(j, k, lanes) for the slots j <= k other than (0, 0).
template <Index kStored, class Keep>
MF_FN void sum_narrow(const Span& span, const NarrowLayout& layout, const double (&shifts)[kStored], Keep keep) {
  constexpr Index kPredictors = kStored - 1;
  Pack sums[kStored];
  Pack products[kStored][kStored];
  unrolled<kStored>([&](auto j) MF_INLINE {
    sums[j] = 0.0;
    unrolled<kStored - j>([&](Index k) MF_INLINE { products[j][j + k] = 0.0; });
  });
  const auto sweep = [&](auto load_predictors) MF_INLINE {
    VectorTeam{}.across(0, span.count, [&](auto at) MF_INLINE {
      Pack values[kStored];
      load_predictors(at, values);
      values[kPredictors] = at.load(span.y, span.y_stride);
      fetch(span.y, at.index * span.y_stride + layout.y_ahead);
      unrolled<kStored>([&](Index j) MF_INLINE { values[j] = at.clipped(values[j] - shifts[j]); });
      unrolled<kStored>([&](auto j) MF_INLINE {
        sums[j] = sums[j] + values[j];
        unrolled<kStored - j>(
            [&](Index k) MF_INLINE { products[j][j + k] = fma(values[j], values[j + k], products[j][j + k]); });
      });
    });
  };
  if (layout.by_row) {
    sweep([&](auto at, Pack* values) MF_INLINE {
      unrolled<kPredictors>(
          [&](Index j) MF_INLINE { fetch(span.column(0), at.index * span.x_stride + j * kLanes + layout.x_ahead); });
      unrolled<ceil_div(kPredictors, kLanes)>([&](auto group) MF_INLINE {
        constexpr Index kFirst = group * kLanes;
        constexpr Index kWidth = lesser(kLanes, kPredictors - kFirst);
        Pack columns[kLanes];
        load_transposed(span.x[0] + span.x_start + kFirst, span.x_stride, kWidth, at, columns);
        unrolled<kWidth>([&](Index j) MF_INLINE { values[kFirst + j] = columns[j]; });
      });
    });
  } else {
    sweep([&](auto at, Pack* values) MF_INLINE {
      unrolled<kPredictors>([&](Index j) MF_INLINE {
        values[j] = at.load(span.x[j] + span.x_start);
        fetch(span.x[j] + span.x_start, at.index + layout.x_ahead);
      });
    });
  }
  unrolled<kStored>([&](auto j) MF_INLINE {
    keep(0, j + 1, sums[j]);
    unrolled<kStored - j>([&](Index k) MF_INLINE { keep(j + 1, j + k + 1, products[j][j + k]); });
  });
}

/// Any other problem is copied a tile at a time into contiguous, shifted and weighted columns, one for each slot.
class Tile {
 public:
  /// A tile of few slots shares the first-level cache with the rows being fetched.
  static Index rows(Index slots) { return slots <= 16 ? 128 : 512; }
  /// The padding keeps the columns out of one another's cache sets.
  static Index stride(Index slots) { return rows(slots) + 8; }

  Tile(double* scratch, Index slots) : data_(scratch), slots_(slots), stride_(stride(slots)) {}

  /// Copies `span`. This and add_products also fetch `next`, one stream of it in each of their loops, so that memory
  /// and arithmetic overlap.
  void fill(const Span& span, const Span& next, bool by_row, const double* shifts) {
    rows_ = round_up(span.count, kLanes);
    next_ = &next;
    by_row_ = by_row;
    const VectorTeam team;
    team.across(0, span.count, [&](auto at) MF_INLINE {
      at.clipped(span.weights != nullptr ? sqrt(span.weight(at)) : Pack(1.0)).store(data_ + at.index);
    });
    const Index transposed = by_row ? span.predictors : 0;
    const Index blocks = bands() * (bands() + 1) / 2;
    if (by_row) {
      const double* matrix = span.column(0);
      team.across(0, span.count, [&, tile = *this, stride = span.x_stride, ahead = stream(blocks)](auto at) MF_INLINE {
        for (Index k = 0; k < transposed - blocks; ++k) fetch(ahead, at.index * (transposed - blocks) + k * kLanes);
        for (Index first = 0; first < transposed; first += kLanes) {
          Pack columns[kLanes];
          load_transposed(matrix + first, stride, lesser(kLanes, transposed - first), at, columns);
          unrolled<kLanes>([&](Index j) MF_INLINE {
            if (first + j < transposed) tile.put(first + j, at.index, columns[j] - shifts[first + j]);
          });
        }
      });
    }
    // Copying is quick, so it takes two columns to fetch one stream.
    Index j = transposed;
    if (span.x_stride == 1 && span.y_stride == 1) {
      for (; j < span.predictors; j += 2) {
        team.across(0, span.count,
                    [j, tile = *this, ahead = stream(blocks + j / 2), first = span.column(j),
                     second = span.column(j + 1), first_shift = shifts[j], second_shift = shifts[j + 1]](auto at)
                        MF_INLINE {
                          fetch(ahead, at.index);
                          tile.put(j, at.index, at.load(first) - first_shift);
                          tile.put(j + 1, at.index, at.load(second) - second_shift);
                        });
      }
    }
    for (; j <= span.predictors; ++j) {
      team.across(0, span.count,
                  [j, tile = *this, ahead = stream(j), column = span.column(j), stride = span.stride(j),
                   shift = shifts[j]](auto at) MF_INLINE {
                    fetch(ahead, at.index);
                    tile.put(j, at.index, at.load(column, stride) - shift);
                  });
    }
  }

  /// Adds the tile's cross-product to the upper triangle of `sums`, or only every `stripes`-th band of its rows.
  void add_products(double* sums, Index stripe, Index stripes) const {
    // The columns of a panel stay in the second-level cache while the bands pass.
    constexpr Index kPanel = 24 * kBlock;
    Index block = 0;
    for (Index panel = 0; panel < slots_; panel += kPanel) {
      const Index end = lesser(slots_, panel + kPanel);
      for (Index j = stripe * kBlock; j < end; j += stripes * kBlock) {
        for (Index k = greater(j, panel); k < end; k += kBlock, ++block) {
          with_constant<kBlock>(lesser(kBlock, slots_ - k), [&](auto width) {
            if (k == j) return add_block<width, width, true>(sums, j, k, stream(block));
            add_block<kBlock, width, false>(sums, j, k, stream(block));
          });
        }
      }
    }
  }

 private:
  /// The side of a block of sums that fits in registers beside its operands.
  static constexpr Index kBlock = kLanes == 8 ? 4 : 3;

  [[nodiscard]] Index bands() const { return ceil_div(slots_, kBlock); }

  /// Stored column k of the next tile. Row-major predictors are one run of memory, cut here into as many streams.
  [[nodiscard]] MF_FN const double* stream(Index k) const {
    if (next_->count == 0 || k > next_->predictors) return data_;
    return by_row_ && k < next_->predictors ? next_->column(0) + k * next_->count : next_->column(k);
  }

  /// Slot 0 holds the roots of the weights, which are zero in the padding.
  MF_FN void put(Index stored, Index row, Pack value) const {
    (value * Pack::load(data_ + row)).store(data_ + (stored + 1) * stride_ + row);
  }

  template <Index kHeight, Index kWidth, bool kDiagonal>
  __attribute__((noinline)) void add_block(double* sums, Index j, Index k, const double* ahead) const {
    constexpr Index kGroups = ceil_div(kHeight * kWidth, kLanes);
    Pack totals[kGroups][kLanes];
    const auto total = [&](Index cell) MF_INLINE -> Pack& { return totals[cell / kLanes][cell % kLanes]; };
    unrolled<kGroups * kLanes>([&](Index cell) MF_INLINE { total(cell) = 0.0; });
    const double* left = data_ + j * stride_;
    const double* right = data_ + k * stride_;
    for (Index row = 0; row < rows_; row += kLanes) {
      fetch(ahead, row);
      Pack columns[kWidth];
      unrolled<kWidth>([&](Index b) MF_INLINE { columns[b] = Pack::load(right + b * stride_ + row); });
      unrolled<kHeight>([&](Index a) MF_INLINE {
        const Pack value = kDiagonal ? columns[lesser(a, kWidth - 1)] : Pack::load(left + a * stride_ + row);
        unrolled<kWidth>([&](Index b) MF_INLINE {
          if (!kDiagonal || a <= b) total(a * kWidth + b) = fma(value, columns[b], total(a * kWidth + b));
        });
      });
    }
    unrolled<kGroups>([&](Index group) MF_INLINE {
      const Pack cells = sum_each(totals[group]);
      unrolled<kLanes>([&](Index lane) MF_INLINE {
        const Index a = (group * kLanes + lane) / kWidth;
        const Index b = (group * kLanes + lane) % kWidth;
        if (a < kHeight && (!kDiagonal || a <= b)) sums[(j + a) * slots_ + k + b] += cells.lanes[lane];
      });
    });
  }

  double* data_;
  Index slots_;
  Index stride_;
  Index rows_ = 0;
  const Span* next_ = nullptr;
  bool by_row_ = false;
};

}  // namespace manyfit::kernels
