#include "tests/support/resamples.hpp"

#include <cmath>
#include <utility>

#include "manyfit/manyfit.hpp"

namespace manyfit::test {

std::vector<Integers> resamples_of(std::int64_t rows, std::int64_t key, std::int64_t replicates, std::uint64_t seed) {
  std::vector<Integers> resamples(replicates);
  for (std::int64_t row = 0; row < rows; ++row) {
    Numbers indicator(rows);
    indicator[row] = 1;
    Table data;
    data.add("y", std::move(indicator)).add("g", Integers(rows, key));
    const Numbers shares = replicates_of(bootstrap("y ~ 1", data,
                                                   {.by = {"g"},
                                                    .replicates = replicates,
                                                    .interval = Interval::kPercentile,
                                                    .seed = seed,
                                                    .keep_replicates = true,
                                                    .backend = Backend::kEigen}),
                                         0)
                               .front();
    for (std::int64_t replicate = 0; replicate < replicates; ++replicate) {
      Integers& drawn = resamples[replicate];
      drawn.insert(drawn.end(), std::lround(shares[replicate] * static_cast<double>(rows)), row);
    }
  }
  return resamples;
}

std::vector<Numbers> replicates_of(const Bootstrap& result, std::int64_t problem) {
  const Numbers all = numbers(result.replicates()["estimate"]);
  const auto terms = std::ssize(result.terms());
  std::vector<Numbers> own(terms);
  for (std::int64_t term = 0; term < terms; ++term)
    own[term] = slice(all, problem * terms + term, std::ssize(all) / (result.size() * terms));
  return own;
}

}  // namespace manyfit::test
