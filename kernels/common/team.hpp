#pragma once

#include "kernels/common/scalar.hpp"

// A functor is a trivially copyable struct of sizes and back-end pointers, named in functors.hpp, with
//
//   static constexpr Shape kShape;
//   Index scratch() const;     doubles of scratch that one call needs
//   Index width() const;       kProblem only: the length of its loops, from which a back end sizes the team
//   Index parts() const;       kRows only: calls per item, one for each segment of its rows
//   template <class Team, class Scratch> void operator()(const Team&, Index item, [Index part,] Scratch) const;
//
// Scratch is indexed and offset like a double*, and is shared by the team. Every member of a team runs the functor's
// body, so code outside the team's loops may read shared memory but must not write it. Each loop begins and ends with
// a barrier. Loops do not nest. SerialTeam below is the specification; the others only spread the same calls out.
namespace manyfit::kernels {

enum class Shape : std::uint8_t {
  /// Works on one problem's small matrices. Must not call `sum` or `largest`, so any team gives the same bits.
  kProblem,
  /// Works along a segment of rows. Runs on SIMD vectors or one warp, so its sums have one order on a back end.
  kRows,
};

/// The members of a functor that has no loop to share.
struct Elementwise {
  static constexpr Shape kShape = Shape::kProblem;

  [[nodiscard]] MF_FN static Index width() { return 1; }
  [[nodiscard]] MF_FN static Index scratch() { return 0; }
};

/// One position in a loop. A SIMD cursor covers several: it loads zeros past the end, and stores nothing there.
struct ScalarCursor {
  Index index;

  template <class Pointer>
  [[nodiscard]] MF_FN auto load(Pointer values) const {
    return values[index];
  }
  [[nodiscard]] MF_FN double load(const double* values, Index stride) const { return values[index * stride]; }
  template <class Pointer, class Value>
  MF_FN void store(Pointer values, Value value) const {
    values[index] = value;
  }
  /// The last position covered; `index` is the first.
  [[nodiscard]] MF_FN Index last() const { return index; }
  [[nodiscard]] MF_FN double position() const { return static_cast<double>(index); }
};

/// The sum of two doubles, with twice the digits.
template <class Value>
struct Wide {
  Value high;
  Value low;
};

/// a + b without error (Knuth).
template <class Value>
MF_FN Wide<Value> exact_sum(const Value& a, const Value& b) {
  const Value sum = a + b;
  const Value from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

template <class Value>
MF_FN Wide<Value> exact_product(const Value& a, const Value& b) {
  const Value product = a * b;
  return {product, exact_fma(a, b, -product)};
}

/// Leaves the result unnormalised, which is enough for sums of a few thousand terms (Ogita, Rump and Oishi, 2005).
template <class Value>
MF_FN Wide<Value> operator+(const Wide<Value>& a, const Wide<Value>& b) {
  const Wide<Value> sum = exact_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

template <class Value>
MF_FN Wide<Value> operator*(const Wide<Value>& a, const Value& b) {
  const Wide<Value> product = exact_product(a.high, b);
  return {product.high, fma(a.low, b, product.low)};
}

/// A team of one thread without SIMD.
struct SerialTeam {
  /// body(i) for each i in [begin, end), in any order.
  template <class Body>
  MF_FN void each(Index begin, Index end, Body body) const {
    for (Index i = begin; i < end; ++i) body(i);
  }

  /// The same, for a body that is generic in its cursor and so can run on SIMD vectors.
  template <class Body>
  MF_FN void across(Index begin, Index end, Body body) const {
    for (Index i = begin; i < end; ++i) body(ScalarCursor{i});
  }

  /// body() on one member.
  template <class Body>
  MF_FN void once(Body body) const {
    body();
  }

  /// The sum of body(cursor) over [0, count), given to every member. The body returns a value or a Wide one.
  template <class Body>
  [[nodiscard]] MF_FN auto sum(Index count, Body body) const {
    decltype(body(ScalarCursor{0})) total{};
    for (Index i = 0; i < count; ++i) total = total + body(ScalarCursor{i});
    return total;
  }

  /// The largest of 0 and body(cursor) over [0, count), ignoring NaN, given to every member.
  template <class Body>
  [[nodiscard]] MF_FN double largest(Index count, Body body) const {
    double most = 0;
    for (Index i = 0; i < count; ++i) most = max(body(ScalarCursor{i}), most);
    return most;
  }
};

/// The items that a branch-free functor works on at once: here one, and on the CPU also one in each SIMD lane.
struct OneLane {
  using Value = double;
  Index item;

  /// read(item) for each item.
  template <class Read>
  [[nodiscard]] MF_FN double get(Read read) const {
    return read(item);
  }
  /// array[item * stride] = that item's share of `value`, for each item.
  template <class T>
  MF_FN void store(T* array, Index stride, double value) const {
    array[item * stride] = static_cast<T>(value);
  }
};

/// Rows that a kRows functor holds in scratch at a time.
inline constexpr Index kTileRows = 128;

}  // namespace manyfit::kernels
