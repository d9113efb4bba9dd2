#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/resamples.hpp"
#include "tests/support/samples.hpp"
#include "tests/support/textbook.hpp"

namespace manyfit::test {
namespace {

constexpr double kDigits = 1e-9;

class Bootstrapping : public EveryBackend {
 protected:
  static BootstrapOptions options(std::int64_t replicates, Strings by = {}) {
    return {.by = std::move(by),
            .replicates = replicates,
            .level = 0.8,
            .seed = 7,
            .keep_replicates = true,
            .backend = backend()};
  }

  // eigen refits every resample for real.
  static void expect_same_as_eigen(const Sample& sample, std::int64_t replicates) {
    BootstrapOptions plain = options(replicates);
    plain.backend = Backend::kEigen;
    const Bootstrap actual = bootstrap(sample.batch(), options(replicates));
    const Bootstrap expected = bootstrap(sample.batch(), plain);
    EXPECT_TRUE(replicates_agree(actual, expected, kDigits));
    EXPECT_TRUE(bootstraps_agree(actual, expected, kDigits));
  }

  // Each replicate is measured against its own standard error, which an outlier that it lacks does not inflate.
  static void expect_fresh_fits(const Sample& sample, std::int64_t replicates) {
    const Bootstrap result = bootstrap(sample.batch(), options(replicates));
    for (std::int64_t problem = 0; problem < sample.problems(); ++problem) {
      const Sample own = sample.pick_problems({problem});
      const std::vector<Numbers> actual = replicates_of(result, problem);
      const std::vector<Integers> resamples = resamples_of(own.rows(), problem, replicates, result.seed());
      for (std::int64_t replicate = 0; replicate < replicates; ++replicate) {
        ASSERT_EQ(std::ssize(resamples[replicate]), own.rows());
        const TextbookFit expected = textbook_fit(own.pick_rows(resamples[replicate]));
        for (std::int64_t term = 0; term < sample.columns; ++term) {
          ASSERT_TRUE(
              all_near(slice(actual[term], replicate, 1), {expected.estimate[term]}, kDigits, expected.std_error[term]))
              << "problem " << problem << ", replicate " << replicate << ", term " << term;
        }
      }
    }
  }
};
MANYFIT_ON_EVERY_BACKEND(Bootstrapping);

#define SKIP_ON_EIGEN() \
  if (backend() == Backend::kEigen) GTEST_SKIP() << "eigen is what this test compares with."

Numbers interval_of(const Table& coefficients, std::int64_t row) {
  return {coefficients["conf_low"].number(row), coefficients["conf_high"].number(row)};
}

TEST_P(Bootstrapping, ReplicatesAreFitsOfTheirRows) {
  expect_fresh_fits(random_sample({.sizes = {17, 33}}), 37);
  expect_fresh_fits(random_sample({.sizes = {21}, .constant = -1, .weights = true}), 37);
  expect_fresh_fits(random_sample({.sizes = {21}, .constant = 2, .noise = 1e-4}), 37);
}

TEST_P(Bootstrapping, ColumnThatIsConstantInOnlySomeResamples) {
  Sample sample = random_sample({.sizes = {15, 15}, .constant = -1});
  for (std::int64_t row = 1; row < 30; ++row) sample.at(row, 1) = -2.5;
  expect_fresh_fits(sample, 37);
}

TEST_P(Bootstrapping, EveryLayoutGivesTheSameReplicates) {
  Sample sample = random_sample({.sizes = Integers(5, 23), .weights = true});
  const std::vector<float> x(sample.x.begin(), sample.x.end());
  sample.x.assign(x.begin(), x.end());
  const Bootstrap expected = bootstrap(sample.batch(), options(19));
  const Numbers by_column = sample.column_major(23);
  Batch stacked = Batch::stacked(sample.x.data(), sample.y.data(), 5, 23, 3);
  stacked.weights = {.data = sample.weights.data(), .problem_stride = 23};
  for (const Array& layout :
       {stacked.x, Array{by_column.data(), Type::kFloat64, 1, 23, 69}, Array{x.data(), Type::kFloat32, 3, 1, 69}}) {
    stacked.x = layout;
    const Bootstrap actual = bootstrap(stacked, options(19));
    EXPECT_TRUE(replicates_agree(actual, expected, kDigits));
    EXPECT_TRUE(bootstraps_agree(actual, expected, kDigits));
  }
}

TEST_P(Bootstrapping, GivenResamplesCountOnlyTheUsedRows) {
  Sample sample = random_sample({.sizes = {12}, .weights = true});
  sample.y[0] = kNull;
  sample.weights[1] = 0;
  const Integers positions = Random(1).integers(30, 0, 9);
  BootstrapOptions given = options(1999);
  given.indices = positions;
  const std::vector<Numbers> actual = replicates_of(bootstrap(sample.batch(), given), 0);
  Numbers expected;
  for (std::int64_t replicate = 0; replicate < 3; ++replicate) {
    Integers rows(10);
    for (std::int64_t draw = 0; draw < 10; ++draw) rows[draw] = 2 + positions[10 * replicate + draw];
    expected.push_back(textbook_fit(sample.pick_rows(rows)).estimate[1]);
  }
  EXPECT_TRUE(all_near(actual[1], expected, kDigits));
}

TEST_P(Bootstrapping, ReplicatesWithoutAnOutlierKeepAllTheirDigits) {
  Sample sample = random_sample({.sizes = {31, 31, 31, 31}, .columns = 2});
  sample.at(31 + 30, 1) = 1e9;
  sample.y[62] = 1e9;
  sample.at(93 + 15, 1) = 1e5;
  sample.y[93 + 15] = -1e12;
  expect_fresh_fits(sample, 41);
}

TEST_P(Bootstrapping, RowCountsAroundTilesAndLeaves) {
  SKIP_ON_EIGEN();
  expect_same_as_eigen(random_sample({.sizes = {1, 2, 0, 5, 12, 31, 33, 127, 129, 255, 256, 257, 513, 771}}),
                       sized(67, 19));
  expect_same_as_eigen(random_sample({.sizes = {4097, sized(20'011, 9)}, .weights = true}), sized(35, 11));
}

TEST_P(Bootstrapping, ReplicateCountsAroundVectorsAndWarps) {
  SKIP_ON_EIGEN();
  for (const std::int64_t replicates : {2, 7, 33, 129, 1031}) {
    SCOPED_TRACE(replicates);
    expect_same_as_eigen(random_sample({.sizes = {19, 23}}), replicates);
  }
}

TEST_P(Bootstrapping, NarrowAndWide) {
  SKIP_ON_EIGEN();
  for (const std::int64_t columns : {1, 2, 4, 5, 6, 7, 8, 9, 12, 17, 33, 70}) {
    SCOPED_TRACE(columns);
    expect_same_as_eigen(random_sample({.sizes = {4 * columns + 11}, .columns = columns}), 13);
  }
}

TEST_P(Bootstrapping, RareLevelsOutliersAndAliasedColumns) {
  SKIP_ON_EIGEN();
  constexpr std::int64_t kRows = 40;
  Sample sample = random_sample({.sizes = Integers(7, kRows), .columns = 4});
  for (std::int64_t row = 0; row < kRows; ++row) {
    sample.at(row, 2) = row == 7 ? 1 : 0;
    sample.at(kRows + row, 1) = row < 2 ? 0 : 1;
    sample.at(2 * kRows + row, 2) = 2 * sample.at(2 * kRows + row, 1);
    sample.at(3 * kRows + row, 3) = 1.8e9 + static_cast<double>(row);
  }
  sample.at(4 * kRows + 3, 1) = 1e6;
  sample.y[5 * kRows + 3] = 1e6;
  sample.y[6 * kRows + 3] = kInfinity;
  expect_same_as_eigen(sample, 67);
}

TEST_P(Bootstrapping, ResampleThatLosesRankNullsEachCoefficientInvolved) {
  Table data;
  data.add("x", sequence(9)).add("y", Numbers{2, 1, 4, 3, 7, 5, 9, 6, 8});
  data.add("f", Strings{"a", "a", "b", "b", "b", "c", "c", "c", "c"});
  BootstrapOptions given = options(4);
  const Integers resamples = {0, 1, 2, 3, 4, 5, 6, 7, 8,   // All rows.
                              0, 1, 1, 2, 3, 4, 4, 4, 4,   // No c.
                              2, 3, 4, 5, 6, 7, 8, 8, 8,   // No baseline.
                              0, 0, 0, 2, 2, 2, 5, 5, 5};  // The level determines x.
  given.indices = resamples;
  const Bootstrap result = bootstrap("y ~ x + f", data, given);
  const std::vector<Numbers> replicates = replicates_of(result, 0);
  const auto refit = [&](std::int64_t replicate) {
    const Fit fresh =
        fit("y ~ x + f", rows_of(data, {resamples.begin() + 9 * replicate, resamples.begin() + 9 * (replicate + 1)}));
    return Numbers(fresh.estimate().begin(), fresh.estimate().end());
  };
  EXPECT_TRUE(all_near(replicates[0], {refit(0)[0], refit(1)[0], kNull, kNull}, kDigits));
  EXPECT_TRUE(all_near(replicates[1], {refit(0)[1], refit(1)[1], refit(2)[1], kNull}, kDigits));
  EXPECT_TRUE(all_near(replicates[2], {refit(0)[2], refit(1)[2], kNull, kNull}, kDigits));
  EXPECT_TRUE(all_near(replicates[3], {refit(0)[3], kNull, kNull, kNull}, kDigits));
  EXPECT_EQ(numbers(result.coefficients()["valid_replicates"]), (Numbers{2, 3, 2, 1}));
}

TEST_P(Bootstrapping, SummariesFollowTheirDefinitions) {
  Sample sample = random_sample({.sizes = {25, 140, 30}, .weights = true});
  for (double& y : sample.y) y = std::exp(y);
  sample.at(170, 1) = 1e6;  // A leverage so near 1 that the jackknife's closed form cancels.
  for (const Interval interval : {Interval::kPercentile, Interval::kBca}) {
    BootstrapOptions chosen = options(250);
    chosen.interval = interval;
    const Bootstrap result = bootstrap(sample.batch(), chosen);
    const Table table = result.coefficients();
    for (std::int64_t problem = 0; problem < 3; ++problem) {
      const Numbers estimate = textbook_fit(sample.pick_problems({problem})).estimate;
      const Numbers acceleration = textbook_acceleration(sample.pick_problems({problem}));
      const std::vector<Numbers> replicates = replicates_of(result, problem);
      for (std::int64_t term = 0; term < 3; ++term) {
        SCOPED_TRACE(::testing::Message() << name_of(interval) << ", problem " << problem << ", term " << term);
        const Numbers& values = replicates[term];
        const double mean = std::reduce(values.begin(), values.end()) / 250;
        double squares = 0;
        for (const double value : values) squares += (value - mean) * (value - mean);
        const double error = std::sqrt(squares / 249);
        const std::int64_t row = 3 * problem + term;
        EXPECT_TRUE(
            all_near(Numbers{table["estimate"].number(row), table["bias"].number(row), table["std_error"].number(row)},
                     {estimate[term], mean - estimate[term], error}, kDigits, error));
        EXPECT_TRUE(all_near(interval_of(table, row),
                             interval == Interval::kBca ? textbook_bca(values, 0.8, estimate[term], acceleration[term])
                                                        : textbook_percentile(values, 0.8),
                             kDigits, error));
      }
    }
  }
}

// Without the level's only row, its coefficient is lost and the closed form for the others is 0 / 0.
TEST_P(Bootstrapping, JackknifeCopesWithALeverageOfOne) {
  Sample sample = random_sample({.sizes = {20}});
  for (std::int64_t row = 0; row < 20; ++row) sample.at(row, 2) = row == 4 ? 1 : 0;
  const Bootstrap result = bootstrap(sample.batch(), options(199));
  const Numbers expected = textbook_bca(replicates_of(result, 0)[1], 0.8, textbook_fit(sample).estimate[1],
                                        textbook_acceleration(sample)[1]);
  EXPECT_TRUE(all_near(interval_of(result.coefficients(), 1), expected, kDigits));
}

// The replicates differ by rounding alone, which must not decide whether there is an interval.
TEST_P(Bootstrapping, ExactFitHasAnIntervalOfNoWidth) {
  Sample sample = random_sample({.sizes = Integers(sized(40, 6), 25), .columns = 2});
  Numbers expected;
  for (std::int64_t row = 0; row < sample.rows(); ++row) {
    const double slope = row % 50 < 25 ? 0.3 : 0;
    sample.y[row] = 0.1 + slope * sample.at(row, 1);
    if (row % 25 == 0) expected.insert(expected.end(), {0.1, slope});
  }
  const Table table = bootstrap(sample.batch(), options(39)).coefficients();
  EXPECT_TRUE(all_near(table["conf_low"], expected, 1e-12));
  EXPECT_TRUE(all_near(table["conf_high"], expected, 1e-12));
}

// A sixth of these replicates equal the estimate but for rounding.
TEST_P(Bootstrapping, TiesWithTheEstimateCountHalf) {
  Sample sample = random_sample({.sizes = {30}, .columns = 1});
  for (std::int64_t row = 0; row < 30; ++row) sample.y[row] = row % 4 == 0 ? 0.7 : 0.1;
  const Bootstrap result = bootstrap(sample.batch(), options(499));
  EXPECT_TRUE(all_near(interval_of(result.coefficients(), 0),
                       textbook_bca(replicates_of(result, 0)[0], 0.8, 0.26, textbook_acceleration(sample)[0]),
                       kDigits));
}

TEST_P(Bootstrapping, FrequencyEqualsRepeatedRows) {
  for (const bool weights : {false, true}) {
    Sample sample = random_sample({.sizes = {20, 200, 12}, .weights = weights, .frequency = true});
    sample.frequency[225] = 600;
    const Bootstrap counted = bootstrap(sample.batch(), options(37));
    const Bootstrap repeated = bootstrap(sample.repeated().batch(), options(37));
    EXPECT_TRUE(replicates_agree(counted, repeated, kDigits));
    EXPECT_TRUE(bootstraps_agree(counted, repeated, kDigits));
  }
}

TEST_P(Bootstrapping, IncompleteAndWeightlessRowsAreNeverDrawn) {
  Sample sample = random_sample({.sizes = {300}, .weights = true});
  Integers used;
  for (std::int64_t row = 0; row < 300; ++row) {
    if (row % 17 == 0) {
      sample.weights[row] = 0;
    } else if (row % 23 == 0) {
      sample.at(row, 2) = kNull;
    } else {
      used.push_back(row);
    }
  }
  const Bootstrap actual = bootstrap(sample.batch(), options(37));
  const Bootstrap expected = bootstrap(sample.pick_rows(used).batch(), options(37));
  EXPECT_TRUE(replicates_agree(actual, expected, kDigits));
  EXPECT_TRUE(all_near(actual.coefficients()["conf_low"], numbers(expected.coefficients()["conf_low"]), kDigits));
}

TEST_P(Bootstrapping, MoreReplicatesExtendTheSameSequence) {
  const Sample sample = random_sample({.sizes = {300}});
  const std::vector<Numbers> few = replicates_of(bootstrap(sample.batch(), options(5)), 0);
  const std::vector<Numbers> many = replicates_of(bootstrap(sample.batch(), options(sized(1000, 70))), 0);
  for (std::size_t term = 0; term < 3; ++term)
    EXPECT_TRUE(all_near(slice(many[term], 0, 5), few[term], repeatability(), 1));
}

TEST_P(Bootstrapping, GroupIgnoresTheOthersAndHowItsKeyIsStored) {
  const Sample sample = random_sample({.sizes = {20, 600, 45}});
  const std::vector<Numbers> expected =
      replicates_of(bootstrap(sample.formula(), sample.table(), options(21, {"g"})), 2);
  for (const Column& key : {column_of(Numbers(45, 2)), Column::text(Strings(45, "2"))}) {
    Table alone = sample.pick_problems({2}).table();
    const std::vector<Numbers> actual =
        replicates_of(bootstrap(sample.formula(), alone.add("key", key), options(21, {"key"})), 0);
    for (std::size_t term = 0; term < 3; ++term)
      EXPECT_TRUE(all_near(actual[term], expected[term], repeatability(), 1));
  }
}

TEST_P(Bootstrapping, MatricesAndTablesShareTheirStreams) {
  const Sample sample = random_sample({.sizes = {20, 30, 25}, .weights = true});
  BootstrapOptions grouped = options(21, {"g"});
  grouped.weights = "w";
  EXPECT_TRUE(replicates_agree(bootstrap(sample.formula(), sample.table(), grouped),
                               bootstrap(sample.batch(), options(21)), kDigits));
}

TEST_P(Bootstrapping, GroupsAndSeedsHaveStreamsOfTheirOwn) {
  const Sample twins = random_sample({.sizes = {30}, .columns = 1}).pick_problems({0, 0});
  std::set<double> distinct;
  for (const std::uint64_t seed : {0ULL, 1ULL, 1ULL << 32, 1ULL << 63}) {
    BootstrapOptions seeded = options(10);
    seeded.seed = seed;
    for (const double value : numbers(bootstrap(twins.batch(), seeded).replicates()["estimate"]))
      distinct.insert(value);
  }
  EXPECT_EQ(distinct.size(), 80);
}

TEST_P(Bootstrapping, FreshSeedIsReportedAndRepeatsTheRun) {
  const Sample sample = random_sample({.sizes = {30}});
  BootstrapOptions unseeded = options(21);
  unseeded.seed.reset();
  const Bootstrap first = bootstrap(sample.batch(), unseeded);
  EXPECT_NE(bootstrap(sample.batch(), unseeded).seed(), first.seed());
  unseeded.seed = first.seed();
  EXPECT_TRUE(replicates_agree(bootstrap(sample.batch(), unseeded), first, repeatability()));
}

TEST_P(Bootstrapping, KeepingTheReplicatesChangesNothing) {
  const Sample sample = random_sample({.sizes = {30, 0, 12}});
  BootstrapOptions lean = options(99);
  lean.keep_replicates = false;
  EXPECT_TRUE(
      bootstraps_agree(bootstrap(sample.batch(), lean), bootstrap(sample.batch(), options(99)), repeatability()));
}

TEST_P(Bootstrapping, BadGroupsGetNullsAndLeaveTheOthersAlone) {
  Sample sample = random_sample({.sizes = {20, 20, 20, 20}});
  const Bootstrap healthy = bootstrap(sample.batch(), options(37));
  std::fill_n(sample.y.begin(), 20, kNull);
  sample.at(45, 1) = kInfinity;
  const Bootstrap result = bootstrap(sample.batch(), options(37));
  EXPECT_EQ(strings(result.models()["status"]), (Strings{"empty", "ok", "non_finite", "ok"}));
  for (const std::int64_t problem : {0, 2}) {
    EXPECT_TRUE(all_near(slice(numbers(result.coefficients()["conf_low"]), problem, 3), Numbers(3, kNull), 0));
    EXPECT_EQ(slice(numbers(result.coefficients()["valid_replicates"]), problem, 3), Numbers(3, 0));
    EXPECT_TRUE(all_near(replicates_of(result, problem)[1], Numbers(37, kNull), 0));
    EXPECT_TRUE(problems_agree(result, problem + 1, healthy, problem + 1, repeatability()));
  }
}

TEST_P(Bootstrapping, AbsentBaselineStaysNull) {
  Table data = random_sample({.sizes = {24, 24}}).table();
  Numbers level(48);
  for (int row = 0; row < 48; ++row) level[row] = row < 24 ? row % 3 : 1 + row % 2;
  const Table table = bootstrap("y ~ x1 + factor(level)", data.add("level", level), options(37, {"g"})).coefficients();
  for (const char* column : {"estimate", "bias", "std_error", "conf_low", "conf_high"}) {
    for (std::int64_t row = 0; row < 8; ++row)
      EXPECT_EQ(table[column].is_missing(row), row == 4 || row > 5) << column << ", row " << row;
  }
}

TEST_P(Bootstrapping, TablesHaveTheDocumentedColumnsAndOrder) {
  const Bootstrap result = bootstrap("y ~ x1", random_sample({.sizes = {9, 9}}).table(), options(2, {"g"}));
  EXPECT_EQ(result.coefficients().names(), (Strings{"g", "term", "estimate", "bias", "std_error", "conf_low",
                                                    "conf_high", "valid_replicates", "note"}));
  const Table replicates = result.replicates();
  EXPECT_EQ(replicates.names(), (Strings{"g", "term", "replicate", "estimate"}));
  EXPECT_EQ(numbers(replicates["g"]), (Numbers{0, 0, 0, 0, 1, 1, 1, 1}));
  EXPECT_EQ(replicates["term"].string(2), "x1");
  EXPECT_EQ(numbers(replicates["replicate"]), (Numbers{0, 1, 0, 1, 0, 1, 0, 1}));
}

}  // namespace
}  // namespace manyfit::test
