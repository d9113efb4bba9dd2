#include <cmath>

#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/reference.hpp"
#include "tests/support/samples.hpp"
#include "tests/support/textbook.hpp"

namespace manyfit::test {
namespace {

class Accuracy : public EveryBackend {
 protected:
  static Fit solve(const Sample& sample) { return lstsq(sample.batch(), {.backend = backend()}); }
};
MANYFIT_ON_EVERY_BACKEND(Accuracy);

Numbers times(Numbers values, double factor) {
  for (double& value : values) value *= factor;
  return values;
}

// The sample with its response and every column but the first in other units.
Sample in_units(Sample sample, double x_unit, double y_unit) {
  for (std::int64_t row = 0; row < sample.rows(); ++row) {
    for (std::int64_t column = 1; column < sample.columns; ++column) sample.at(row, column) *= x_unit;
    sample.y[row] *= y_unit;
  }
  return sample;
}

Numbers coefficients_in_units(std::span<const double> values, double x_unit, double y_unit) {
  Numbers scaled = times({values.begin(), values.end()}, y_unit / x_unit);
  scaled[0] = values[0] * y_unit;
  return scaled;
}

// Pairs of units for x and y. The squares of the last two leave the range of a double.
const std::vector<std::pair<double, double>>& extreme_units() {
  static const std::vector<std::pair<double, double>> units = {{1e150, 1e150},  {1e-150, 1e-150}, {1e150, 1e-150},
                                                               {1e-150, 1e150}, {1e150, 1},       {1, 1e-150},
                                                               {1e200, 1e200},  {1e-200, 1e-200}};
  return units;
}

TEST_P(Accuracy, NistCoefficientsHaveTwelveDigitsAndFilipsSeven) {
  MANYFIT_SKIP_WITHOUT_REFERENCE();
  const std::vector<Case>& problems = reference_cases("nist/linear.json");
  ASSERT_EQ(problems.size(), 11);
  for (const Case& problem : problems) {
    SCOPED_TRACE(problem.name);
    const double tolerance = problem.name == "Filip" ? 1e-7 : 1e-12;
    const Fit result = fit(problem.formula, problem.table(), {.backend = backend()});
    const Grid& certified = problem.expected.tables.at("coef");
    EXPECT_EQ(result.status(0), Status::kOk);
    EXPECT_TRUE(all_near(result.estimate(), certified.column("estimate"), tolerance));
    // NIST measures the error absolutely where the certified value is 0, as in the exact fits.
    const double sigma = problem.expected.scalars.at("sigma");
    const double floor = sigma == 0 ? 1 : 0;
    EXPECT_TRUE(all_near(result.models()["sigma"], {sigma}, tolerance, floor));
    EXPECT_TRUE(all_near(result.models()["r_squared"], {problem.expected.scalars.at("r2")}, tolerance));
    EXPECT_TRUE(all_near(result.std_error(), certified.column("se"), 10 * tolerance, floor));
  }
}

// The errors are a sixth difference, which is orthogonal to every quintic, so each coefficient is exactly 1.
TEST_P(Accuracy, QuinticWithLargeErrorsHasTwelveDigits) {
  const Numbers difference = {1, -6, 15, -20, 15, -6, 1};
  for (const double size : {0.0, 1.0, 1e6}) {
    Sample sample{.columns = 6, .constant = 0, .offsets = {0, 21}};
    for (int x = 0; x < 21; ++x) {
      sample.y.push_back(size * difference[x % 7]);
      for (int power = 0; power < 6; ++power) {
        sample.x.push_back(std::pow(x, power));
        sample.y.back() += sample.x.back();
      }
    }
    EXPECT_TRUE(all_near(solve(sample).estimate(), Numbers(6, 1), 1e-12)) << "errors of size " << size;
  }
}

TEST_P(Accuracy, NoDigitsAreLostOnEitherSideOfTheGate) {
  Sample sample{.columns = 4, .constant = 0};
  for (const double gap : {1.0, 0.1, 0.04, 0.03, 0.02, 0.01, 3e-3, 1e-3, 1e-4}) {
    Sample collinear = random_sample({.sizes = {150}, .columns = 4});
    for (std::int64_t row = 0; row < 150; ++row)
      collinear.at(row, 3) = collinear.at(row, 1) + gap * collinear.at(row, 3);
    sample.append(collinear);
    sample.append(random_sample({.sizes = {150}, .columns = 4, .noise = gap}));
  }
  EXPECT_TRUE(matches_textbook(solve(sample), sample, 1e-11));
}

TEST_P(Accuracy, NearPerfectFitKeepsItsResidualSumOfSquares) {
  Sample sample{.columns = 2, .constant = 0, .offsets = {0, 400}};
  const Numbers signs = {1, -1, -1, 1};  // Orthogonal to a line.
  for (int x = 0; x < 400; ++x) {
    sample.x.insert(sample.x.end(), {1, static_cast<double>(x)});
    sample.y.push_back(3 + 2 * x + 0x1p-30 * signs[x % 4]);
  }
  const Fit result = solve(sample);
  EXPECT_TRUE(all_near(result.estimate(), {3, 2}, 1e-12));
  EXPECT_TRUE(all_near(result.models()["rss"], {400 * 0x1p-60}, 1e-10));
}

TEST_P(Accuracy, TimestampsCostNoDigitsOfTheSlopes) {
  for (const std::int64_t rows : {20, 4200}) {
    Sample near_zero = random_sample({.sizes = {rows}});
    for (std::int64_t row = 0; row < rows; ++row) near_zero.at(row, 1) = static_cast<double>(row);
    Sample sample = near_zero;
    for (std::int64_t row = 0; row < rows; ++row) sample.at(row, 1) += 1.8e9;
    const TextbookFit expected = textbook_fit(near_zero);
    const Fit result = solve(sample);
    const Numbers& b = expected.estimate;
    EXPECT_TRUE(all_near(result.estimate(), {b[0] - 1.8e9 * b[1], b[1], b[2]}, 1e-11));
    EXPECT_TRUE(all_near(result.std_error().subspan(1), {expected.std_error[1], expected.std_error[2]}, 1e-11));
  }
}

// A shift taken from a few rows may land on the outlier, far from the others.
TEST_P(Accuracy, OutlierInAnyRowCostsNoDigits) {
  Sample sample = random_sample({.sizes = Integers(6, 200)});
  const Integers places = {0, 100, 199};
  for (std::int64_t i = 0; i < 3; ++i) {
    sample.at(200 * i + places[i], 1) = 1e7;
    sample.y[200 * (i + 3) + places[i]] = 1e7;
  }
  EXPECT_TRUE(matches_textbook(solve(sample), sample, 1e-11));
}

TEST_P(Accuracy, WeightsOfVeryDifferentSizes) {
  Sample sample = random_sample({.sizes = {60, 60}, .weights = true});
  for (std::int64_t row = 0; row < 60; ++row) sample.weights[row] = std::pow(10.0, row % 13 - 6);
  for (std::int64_t row = 60; row < 90; ++row) {
    sample.weights[row] = 1e-16;
    sample.at(row, 1) += 1e7;
  }
  EXPECT_TRUE(matches_textbook(solve(sample), sample, 1e-11));
}

TEST_P(Accuracy, ExtremeUnitsOnlyRescaleAFit) {
  for (const double noise : {1.0, 1e-3}) {
    const Sample sample = random_sample({.sizes = {140}, .noise = noise});
    const Fit plain = solve(sample);
    for (const auto& [x_unit, y_unit] : extreme_units()) {
      SCOPED_TRACE(::testing::Message() << "x in " << x_unit << ", y in " << y_unit << ", noise " << noise);
      const Fit result = solve(in_units(sample, x_unit, y_unit));
      EXPECT_EQ(result.status(0), Status::kOk);
      EXPECT_TRUE(all_near(result.estimate(), coefficients_in_units(plain.estimate(), x_unit, y_unit), 1e-11));
      EXPECT_TRUE(all_near(result.std_error(), coefficients_in_units(plain.std_error(), x_unit, y_unit), 1e-11));
      EXPECT_TRUE(all_near(result.models()["sigma"], times(numbers(plain.models()["sigma"]), y_unit), 1e-11));
      EXPECT_TRUE(all_near(result.models()["f_statistic"], numbers(plain.models()["f_statistic"]), 1e-11));
    }
  }
}

TEST_P(Accuracy, ExtremeUnitsOnlyRescaleABootstrap) {
  const Sample sample = random_sample({.sizes = {30}});
  const BootstrapOptions options = {.replicates = 59, .level = 0.8, .seed = 1, .backend = backend()};
  const Table plain = bootstrap(sample.batch(), options).coefficients();
  for (const auto& [x_unit, y_unit] : extreme_units()) {
    const Table scaled = bootstrap(in_units(sample, x_unit, y_unit).batch(), options).coefficients();
    for (const char* name : {"bias", "std_error", "conf_low", "conf_high"}) {
      EXPECT_TRUE(all_near(scaled[name], coefficients_in_units(numbers(plain[name]), x_unit, y_unit), 1e-9))
          << name << ", x in " << x_unit << ", y in " << y_unit;
    }
  }
}

TEST_P(Accuracy, UnitsOfTheWeightsChangeNoEstimate) {
  const Sample sample = random_sample({.sizes = {40}, .weights = true});
  for (const double unit : {1e-300, 1e-150, 1e150, 1e300}) {
    Sample scaled = sample;
    scaled.weights = times(sample.weights, unit);
    EXPECT_TRUE(matches_textbook(solve(scaled), sample, 1e-11)) << "weights in " << unit;
  }
}

}  // namespace
}  // namespace manyfit::test
