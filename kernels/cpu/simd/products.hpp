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

/// Sums one span of kStored stored columns, and calls keep(j, k, lanes) for the slots j <= k other than (0, 0).
template <Index kStored, class Keep>
MF_FN void sum_narrow(const Span& span, bool by_row, const double (&shifts)[kStored], Keep keep) {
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
      unrolled<kStored>([&](Index j) MF_INLINE { values[j] = at.clipped(values[j] - shifts[j]); });
      unrolled<kStored>([&](auto j) MF_INLINE {
        sums[j] = sums[j] + values[j];
        unrolled<kStored - j>(
            [&](Index k) MF_INLINE { products[j][j + k] = fma(values[j], values[j + k], products[j][j + k]); });
      });
    });
  };
  if (by_row) {
    sweep([&](auto at, Pack* values) MF_INLINE {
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
      unrolled<kPredictors>([&](Index j) MF_INLINE { values[j] = at.load(span.x[j] + span.x_start); });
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
  static Index rows(Index slots) { return slots <= 16 ? 256 : 512; }
  /// The padding keeps the columns out of one another's cache sets.
  static Index stride(Index slots) { return rows(slots) + 8; }

  Tile(double* scratch, Index slots) : data_(scratch), slots_(slots), stride_(stride(slots)) {}

  void fill(const Span& span, bool by_row, const double* shifts) {
    rows_ = round_up(span.count, kLanes);
    const VectorTeam team;
    team.across(0, span.count, [&](auto at) MF_INLINE {
      at.clipped(span.weights != nullptr ? sqrt(span.weight(at)) : Pack(1.0)).store(data_ + at.index);
    });
    const Index transposed = by_row ? span.predictors : 0;
    if (by_row) {
      const double* matrix = span.x[0] + span.x_start;
      team.across(0, span.count, [&, tile = *this, stride = span.x_stride](auto at) MF_INLINE {
        for (Index first = 0; first < transposed; first += kLanes) {
          Pack columns[kLanes];
          load_transposed(matrix + first, stride, lesser(kLanes, transposed - first), at, columns);
          unrolled<kLanes>([&](Index j) MF_INLINE {
            if (first + j < transposed) tile.put(first + j, at.index, columns[j] - shifts[first + j]);
          });
        }
      });
    }
    for (Index j = transposed; j <= span.predictors; ++j) {
      team.across(0, span.count,
                  [j, tile = *this, column = span.column(j), stride = span.stride(j), shift = shifts[j]](auto at)
                      MF_INLINE { tile.put(j, at.index, at.load(column, stride) - shift); });
    }
  }

  /// Adds the tile's cross-product to the upper triangle of `sums`, or only every `stripes`-th band of its rows.
  /// Meanwhile it fetches `next`, so that memory and arithmetic overlap.
  void add_products(double* sums, Index stripe, Index stripes, const Span& next, bool by_row) const {
    const Index bands = ceil_div(slots_, kBlock);
    const Index blocks = ceil_div(bands * (bands + 1) / 2, stripes);
    const Index streams = next.count > 0 ? next.predictors + 1 : 0;
    // Row-major predictors are one stream, cut here into as many.
    const auto stream = [&](Index k) -> const double* {
      if (k >= streams) return data_;
      return by_row && k < next.predictors ? next.column(0) + k * rows_ : next.column(k);
    };
    const Index per_block = streams > blocks ? 2 : 1;
    Index fetched = 0;
    for (Index band = stripe; band < bands; band += stripes) {
      const Index j = band * kBlock;
      for (Index k = j; k < slots_; k += kBlock, fetched += per_block) {
        const Ahead ahead{stream(fetched), stream(fetched + per_block - 1)};
        with_constant<kBlock>(lesser(kBlock, slots_ - k), [&](auto width) {
          if (k == j) return add_block<width, width, true>(sums, j, k, ahead);
          add_block<kBlock, width, false>(sums, j, k, ahead);
        });
      }
    }
  }

 private:
  /// The side of a block of sums that fits in registers beside its operands.
  static constexpr Index kBlock = kLanes == 8 ? 4 : 3;

  struct Ahead {
    const double* first;
    const double* second;
  };

  /// Slot 0 holds the roots of the weights, which are zero in the padding.
  MF_FN void put(Index stored, Index row, Pack value) const {
    (value * Pack::load(data_ + row)).store(data_ + (stored + 1) * stride_ + row);
  }

  template <Index kHeight, Index kWidth, bool kDiagonal>
  __attribute__((noinline)) void add_block(double* sums, Index j, Index k, Ahead ahead) const {
    constexpr Index kGroups = ceil_div(kHeight * kWidth, kLanes);
    Pack totals[kGroups][kLanes];
    const auto total = [&](Index cell) MF_INLINE -> Pack& { return totals[cell / kLanes][cell % kLanes]; };
    unrolled<kGroups * kLanes>([&](Index cell) MF_INLINE { total(cell) = 0.0; });
    const double* left = data_ + j * stride_;
    const double* right = data_ + k * stride_;
    for (Index row = 0; row < rows_; row += kLanes) {
      __builtin_prefetch(ahead.first + row, 0, 2);
      __builtin_prefetch(ahead.second + row, 0, 2);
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
};

}  // namespace manyfit::kernels
