#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/samples.hpp"
#include "tests/support/textbook.hpp"

namespace manyfit::test {
namespace {

constexpr double kDigits = 1e-10;
// Small enough errors to fail the tuned back ends' gate, so that they take the orthogonal route.
constexpr double kFaintNoise = 1e-4;

class Lstsq : public EveryBackend {
 protected:
  static Fit solve(const Batch& batch) { return lstsq(batch, {.backend = backend()}); }

  // Holds eigen to the textbook, and the others to eigen.
  static ::testing::AssertionResult is_right(const Sample& sample) {
    if (backend() == Backend::kEigen) return matches_textbook(solve(sample.batch()), sample, kDigits);
    return fits_agree(solve(sample.batch()), lstsq(sample.batch(), {.backend = Backend::kEigen}), kDigits);
  }
};
MANYFIT_ON_EVERY_BACKEND(Lstsq);

TEST_P(Lstsq, ProblemCountsThatLeavePartialVectorsAndWarps) {
  for (const std::int64_t problems : {1, 3, 9, 37, 131}) {
    EXPECT_TRUE(is_right(random_sample({.sizes = Integers(problems, 13), .columns = 4}))) << problems << " problems";
  }
}

TEST_P(Lstsq, RowCountsAroundVectorsWarpsAndTiles) {
  const Integers sizes = {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 257, 385};
  for (const double noise : {1.0, kFaintNoise}) {
    for (const bool weights : {false, true}) {
      EXPECT_TRUE(is_right(random_sample({.sizes = sizes, .noise = noise, .weights = weights})))
          << "noise " << noise << ", weights " << weights;
    }
  }
}

TEST_P(Lstsq, RowCountsAroundSegments) {
  const Integers sizes = {4095, 6, 4096, 4097, 0, 8193, sized(70001, 9)};
  EXPECT_TRUE(is_right(random_sample({.sizes = sizes})));
  EXPECT_TRUE(is_right(random_sample({.sizes = sizes, .noise = kFaintNoise, .weights = true})));
}

TEST_P(Lstsq, EveryNarrowWidth) {
  for (std::int64_t columns = 1; columns <= 18; ++columns) {
    const Integers sizes = {columns + 9, 141, 3 * columns + 20};
    EXPECT_TRUE(is_right(random_sample({.sizes = sizes, .columns = columns}))) << columns << " columns";
    EXPECT_TRUE(is_right(random_sample({.sizes = sizes, .columns = columns, .constant = -1, .weights = true})))
        << columns << " columns, none constant";
  }
}

TEST_P(Lstsq, WidthsAroundWarpsAndPanels) {
  for (const std::int64_t columns : {23, 30, 31, 32, 33, 47, 63, 65, 129}) {
    const Integers sizes = {3 * columns + 1, 2 * columns + 5};
    EXPECT_TRUE(is_right(random_sample({.sizes = sizes, .columns = columns}))) << columns << " columns";
    EXPECT_TRUE(is_right(random_sample({.sizes = sizes, .columns = columns, .noise = kFaintNoise, .weights = true})))
        << columns << " columns, near-perfect fit";
  }
}

TEST_P(Lstsq, HundredsOfColumns) { EXPECT_TRUE(is_right(random_sample({.sizes = {701}, .columns = 301}))); }

TEST_P(Lstsq, LongAndWide) { EXPECT_TRUE(is_right(random_sample({.sizes = {9001}, .columns = 41}))); }

// The textbook would take minutes here, so the check is that the residuals are orthogonal to the columns.
TEST(WideLstsq, TwoThousandColumns) {
  const Sample sample = random_sample({.sizes = {2600}, .columns = 2000});
  const Fit result = lstsq(sample.batch(), {.backend = Backend::kCpu});
  ASSERT_EQ(result.status(0), Status::kOk);
  const std::span<const double> estimate = result.estimate();
  Numbers gradient(sample.columns);
  double rss = 0;
  for (std::int64_t row = 0; row < sample.rows(); ++row) {
    double residual = sample.y[row];
    for (std::int64_t column = 0; column < sample.columns; ++column)
      residual -= sample.at(row, column) * estimate[column];
    for (std::int64_t column = 0; column < sample.columns; ++column)
      gradient[column] += sample.at(row, column) * residual;
    rss += residual * residual;
  }
  EXPECT_TRUE(all_near(gradient, Numbers(sample.columns), kDigits, std::sqrt(rss * 2600)));
  EXPECT_TRUE(all_near(result.models()["rss"], {rss}, kDigits));
}

TEST_P(Lstsq, FewerRowsThanColumns) {
  EXPECT_TRUE(is_right(random_sample({.sizes = {1, 5, 11, 12, 13, 40}, .columns = 12})));
  EXPECT_TRUE(is_right(random_sample({.sizes = {3, 20}, .columns = 45})));
}

TEST_P(Lstsq, ColumnsAfterAnAliasedOneAreStillRight) {
  for (const std::int64_t columns : {6, 37}) {
    Sample sample = random_sample({.sizes = {90, 90, 90}, .columns = columns});
    for (std::int64_t row = 90; row < 180; ++row) {
      sample.at(row, 2) = 4 * sample.at(row, 1);
      sample.at(row, 4) = 0;
    }
    EXPECT_TRUE(is_right(sample)) << columns << " columns";
    const Fit result = solve(sample.batch());
    EXPECT_EQ(result.status(1), Status::kRankDeficient);
    EXPECT_EQ(result.models()["rank"].number(1), columns - 2);
  }
}

TEST_P(Lstsq, ConstantColumnInAnyPositionIsTheIntercept) {
  for (std::int64_t constant = -1; constant < 4; ++constant) {
    SCOPED_TRACE(constant);
    const Sample sample = random_sample({.sizes = {45}, .columns = 4, .constant = constant});
    const Fit result = solve(sample.batch());
    EXPECT_TRUE(matches_textbook(result, sample, kDigits));
    const double centre = constant < 0 ? 0 : std::reduce(sample.y.begin(), sample.y.end()) / 45;
    double total = 0;
    for (const double y : sample.y) total += (y - centre) * (y - centre);
    EXPECT_TRUE(all_near(result.models()["r_squared"], {1 - textbook_fit(sample).rss / total}, kDigits));
  }
}

TEST_P(Lstsq, EachProblemHasItsOwnConstantColumn) {
  Sample sample = random_sample({.sizes = {150, 150, 150, 150, 150}, .columns = 3, .constant = -1});
  for (std::int64_t row = 0; row < 150; ++row) {
    sample.at(row, 2) = -2.5;
    sample.at(150 + row, 0) = 1e-3;
    sample.at(300 + row, 1) = row < 149 ? 1 : 2;  // Constant but for the last row.
    sample.at(450 + row, 0) = 0;
    sample.at(450 + row, 1) = 1;
    sample.at(600 + row, 0) = 3;
    sample.at(600 + row, 2) = 1;
  }
  EXPECT_TRUE(matches_textbook(solve(sample.batch()), sample, kDigits));
}

TEST_P(Lstsq, EveryLayoutGivesTheSameFit) {
  for (const std::int64_t columns : {1, 5, 19}) {
    SCOPED_TRACE(columns);
    const Sample sample = random_sample({.sizes = Integers(11, 67), .columns = columns, .constant = columns / 2});
    const Fit expected = lstsq(sample.batch(), {.backend = Backend::kEigen});
    const double* y = sample.y.data();
    EXPECT_TRUE(fits_agree(solve(Batch::stacked(sample.x.data(), y, 11, 67, columns)), expected, kDigits));
    EXPECT_TRUE(
        fits_agree(solve(Batch::stacked(sample.column_major(67).data(), y, 11, 67, columns, Order::kColumnMajor)),
                   expected, kDigits));
    EXPECT_TRUE(fits_agree(solve(Batch::ragged(sample.column_major(sample.rows()).data(), y, sample.offsets, columns,
                                               Order::kColumnMajor)),
                           expected, kDigits));
  }
}

TEST_P(Lstsq, StridesSkipValuesThatAreNeverRead) {
  const Sample sample = random_sample({.sizes = Integers(9, 21), .weights = true});
  // Each row is x0, a gap, x1, a gap, x2, y and the weight, and a gap follows each problem.
  constexpr std::int64_t kRow = 7;
  constexpr std::int64_t kProblem = 21 * kRow + 3;
  Numbers packed(9 * kProblem, kInfinity);
  for (std::int64_t row = 0; row < sample.rows(); ++row) {
    double* values = &packed[row / 21 * kProblem + row % 21 * kRow];
    for (std::int64_t column = 0; column < 3; ++column) values[2 * column] = sample.at(row, column);
    values[5] = sample.y[row];
    values[6] = sample.weights[row];
  }
  const auto from = [&](std::int64_t first) { return Array{&packed[first], Type::kFloat64, kRow, 2, kProblem}; };
  EXPECT_TRUE(
      matches_textbook(solve({.x = from(0), .y = from(5), .weights = from(6), .problems = 9, .rows = 21, .columns = 3}),
                       sample, kDigits));
}

TEST_P(Lstsq, ProblemsMayShareOneMatrix) {
  Sample sample = random_sample({.sizes = Integers(9, 21)});
  for (std::size_t i = 0; i < sample.x.size(); ++i) sample.x[i] = sample.x[i % 63];
  const Numbers shared = slice(sample.x, 0, 63);
  Batch batch = Batch::stacked(shared.data(), sample.y.data(), 9, 21, 3);
  batch.x.problem_stride = 0;
  EXPECT_TRUE(matches_textbook(solve(batch), sample, kDigits));
}

TEST_P(Lstsq, Float32IsFittedInDoublePrecision) {
  Sample sample = random_sample({.sizes = Integers(7, 131), .columns = 5});
  const std::vector<float> x(sample.x.begin(), sample.x.end());
  const std::vector<float> y(sample.y.begin(), sample.y.end());
  sample.x.assign(x.begin(), x.end());
  sample.y.assign(y.begin(), y.end());
  const Numbers transposed = sample.column_major(131);
  const std::vector<float> by_column(transposed.begin(), transposed.end());
  EXPECT_TRUE(matches_textbook(solve(Batch::ragged(x.data(), y.data(), sample.offsets, 5)), sample, kDigits));
  EXPECT_TRUE(matches_textbook(solve(Batch::stacked(by_column.data(), y.data(), 7, 131, 5, Order::kColumnMajor)),
                               sample, kDigits));

  Batch mixed = sample.batch();
  mixed.x = {x.data(), Type::kFloat32, 5, 1};
  EXPECT_TRUE(matches_textbook(solve(mixed), sample, kDigits));
}

TEST_P(Lstsq, EmptyProblemsKeepTheirPlace) {
  const Sample sample = random_sample({.sizes = {0, 10, 0, 0, 12, 0}});
  const Fit result = solve(sample.batch());
  EXPECT_TRUE(matches_textbook(result, sample, kDigits));
  for (const std::int64_t problem : {0, 2, 3, 5}) EXPECT_EQ(result.status(problem), Status::kEmpty);
  EXPECT_EQ(numbers(result.models()["n"]), (Numbers{0, 10, 0, 0, 12, 0}));
  EXPECT_EQ(numbers(result.models()["problem"]), sequence(6, 0));
}

TEST_P(Lstsq, BatchWithoutRowsOrProblems) {
  const Fit no_rows = solve(random_sample({.sizes = {0, 0}}).batch());
  EXPECT_EQ(strings(no_rows.models()["status"]), (Strings{"empty", "empty"}));
  const Fit no_problems = solve(random_sample({.sizes = {}}).batch());
  EXPECT_EQ(no_problems.size(), 0);
  EXPECT_EQ(no_problems.coefficients().rows(), 0);
  EXPECT_EQ(no_problems.models().names(), no_rows.models().names());
}

TEST_P(Lstsq, RowsWithNanAreDroppedAndCounted) {
  Sample sample = random_sample({.sizes = {140, 9}, .weights = true});
  Integers complete(137);
  std::iota(complete.begin(), complete.end(), 2);
  Sample expected = sample.pick_rows(complete);
  expected.append(sample.pick_problems({1}));
  sample.at(0, 0) = kNull;
  sample.weights[1] = kNull;
  sample.y[139] = kNull;
  sample.at(139, 2) = kInfinity;
  const Fit result = solve(sample.batch());
  EXPECT_TRUE(matches_textbook(result, expected, kDigits));
  EXPECT_EQ(numbers(result.models()["n"]), (Numbers{137, 9}));
  EXPECT_EQ(numbers(result.models()["n_dropped"]), (Numbers{3, 0}));
}

TEST_P(Lstsq, FittedValuesAndResidualsFollowTheRows) {
  Sample sample = random_sample({.sizes = {131, 0, 2, 4099}, .weights = true});
  sample.weights[5] = 0;
  Numbers fitted;
  for (const std::int64_t problem : {0, 2, 3}) {
    const Numbers own = textbook_fit(sample.pick_problems({problem})).fitted;
    fitted.insert(fitted.end(), own.begin(), own.end());
  }
  Numbers residuals = sample.y;
  for (std::size_t row = 0; row < fitted.size(); ++row) residuals[row] -= fitted[row];
  const Table rows = lstsq(sample.batch(), {.rows = true, .backend = backend()}).rows();
  EXPECT_TRUE(all_near(rows["fitted"], fitted, kDigits, 1));
  EXPECT_TRUE(all_near(rows["residual"], residuals, kDigits, 1));
}

TEST_P(Lstsq, FrequencyEqualsRepeatedRows) {
  for (const bool weights : {false, true}) {
    for (const double noise : {1.0, kFaintNoise}) {
      const Sample sample =
          random_sample({.sizes = {11, 130, 40}, .noise = noise, .weights = weights, .frequency = true});
      const Fit result = solve(sample.batch());
      EXPECT_TRUE(fits_agree(result, solve(sample.repeated().batch()), kDigits));
      EXPECT_TRUE(matches_textbook(result, sample.repeated(), kDigits));
    }
  }
}

TEST_P(Lstsq, RowOfWeightZeroIsAbsentWhateverItHolds) {
  Sample sample = random_sample({.sizes = {30}, .weights = true});
  Integers present(20);
  std::iota(present.begin(), present.end(), 10);
  const Fit expected = solve(sample.pick_rows(present).batch());
  for (std::int64_t row = 0; row < 10; ++row) {
    sample.weights[row] = 0;
    sample.at(row, row % 3) = 1e300;
  }
  sample.y[4] = kInfinity;
  EXPECT_TRUE(fits_agree(solve(sample.batch()), expected, kDigits));
}

}  // namespace
}  // namespace manyfit::test
