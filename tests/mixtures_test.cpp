#include <cmath>

#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/samples.hpp"

// Awkward columns in random combinations, where each route and its hand-over to the next must agree with eigen.
namespace manyfit::test {
namespace {

class Mixtures : public EveryBackend {
 protected:
  void SetUp() override {
    if (backend() == Backend::kEigen) GTEST_SKIP() << "eigen is what these tests compare with.";
    EveryBackend::SetUp();
  }
};
MANYFIT_ON_EVERY_BACKEND(Mixtures);

// Turns a column of standard normal values into another kind. `earlier` is the value to its left.
double awkward_value(std::int64_t kind, std::int64_t row, double value, double earlier) {
  switch (kind) {
    case 0:
      return 1.8e9 + std::round(1e5 * value);
    case 1:
      return value > 1.3 ? 1 : 0;
    case 2:
      return row == 1 ? 1e5 : value;
    case 3:
      return 1e-40 * value;
    case 4:
      return std::round(value);
    case 5:
      return static_cast<double>(row * row);
    case 6:
      return -4 * earlier;
    case 7:
      return 0.1;
    case 8:
      return std::exp(3 * value);
    default:
      return value;
  }
}

Sample mixture(std::int64_t problems, std::int64_t columns, std::int64_t constant, bool weights) {
  Random random(columns);
  Sample sample = random_sample({.sizes = random.integers(problems, 2 * columns + 8, 2 * columns + 150),
                                 .columns = columns,
                                 .constant = constant,
                                 .weights = weights});
  for (std::int64_t problem = 0; problem < problems; ++problem) {
    const Integers kinds = random.integers(columns, 0, 14);
    const std::int64_t response_kind = random.below(5);
    const std::int64_t first = sample.offsets[problem];
    for (std::int64_t row = first; row < sample.offsets[problem + 1]; ++row) {
      for (std::int64_t column = 1; column < columns; ++column) {
        sample.at(row, column) =
            awkward_value(kinds[column], row - first, sample.at(row, column), sample.at(row, column - 1));
      }
      if (response_kind < 3) sample.y[row] = awkward_value(2 * response_kind, row - first + 1, sample.y[row], 0);
      if (problem % 3 == 0 && random.below(10) == 0) sample.y[row] = kNull;
      if (weights && random.below(10) == 0) sample.weights[row] = 0;
    }
  }
  return sample;
}

TEST_P(Mixtures, Fits) {
  for (const std::int64_t columns : {2, 3, 5, 11}) {
    for (const std::int64_t constant : {0, -1}) {
      const Sample sample = mixture(sized(300, 100), columns, constant, columns % 4 == 3);
      EXPECT_TRUE(fits_agree(lstsq(sample.batch(), {.backend = backend()}),
                             lstsq(sample.batch(), {.backend = Backend::kEigen}), 1e-9))
          << columns << " columns, constant " << constant;
    }
  }
}

TEST_P(Mixtures, Bootstraps) {
  for (const std::int64_t columns : {2, 3, 5, 11}) {
    for (const std::int64_t constant : {0, -1}) {
      SCOPED_TRACE(::testing::Message() << columns << " columns, constant " << constant);
      const Sample sample = mixture(sized(60, 20), columns, constant, columns % 4 == 3);
      BootstrapOptions options = {
          .replicates = sized(39, 11), .level = 0.6, .seed = 1, .keep_replicates = true, .backend = backend()};
      const Bootstrap actual = bootstrap(sample.batch(), options);
      options.backend = Backend::kEigen;
      const Bootstrap expected = bootstrap(sample.batch(), options);
      EXPECT_TRUE(replicates_agree(actual, expected, 1e-9));
      EXPECT_TRUE(bootstraps_agree(actual, expected, 1e-9));
    }
  }
}

}  // namespace
}  // namespace manyfit::test
