#pragma once

#include <cstdint>
#include <vector>

#include "manyfit/results.hpp"
#include "tests/support/columns.hpp"

namespace manyfit::test {

/// The rows, in order, of each replicate that `seed` draws for a group of `rows` rows whose key is `key`. They are read
/// from `eigen`: the mean of a row's indicator is its share of the resample.
std::vector<Integers> resamples_of(std::int64_t rows, std::int64_t key, std::int64_t replicates, std::uint64_t seed);

/// The kept replicates of each of a problem's terms.
std::vector<Numbers> replicates_of(const Bootstrap& result, std::int64_t problem);

}  // namespace manyfit::test
