#pragma once

#include "kernels/common/team.hpp"
#include "kernels/cpu/simd/pack.hpp"
#include "kernels/cpu/thread_pool.hpp"

namespace manyfit::kernels {

/// kLanes positions from `index` on or, unless kFull, the first `count` of them.
template <bool kFull>
struct VectorCursor {
  Index index;
  Index count = kLanes;

  [[nodiscard]] MF_FN Pack load(const double* values) const {
    return kFull ? Pack::load(values + index) : Pack::load(values + index, count);
  }
  [[nodiscard]] MF_FN Pack load(const double* values, Index stride) const {
    return stride == 1 ? load(values) : gather(values + index * stride, stride, count);
  }
  MF_FN void store(double* values, Pack value) const {
    if constexpr (kFull) {
      value.store(values + index);
    } else {
      value.store(values + index, count);
    }
  }
  [[nodiscard]] MF_FN Index last() const { return index + count - 1; }
  [[nodiscard]] MF_FN Pack position() const { return Pack::iota() + static_cast<double>(index); }

  /// `value`, with zeros past the end.
  [[nodiscard]] MF_FN Pack clipped(Pack value) const { return kFull ? value : select(first_lanes(count), value, 0.0); }
  [[nodiscard]] MF_FN Wide<Pack> clipped(Wide<Pack> value) const { return {clipped(value.high), clipped(value.low)}; }

 private:
  MF_FN static Pack gather(const double* values, Index stride, Index count) {
    if constexpr (kFull) return Pack::from([&](Index lane) MF_INLINE { return values[lane * stride]; });
    return gather_some(values, stride, count);
  }
  __attribute__((noinline)) static Pack gather_some(const double* values, Index stride, Index count) {
    return Pack::from([&](Index lane) { return lane < count ? values[lane * stride] : 0.0; });
  }
};

template <Index kBit = 1>
MF_FN Wide<double> sum_wide_lanes(Wide<Pack> wide) {
  Wide<Pack> other = wide;
  exchange<kBit>(wide.high, other.high);
  exchange<kBit>(wide.low, other.low);
  wide = wide + other;
  if constexpr (2 * kBit < kLanes) return sum_wide_lanes<2 * kBit>(wide);
  return {wide.high.lanes[0], wide.low.lanes[0]};
}

/// One thread that runs `across`, `sum` and `largest` on vectors.
struct VectorTeam : SerialTeam {
  template <class Body>
  MF_FN void across(Index begin, Index end, Body body) const {
    for (; begin + kLanes <= end; begin += kLanes) body(VectorCursor<true>{begin});
    if (begin < end) body(VectorCursor<false>{begin, end - begin});
  }

  template <class Body>
  [[nodiscard]] MF_FN auto sum(Index count, Body body) const {
    decltype(body(VectorCursor<true>{0})) total{};
    across(0, count, [&](auto at) MF_INLINE { total = total + at.clipped(body(at)); });
    if constexpr (std::is_same_v<decltype(total), Pack>) {
      return sum_lanes(total);
    } else {
      return sum_wide_lanes(total);
    }
  }

  template <class Body>
  [[nodiscard]] MF_FN double largest(Index count, Body body) const {
    Pack most = 0.0;
    across(0, count, [&](auto at) MF_INLINE { most = max(at.clipped(body(at)), most); });
    double result = 0;
    unrolled<kLanes>([&](Index lane) MF_INLINE { result = max(most.lanes[lane], result); });
    return result;
  }
};

/// A VectorTeam that also shares long loops among a pool's threads, for one wide problem.
struct PoolTeam : VectorTeam {
  ThreadPool* pool;

  template <class Body>
  void across(Index begin, Index end, Body body) const {
    constexpr Index kShare = 64;
    pool->run(ceil_div(end - begin, kShare), [&](Index task, int /*thread*/) {
      VectorTeam::across(begin + task * kShare, lesser(end, begin + (task + 1) * kShare), body);
    });
  }
};

/// An item in each of the first `count` lanes; the others repeat the last.
struct VectorLanes {
  using Value = Pack;
  Items items;
  Index first;
  Index count;

  template <class Read>
  [[nodiscard]] MF_FN Pack get(Read read) const {
    return Pack::from([&](Index lane) MF_INLINE { return read(items[first + lesser(lane, count - 1)]); });
  }
  template <class T>
  MF_FN void store(T* array, Index stride, Pack value) const {
    if (items.list != nullptr || count < kLanes) return scatter(array, stride, value);
    T* const start = array + first * stride;
    if (stride != 1) {
      unrolled<kLanes>([&](Index lane) MF_INLINE { start[lane * stride] = static_cast<T>(value.lanes[lane]); });
    } else if constexpr (std::is_same_v<T, double>) {
      value.store(start);
    } else {
      using Whole = std::int32_t __attribute__((vector_size(4 * kLanes)));
      typedef T Narrow __attribute__((vector_size(sizeof(T) * kLanes)));  // NOLINT(modernize-use-using)
      const Narrow narrow = __builtin_convertvector(__builtin_convertvector(value.lanes, Whole), Narrow);
      std::memcpy(start, &narrow, sizeof narrow);
    }
  }

 private:
  template <class T>
  __attribute__((noinline)) void scatter(T* array, Index stride, Pack value) const {
    for (Index lane = 0; lane < count; ++lane) array[items[first + lane] * stride] = static_cast<T>(value.lanes[lane]);
  }
};

}  // namespace manyfit::kernels
