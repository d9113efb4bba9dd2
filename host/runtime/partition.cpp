#include "host/runtime/partition.hpp"

#include <algorithm>
#include <string>

#include "manyfit/errors.hpp"

namespace manyfit::host {

Range Partition::range(Index first, Index count) const {
  Index longest = rows_each;
  for (Index i = first; offsets != nullptr && i < first + count; ++i)
    longest = std::max(longest, offsets[i + 1] - offsets[i]);
  return {first, count, offset(first), offset(first + count) - offset(first), longest};
}

std::vector<Range> Partition::cut(const Footprint& footprint, double budget) const {
  std::vector<Range> ranges;
  for (Index first = 0; first < problems; first += ranges.back().count) {
    Range chunk = range(first, 1);
    // Grows by doubling steps until one is too large, then by halving ones.
    bool growing = true;
    for (Index step = 1; step > 0 && first + chunk.count < problems; step = growing ? 2 * step : step / 2) {
      const Range more = range(first + chunk.count, std::min(step, problems - first - chunk.count));
      const Range both{first, chunk.count + more.count, chunk.first_row, chunk.rows + more.rows,
                       std::max(chunk.longest, more.longest)};
      if (footprint.of(both) <= budget) {
        chunk = both;
      } else {
        growing = false;
      }
    }
    ranges.push_back(chunk);
  }
  return ranges;
}

void check_offsets(std::span<const Index> offsets, Index rows) {
  if (offsets.front() != 0 || offsets.back() != rows) {
    throw InvalidArgument("offsets run from " + std::to_string(offsets.front()) + " to " +
                          std::to_string(offsets.back()) + ", but must run from 0 to the number of rows, " +
                          std::to_string(rows) + ".");
  }
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    throw InvalidArgument("offsets must not decrease, but offsets[" + std::to_string(fall - offsets.begin()) + "] is " +
                          std::to_string(*fall) + ", after " + std::to_string(*(fall - 1)) + ".");
  }
}

}  // namespace manyfit::host
