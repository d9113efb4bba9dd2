#include "kernels/cpu/order_statistics.hpp"

#include <algorithm>
#include <array>

#include "kernels/common/scalar.hpp"

namespace manyfit::kernels {
namespace {

constexpr Index kSample = 64;

/// Copies the values that `wanted` accepts, without a branch to mispredict, and returns how many.
template <class Wanted>
Index copy_wanted(std::span<const double> values, double* to, Wanted wanted) {
  Index count = 0;
  for (const double value : values) {
    to[count] = value;
    count += Index{wanted(value)};
  }
  return count;
}

/// The lowest or highest values of a segment. Interval ends lie in the tails, so selecting there is much less work.
struct Tail {
  double* values = nullptr;
  /// It holds the ranks [first, first + count).
  Index first = 0;
  Index count = 0;

  [[nodiscard]] bool holds(Index rank) const { return rank >= first && rank < first + count; }
};

/// A tail that probably holds `rank`, cut at a bound from the first few values.
Tail likely_tail(std::span<const double> values, Index rank, double* spare) {
  const Index size = std::ssize(values);
  const bool low = 2 * rank < size;
  const Index expected = (low ? rank : size - 1 - rank) * kSample / size;
  const Index depth = std::min(kSample - 1, expected + expected / 2 + 3);
  std::array<double, kSample> sample{};
  std::copy_n(values.begin(), kSample, sample.begin());
  auto* const position = sample.begin() + (low ? depth : kSample - 1 - depth);
  std::ranges::nth_element(sample, position);
  const double bound = *position;
  if (low) return {spare, 0, copy_wanted(values, spare, [bound](double value) { return value <= bound; })};
  const Index count = copy_wanted(values, spare, [bound](double value) { return value >= bound; });
  return {spare, size - count, count};
}

}  // namespace

void pick_ranks(std::span<double> values, std::span<const Index> ranks, double* picked, double* spare) {
  values = values.first(
      static_cast<std::size_t>(copy_wanted(values, values.data(), [](double value) { return !is_nan(value); })));
  Tail tail;
  Index previous = -1;
  for (const Index rank : ranks) {
    if (rank < 0 || rank >= std::ssize(values)) {
      *picked++ = kNaN;
      continue;
    }
    if (!tail.holds(rank)) {
      previous = -1;
      if (std::ssize(values) >= 4 * kSample) tail = likely_tail(values, rank, spare);
      if (!tail.holds(rank)) tail = {values.data(), 0, std::ssize(values)};
    }
    double* const position = tail.values + (rank - tail.first);
    double* const end = tail.values + tail.count;
    if (previous >= 0 && rank == previous + 1) {
      std::iter_swap(position, std::min_element(position, end));
    } else {
      std::nth_element(tail.values, position, end);
    }
    previous = rank;
    *picked++ = *position;
  }
}

}  // namespace manyfit::kernels
