#pragma once

#include <cstdint>
#include <string>

#include "manyfit/batch.hpp"
#include "tests/support/columns.hpp"

namespace manyfit::test {

/// SplitMix64. The standard distributions would give other data with each standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  double uniform();
  double normal();
  std::int64_t below(std::int64_t bound);
  /// `count` integers in [low, high].
  Integers integers(std::int64_t count, std::int64_t low, std::int64_t high);
  /// 0 to `count` - 1 in random order.
  Integers permutation(std::int64_t count);

 private:
  std::uint64_t next();

  std::uint64_t state_;
};

/// Regressions one after another in a tall row-major matrix.
struct Sample {
  std::int64_t columns = 0;
  /// The column of ones, or -1.
  std::int64_t constant = -1;
  Integers offsets = {0};
  Numbers x = {};
  Numbers y = {};
  /// Optional.
  Numbers weights = {};
  Numbers frequency = {};

  [[nodiscard]] std::int64_t problems() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] std::int64_t rows() const { return offsets.back(); }
  [[nodiscard]] double& at(std::int64_t row, std::int64_t column) { return x[row * columns + column]; }
  [[nodiscard]] double at(std::int64_t row, std::int64_t column) const { return x[row * columns + column]; }

  /// Borrows this sample.
  [[nodiscard]] Batch batch() const;
  /// x as one column-major matrix for each run of `height` rows.
  [[nodiscard]] Numbers column_major(std::int64_t height) const;
  /// A copy with the columns y, x0, x1, ... (less the constant), the problem's number g, and w and f where present.
  [[nodiscard]] Table table() const;
  /// The formula of y on each x of table(), with an intercept if there is a constant.
  [[nodiscard]] std::string formula() const;
  /// The listed rows, which may repeat, as one problem.
  [[nodiscard]] Sample pick_rows(const Integers& picked) const;
  [[nodiscard]] Sample pick_problems(const Integers& picked) const;
  /// Each row `frequency` times.
  [[nodiscard]] Sample repeated() const;
  /// Adds the problems of a sample with the same columns.
  void append(const Sample& other);
};

struct Recipe {
  /// The rows of each problem.
  Integers sizes;
  std::int64_t columns = 3;
  std::int64_t constant = 0;
  /// The errors' standard deviation. The signal's is near 1, so a small value gives a near-perfect fit.
  double noise = 1;
  bool weights = false;
  /// Counts from 0 to 3.
  bool frequency = false;
  /// A response of 0 or 1 from a logistic model.
  bool binary = false;
  std::uint64_t seed = 1;
};

/// Normal predictors, and coefficients that differ between problems.
Sample random_sample(const Recipe& recipe);

}  // namespace manyfit::test
