#include <algorithm>
#include <cmath>
#include <random>

#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/resamples.hpp"
#include "tests/support/samples.hpp"
#include "tests/support/textbook.hpp"

namespace manyfit::test {
namespace {

constexpr double kDigits = 1e-7;

class Logistic : public EveryBackend {
 protected:
  static Fit solve(const Sample& sample) {
    return fit(sample.formula(), sample.table(),
               {.by = {"g"},
                .weights = sample.weights.empty() ? "" : "w",
                .frequency = sample.frequency.empty() ? "" : "f",
                .estimator = Estimator::kLogistic,
                .rows = true,
                .backend = backend()});
  }

  static Bootstrap resample(const Sample& sample, std::int64_t replicates, Backend on = backend()) {
    return bootstrap(sample.batch(), {.estimator = Estimator::kLogistic,
                                      .replicates = replicates,
                                      .level = 0.8,
                                      .seed = 1,
                                      .keep_replicates = true,
                                      .backend = on});
  }

  // Fits one predictor `x` as group 1, and checks that a healthy group 0 has the bits that it has alone.
  static Fit beside_healthy(const Numbers& x, const Numbers& y) {
    const Sample healthy = random_sample({.sizes = {40}, .columns = 2, .binary = true});
    Sample bad{.columns = 2, .constant = 0, .offsets = {0, std::ssize(y)}, .y = y};
    for (const double value : x) bad.x.insert(bad.x.end(), {1, value});
    Sample both = healthy;
    both.append(bad);
    Fit result = solve(both);
    EXPECT_EQ(result.status(0), Status::kOk);
    EXPECT_TRUE(problems_agree(result, 0, solve(healthy), 0, repeatability()));
    return result;
  }
};
MANYFIT_ON_EVERY_BACKEND(Logistic);

::testing::AssertionResult is_right(const Fit& result, const Sample& sample) {
  return matches_textbook(result, sample, kDigits, Estimator::kLogistic);
}

TEST_P(Logistic, GroupsOfUnevenSize) {
  const Sample sample = random_sample({.sizes = {33, 63, 127, 129, 257, 4097, 50, 41, 70}, .binary = true});
  EXPECT_TRUE(is_right(solve(sample), sample));
}

TEST_P(Logistic, NarrowAndWide) {
  for (const std::int64_t columns : {1, 2, 7, 19}) {
    for (const std::int64_t constant : {-1, 0}) {
      const Sample sample =
          random_sample({.sizes = {20 * columns + 11}, .columns = columns, .constant = constant, .binary = true});
      EXPECT_TRUE(is_right(solve(sample), sample)) << columns << " columns, constant " << constant;
    }
  }
}

TEST_P(Logistic, FittedValuesAndLikelihood) {
  const Sample sample = random_sample({.sizes = {131}, .binary = true});
  const TextbookFit expected = textbook_logistic(sample);
  const Fit result = solve(sample);
  const Table models = result.models();
  EXPECT_TRUE(all_near(result.rows()["fitted"], expected.fitted, kDigits));
  EXPECT_TRUE(all_near(models["deviance"], {expected.rss}, 1e-10));
  EXPECT_TRUE(all_near(models["aic"], {expected.rss + 6}, 1e-10));
  const Sample intercept_only{.columns = 1, .offsets = sample.offsets, .x = Numbers(131, 1), .y = sample.y};
  EXPECT_TRUE(all_near(models["null_deviance"], {textbook_logistic(intercept_only).rss}, 1e-10));
  EXPECT_TRUE(models["r_squared"].is_missing(0));
}

TEST_P(Logistic, WeightsAndFrequency) {
  const Sample weighted = random_sample({.sizes = {60, 140}, .weights = true, .binary = true});
  EXPECT_TRUE(is_right(solve(weighted), weighted));
  const Sample counted = random_sample({.sizes = {60, 140}, .frequency = true, .binary = true});
  EXPECT_TRUE(is_right(solve(counted), counted.repeated()));
  EXPECT_TRUE(fits_agree(solve(counted), solve(counted.repeated()), kDigits));
}

TEST_P(Logistic, AliasedColumnIsNullAndTheOthersStand) {
  Sample sample = random_sample({.sizes = {80, 80}, .columns = 4, .binary = true});
  for (std::int64_t row = 0; row < 80; ++row) sample.at(row, 2) = -2 * sample.at(row, 1);
  const Fit result = solve(sample);
  EXPECT_EQ(result.status(0), Status::kRankDeficient);
  EXPECT_TRUE(is_right(result, sample));
}

TEST_P(Logistic, SeparationGetsAStatusAndNoNumbers) {
  const std::vector<std::pair<Numbers, Numbers>> cases = {
      {{0, 0, 0, 0, 1, 1, 1, 1}, {0, 1, 0, 1, 1, 1, 1, 1}},  // One level has only successes.
      {sequence(8), {0, 0, 0, 0, 1, 1, 1, 1}},
      {{1, 2, 3, 4, 4, 5, 6, 7}, {1, 1, 1, 1, 0, 0, 0, 0}},  // The outcomes touch at 4.
      {sequence(8, 1.8e9), {0, 0, 0, 1, 1, 1, 1, 1}},
      {{0, 1e-3, 2e-3, 1000}, {0, 0, 1, 1}},
      {sequence(8), Numbers(8, 0)},
      {sequence(8), Numbers(8, 1)}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(i);
    const Fit result = beside_healthy(cases[i].first, cases[i].second);
    EXPECT_EQ(result.status(1), Status::kSeparated);
    const Table table = result.coefficients();
    for (const char* column : {"estimate", "std_error", "p_value", "conf_low", "conf_high"})
      EXPECT_TRUE(table[column].is_missing(3)) << column;
  }
}

// With one predictor, the estimates exist exactly when the two outcomes' ranges overlap in more than a point.
TEST_P(Logistic, SeparationVerdictsOnRandomSmallGroups) {
  Sample sample = random_sample({.sizes = Random(5).integers(sized(1500, 40), 4, 12), .columns = 2, .binary = true});
  for (std::int64_t row = 0; row < sample.rows(); ++row) {
    // Ties in the first half of the groups, and heavy tails in the second.
    double& x = sample.at(row, 1);
    x = row < sample.offsets[sample.problems() / 2] ? std::round(2 * x) : std::sinh(3 * x);
  }
  const Fit result = solve(sample);
  for (std::int64_t group = 0; group < sample.problems(); ++group) {
    Numbers least(2, kInfinity);
    Numbers most(2, -kInfinity);
    for (std::int64_t row = sample.offsets[group]; row < sample.offsets[group + 1]; ++row) {
      const auto outcome = static_cast<std::size_t>(sample.y[row]);
      least[outcome] = std::min(least[outcome], sample.at(row, 1));
      most[outcome] = std::max(most[outcome], sample.at(row, 1));
    }
    const bool overlaps = least[0] < most[1] && least[1] < most[0];
    const bool constant = least[0] == most[1] && least[1] == most[0] && least[0] == most[0];
    const Status otherwise = constant ? Status::kRankDeficient : Status::kSeparated;
    EXPECT_EQ(result.status(group), overlaps ? Status::kOk : otherwise) << "group " << group;
  }
}

TEST_P(Logistic, NearSeparationIsFitted) {
  Numbers y(60, 0);
  std::fill(y.begin() + 30, y.end(), 1);
  std::swap(y[29], y[30]);
  const Fit result = beside_healthy(sequence(60, -29.5), y);
  ASSERT_EQ(result.status(1), Status::kOk);
  // At the maximum, the residuals are orthogonal to the predictor.
  double score = 0;
  for (int row = 0; row < 60; ++row)
    score += (row - 29.5) * (y[row] - 1 / (1 + std::exp(-result.estimate()[2] - result.estimate()[3] * (row - 29.5))));
  EXPECT_NEAR(score, 0, kDigits);
}

// Its fitted probability rounds to 1, which is not separation: the other rows hold the estimate.
TEST_P(Logistic, OutlierOnTheRightSideChangesNothing) {
  Numbers x = sequence(12);
  Numbers y = {0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1};
  const Fit expected = beside_healthy(x, y);
  x.push_back(0);
  y.push_back(1);
  for (const double outlier : {1e3, 1e6, 1e9, 1e12}) {
    x.back() = outlier;
    EXPECT_TRUE(problems_agree(beside_healthy(x, y), 1, expected, 1, kDigits)) << outlier;
  }
}

TEST_P(Logistic, OutlierOnTheWrongSideIsFitted) {
  Sample sample = random_sample({.sizes = {200}, .columns = 2, .binary = true});
  sample.at(0, 1) = 1e4;
  sample.y[0] =
      textbook_logistic(random_sample({.sizes = {200}, .columns = 2, .binary = true})).estimate[1] > 0 ? 0 : 1;
  EXPECT_TRUE(is_right(solve(sample), sample));
}

TEST_P(Logistic, TimestampsAndExtremeUnitsOnlyRescaleTheSlope) {
  const Numbers y = {0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1};
  const Fit plain = beside_healthy(sequence(12), y);
  for (const auto& [origin, unit] :
       std::vector<std::pair<double, double>>{{1.8e9, 1}, {1.8e12, 86'400'000}, {0, 1e150}, {0, 1e-150}}) {
    Numbers x = sequence(12);
    for (double& value : x) value = origin + unit * value;
    const Fit result = beside_healthy(x, y);
    EXPECT_TRUE(all_near(Numbers{result.estimate()[3] * unit, result.std_error()[3] * unit},
                         {plain.estimate()[3], plain.std_error()[3]}, kDigits))
        << "from " << origin << " in steps of " << unit;
  }
}

TEST_P(Logistic, AnInteractionWithTimestampsConverges) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  Numbers g;
  Numbers day;
  Numbers z;
  Numbers y;
  for (std::int64_t row = 0; row < sized(100, 8) * 200; ++row) {
    g.push_back(std::floor(static_cast<double>(row) / 200));
    day.push_back(static_cast<double>(random() % 30));
    z.push_back(static_cast<double>(random() % 2));
    y.push_back(static_cast<double>(random() % 60) < 15 + day.back() ? 1 : 0);
  }
  Table data;
  data.add("g", g).add("day", day).add("z", z).add("y", y);
  const FitOptions options{.by = {"g"}, .estimator = Estimator::kLogistic, .backend = backend()};
  const Fit plain = fit("y ~ day * z", data, options);
  const Fit shifted = fit("y ~ I(day + 1.8e9) * z", data, options);
  for (std::int64_t group = 0; group < plain.size(); ++group) {
    ASSERT_EQ(shifted.status(group), Status::kOk) << "group " << group;
    const auto interaction = static_cast<std::size_t>(4 * group + 3);
    EXPECT_NEAR(shifted.estimate()[interaction], plain.estimate()[interaction], 1e-5 * plain.std_error()[interaction]);
  }
}

TEST_P(Logistic, BadResponsesGetAStatus) {
  EXPECT_EQ(beside_healthy(sequence(4), {0, 1, 2, 0}).status(1), Status::kInvalidResponse);
  EXPECT_EQ(beside_healthy(sequence(4), {-1, 1, 1, -1}).status(1), Status::kInvalidResponse);
  EXPECT_EQ(beside_healthy(sequence(4), Numbers(4, kNull)).status(1), Status::kEmpty);
  EXPECT_EQ(beside_healthy({1, 2, kInfinity, 4}, {0, 1, 1, 0}).status(1), Status::kNonFinite);
}

TEST_P(Logistic, ReplicatesAreFitsOfTheirRows) {
  const std::vector<Integers> resamples = resamples_of(70, 0, 19, 1);
  const Sample plain = random_sample({.sizes = {70}, .binary = true});
  Sample aliased = plain;
  for (std::int64_t row = 0; row < 70; ++row) aliased.at(row, 2) = 2 * aliased.at(row, 1);
  for (const Sample& sample :
       {plain, aliased, random_sample({.sizes = {70}, .constant = 2, .weights = true, .binary = true})}) {
    const std::vector<Numbers> actual = replicates_of(resample(sample, 19), 0);
    std::vector<Numbers> expected(3);
    for (const Integers& rows : resamples) {
      const Numbers estimate = textbook_logistic(sample.pick_rows(rows)).estimate;
      for (std::size_t term = 0; term < 3; ++term) expected[term].push_back(estimate[term]);
    }
    for (std::size_t term = 0; term < 3; ++term) EXPECT_TRUE(all_near(actual[term], expected[term], kDigits, 0.1));
  }
}

TEST_P(Logistic, BootstrapInGroupsAgreesWithEigenAndWithRepeatedRows) {
  const Sample sample = random_sample({.sizes = {60, 0, 181, 3}, .frequency = true, .binary = true});
  const Bootstrap actual = resample(sample, sized(67, 19));
  const Bootstrap expected = resample(sample.repeated(), sized(67, 19), Backend::kEigen);
  EXPECT_TRUE(replicates_agree(actual, expected, kDigits));
  EXPECT_TRUE(bootstraps_agree(actual, expected, kDigits));
}

// Dropping them quietly would cut off the upper tail.
TEST_P(Logistic, ManySeparatedReplicatesLeaveNoInterval) {
  Sample sample{.columns = 2, .constant = 0, .offsets = {0, 10}, .y = {0, 0, 0, 0, 1, 0, 1, 1, 1, 1}};
  for (const double x : sequence(10)) sample.x.insert(sample.x.end(), {1, x});
  const Bootstrap result = resample(sample, 49);
  const Numbers slopes = replicates_of(result, 0)[1];
  const std::vector<Integers> resamples = resamples_of(10, 0, 49, 1);
  for (std::size_t replicate = 0; replicate < 49; ++replicate) {
    const Integers& rows = resamples[replicate];
    const bool overlaps =
        std::ranges::count(rows, 4) > 0 && std::ranges::count(rows, 5) > 0 && (rows.front() < 4 || rows.back() > 5);
    EXPECT_EQ(std::isfinite(slopes[replicate]), overlaps) << "replicate " << replicate;
  }
  const Table table = result.coefficients();
  EXPECT_EQ(result.status(0), Status::kOk);
  EXPECT_FALSE(std::isfinite(table["conf_high"].number(1)));
  EXPECT_FALSE(table["note"].is_missing(1));
}

}  // namespace
}  // namespace manyfit::test
