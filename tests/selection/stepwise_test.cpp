#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "tests/selection/paths.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/samples.hpp"

namespace manyfit::test {
namespace {

using Stepwise = EveryBackend;
MANYFIT_ON_EVERY_BACKEND(Stepwise);

constexpr auto kForward = SelectMethod::kForward;
constexpr auto kBackward = SelectMethod::kBackward;
constexpr auto kBoth = SelectMethod::kBoth;

const Numbers kX = {1, 2, 3, 4, 5, 6, 7, 8};
const Numbers kY = {1.2, 1.9, 3.3, 3.8, 5.1, 6.2, 6.8, 8.1};
/// Nearly uncorrelated with what x leaves of y.
const Numbers kNoise = {1, 1, 0, 0, -1, -1, -1, 0};

Numbers times(Numbers values, double factor, double offset = 0) {
  for (double& value : values) value = value * factor + offset;
  return values;
}

Table line() { return Table().add("y", kY).add("x", kX).add("z", kNoise); }

/// Groups in which each effect has its own size, with two factors and a column that is the sum of two others.
Table mixed_groups(std::int64_t groups, std::int64_t most_rows, std::uint64_t seed) {
  Random random(seed);
  std::map<std::string, Numbers> columns;
  Strings f;
  for (std::int64_t group = 0; group < groups; ++group) {
    const Numbers slopes = {random.normal(), random.normal(), random.normal(), random.normal()};
    for (std::int64_t rows = 4 + random.below(most_rows - 3); rows > 0; --rows) {
      const double a = random.normal();
      const double b = a + random.normal();
      // Every third group lacks the baseline, and every third the last level.
      const std::int64_t level = group % 3 == 0 ? random.below(3) : random.below(2) + group % 3 - 1;
      const auto code = static_cast<double>(level);
      f.emplace_back(1, static_cast<char>('p' + level));
      columns["g"].push_back(static_cast<double>(group));
      columns["a"].push_back(a);
      columns["b"].push_back(b);
      columns["sum"].push_back(a + b);
      columns["t"].push_back(1.8e9 + random.normal());
      columns["h"].push_back(static_cast<double>(random.below(3)));
      columns["w"].push_back(0.5 + random.uniform());
      columns["k"].push_back(static_cast<double>(random.below(4)));
      columns["y"].push_back(slopes[0] * a + slopes[1] * b + (slopes[2] + slopes[3] * a) * code + random.normal());
    }
  }
  Table table;
  for (auto& [name, values] : columns) table.add(name, column_of(std::move(values)));
  return table.add("f", f);
}

void expect_same_search(const Selection& actual, const Selection& expected, double relative) {
  ASSERT_EQ(moves_of(actual), moves_of(expected));
  EXPECT_EQ(numbers(actual.path()["rank"]), numbers(expected.path()["rank"]));
  EXPECT_TRUE(all_near(actual.path()["rss"], numbers(expected.path()["rss"]), relative));
  EXPECT_TRUE(fits_agree(actual, expected, relative));
}

TEST_P(Stepwise, AgreesWithFittingEveryCandidate) {
  if (backend() == Backend::kEigen) GTEST_SKIP() << "This is the reference.";
  const Table data = mixed_groups(sized(37, 6), 70, 1);
  const Strings formulas = {"y ~ a * f + b + sum", "y ~ (a + b + f + factor(h))^2 + t", "y ~ 0 + f + factor(h) + a * b",
                            "y ~ a + b + t + h"};
  for (std::int64_t i = 0; i < 12; ++i) {
    SelectOptions options{.by = {"g"},
                          .weights = i % 2 == 0 ? "w" : "",
                          .frequency = i % 5 == 1 ? "k" : "",
                          .method = std::array{kBoth, kForward, kBackward}[i % 3],
                          .criterion = i < 6 ? Criterion::kAic : Criterion::kBic,
                          .backend = Backend::kEigen};
    if (i == 3 || i == 9) options.start = "a";
    SCOPED_TRACE(formulas[i % 4] + ", search " + std::to_string(i));
    const Selection expected = select(formulas[i % 4], data, options);
    options.backend = backend();
    expect_same_search(select(formulas[i % 4], data, options), expected, 1e-9);
  }
}

TEST_P(Stepwise, AgreesOnManyCandidates) {
  if (backend() == Backend::kEigen) GTEST_SKIP() << "This is the reference.";
  if (backend() == Backend::kCusolver && simulated()) GTEST_SKIP() << "Too many fits for the simulator.";
  const Sample sample = random_sample({.sizes = {150, 61}, .columns = 37, .constant = 2, .noise = 2});
  for (const SelectMethod method : {kForward, kBoth}) {
    expect_same_search(select(sample.batch(), {.method = method, .backend = backend()}),
                       select(sample.batch(), {.method = method, .backend = Backend::kEigen}), 1e-9);
  }
}

TEST_P(Stepwise, GivesTheSameBitsInAnyChunks) {
  const Table data = mixed_groups(sized(41, 5), 40, 2);
  const std::string formula = "y ~ a * f + b + sum";
  expect_same_search(select(formula, data, {.by = {"g"}, .backend = backend(), .threads = 3, .memory_limit = 1}),
                     select(formula, data, {.by = {"g"}, .backend = backend(), .threads = 1}), repeatability());
}

TEST_P(Stepwise, EndsWithADirectFitAndItsCriterion) {
  const Table data = line().add("w", times(kX, 0.1, 1));
  const Selection found =
      select("y ~ z + x", data, {.weights = "w", .criterion = Criterion::kBic, .backend = backend()});
  const Fit direct = fit("y ~ x", data, {.weights = "w", .backend = backend()});
  ASSERT_EQ(moves_of(found), (Strings{"start", "- z"}));
  EXPECT_EQ(chosen_in(found), direct.terms());
  EXPECT_TRUE(std::isnan(found.estimate()[1]));
  EXPECT_EQ(found.status(0), Status::kOk);
  for (const char* name : {"estimate", "std_error", "p_value", "conf_low"}) {
    EXPECT_TRUE(all_near(found.coefficients()[name], numbers(direct.coefficients()[name]), 1e-10)) << name;
  }
  const double full = fit("y ~ z + x", data, {.weights = "w", .backend = backend()}).models()["bic"].number(0);
  EXPECT_TRUE(all_near(found.path()["criterion"], {full, direct.models()["bic"].number(0)}, 1e-10));
  EXPECT_EQ(found.path()["criterion"].number(1), found.models()["bic"].number(0));
}

TEST_P(Stepwise, FrequencyMeansRepeatedRows) {
  const Sample sample = random_sample({.sizes = {15}, .columns = 4, .noise = 3, .frequency = true});
  expect_same_search(select(sample.batch(), {.criterion = Criterion::kBic, .backend = backend()}),
                     select(sample.repeated().batch(), {.criterion = Criterion::kBic, .backend = backend()}), 1e-10);
}

TEST_P(Stepwise, FixesItsRowsBeforeTheSearch) {
  Table data;
  data.add("y", Numbers{1.2, 1.9, 3.3, 3.8, 5.1, 6.2, 6.8, 8.1, 9.3, 9.8}).add("a", sequence(10));
  data.add("b", Numbers{kNull, kNull, 1, 0, 0, 1, 1, 0, 1, 0});
  const Selection found = select("y ~ a + b", data, {.method = kForward, .backend = backend()});
  EXPECT_TRUE(all_near(found.estimate(), {0.031325301, 0.987951807, 0.193975904}, 1e-8));
  EXPECT_EQ(found.models()["n"].number(0), 8);
  EXPECT_EQ(found.models()["n_dropped"].number(0), 2);
}

TEST_P(Stepwise, PrefersTheFirstOfDuplicates) {
  const Table data = line().add("u", times(kX, -0.3, 7)).add("v", kX);
  EXPECT_EQ(moves_of(select("y ~ u + x + v", data, {.method = kForward, .backend = backend()})),
            (Strings{"start", "+ u"}));
  EXPECT_EQ(moves_of(select("y ~ x + u + v", data, {.backend = backend()})), (Strings{"start", "- v", "- u"}));
}

TEST_P(Stepwise, FindsTheSmallestPerfectFit) {
  const Numbers start = times({0, 864, 2000, 3500, 5000, 7777, 8100, 9900}, 100, 1.8e9);
  Numbers end = start;
  const Numbers duration = {3, 1, 4, 1, 5, 9, 2, 6};
  for (std::size_t i = 0; i < end.size(); ++i) end[i] += duration[i];
  const Table data = line().add("start", start).add("end", end).add("duration", duration).add("u", times(kX, 0.1, 0.3));
  EXPECT_EQ(moves_of(select("duration ~ z + start + end + x", data, {.backend = backend()})),
            (Strings{"start", "- z", "- x"}));
  EXPECT_EQ(moves_of(select("u ~ z + y + x", data, {.method = kForward, .backend = backend()})),
            (Strings{"start", "+ x"}));
}

TEST_P(Stepwise, CanEndWithTheInterceptAlone) {
  const Table data = line().add("five", Numbers(8, 5)).add("u", Numbers{1, -1, -1, 1, 1, -1, -1, 1});
  for (const char* formula : {"five ~ x + z", "u ~ x", "y ~ 1"}) {
    EXPECT_EQ(chosen_in(select(formula, data, {.backend = backend()})), Strings{"(Intercept)"}) << formula;
  }
  const Selection nothing = select("u ~ 0 + x", data, {.backend = backend()});
  EXPECT_EQ(nothing.coefficients().rows(), 0);
  EXPECT_TRUE(all_near(nothing.models()["rss"], {8}, 1e-14));
}

TEST_P(Stepwise, LeavesADegreeOfFreedomAmongMoreCandidatesThanRows) {
  const Sample sample = random_sample({.sizes = {sized(9, 4)}, .columns = sized(30, 6)});
  for (const SelectMethod method : {kForward, kBoth}) {
    const Selection found = select(sample.batch(), {.method = method, .backend = backend()});
    EXPECT_EQ(found.status(0), Status::kOk);
    EXPECT_GE(found.models()["df_residual"].number(0), 1);
    expect_same_search(found, select(sample.batch(), {.method = method, .backend = Backend::kEigen}), 1e-8);
  }
}

TEST_P(Stepwise, KeepsAFactorWholeWhereALevelIsAbsent) {
  Table data;
  data.add("y", Numbers{1, 1.1, 5, 5.2, 5.1, 4.9, 9, 9.1}).add("g", Numbers{1, 1, 1, 1, 2, 2, 2, 2});
  data.add("f", Strings{"a", "a", "b", "b", "b", "b", "c", "c"});
  const Selection found = select("y ~ f", data, {.by = {"g"}, .method = kForward, .backend = backend()});
  EXPECT_EQ(numbers(found.path()["rank"]), (Numbers{1, 2, 1, 2}));
  EXPECT_TRUE(all_near(found.coefficients()["estimate"], {1.05, 4.05, kNull, kNull, kNull, kNull}, 1e-13));
  EXPECT_EQ(found.coefficients()["note"].string(3), "the baseline level is absent");
}

TEST_P(Stepwise, AFactorThatIsNotChosenNeedsNoBaseline) {
  const Table data =
      line().add("f", Strings{"a", "b", "c", "b", "b", "b", "c", "b"}).add("g", Numbers{1, 2, 2, 2, 2, 2, 2, 2});
  const Selection found = select("y ~ x + f", data, {.by = {"g"}, .criterion = Criterion::kBic, .backend = backend()});
  EXPECT_EQ(chosen_in(found), (Strings{"(Intercept)", "(Intercept)", "x"}));
  EXPECT_FALSE(found.coefficients()["estimate"].is_missing(1));
}

TEST_P(Stepwise, StartAndForcedBringTheTermsTheyNeed) {
  const Table data = line().add("f", Strings{"a", "b", "a", "b", "b", "a", "a", "b"});
  EXPECT_EQ(chosen_in(select("y ~ x * z", data, {.start = "1", .forced = "z:x", .backend = backend()})),
            (Strings{"(Intercept)", "x", "z", "x:z"}));
  EXPECT_EQ(moves_of(select("y ~ x * z", data, {.method = kBackward, .start = "z", .backend = backend()})),
            Strings{"start"});
  // Without an intercept, the second factor's columns are contrasts that need the first.
  EXPECT_EQ(chosen_in(select("y ~ 0 + f + (x > 4)", data, {.forced = "(x > 4)", .backend = backend()})),
            (Strings{"fa", "fb", "x > 4TRUE"}));
}

TEST_P(Stepwise, KeepsAConstantColumnOfAMatrix) {
  Numbers x = kNoise;
  x.insert(x.end(), 8, 2.0);
  x.insert(x.end(), kX.begin(), kX.end());
  const Batch batch = Batch::stacked(x.data(), kY.data(), 1, 8, 3, Order::kColumnMajor);
  for (const SelectMethod method : {kForward, kBoth}) {
    const Selection found = select(batch, {.method = method, .backend = backend()});
    EXPECT_EQ(moves_of(found), (Strings{"start", method == kForward ? "+ x2" : "- x0"}));
    EXPECT_EQ(chosen_in(found), (Strings{"x1", "x2"}));
  }
}

TEST_P(Stepwise, ABadGroupGetsAStatusAndNoPath) {
  Sample sample = random_sample({.sizes = {9, 0, 9, 9}});
  const Selection before = select(sample.batch(), {.backend = backend()});
  sample.at(10, 2) = kInfinity;
  const Selection found = select(sample.batch(), {.backend = backend()});
  EXPECT_EQ(strings(found.models()["status"]), (Strings{"ok", "empty", "non_finite", "ok"}));
  for (const double problem : numbers(found.path()["problem"])) EXPECT_TRUE(problem == 0 || problem == 3);
  EXPECT_TRUE(problems_agree(found, 3, before, 3, repeatability()));
  const Strings notes = strings(found.coefficients()["note"]);
  EXPECT_EQ(std::ranges::count(notes, "a value is infinite"), 3);
}

TEST_P(Stepwise, IgnoresTheScaleOfTheData) {
  const Table data = Table().add("y", times(kY, 1e200)).add("x", times(kX, 1e100)).add("z", times(kNoise, 1e-50));
  EXPECT_EQ(moves_of(select("y ~ z + x", data, {.backend = backend()})), (Strings{"start", "- z"}));
}

TEST_P(Stepwise, TakesATableWithoutRows) {
  const Table data = rows_of(line(), {});
  EXPECT_EQ(select("y ~ x", data, {.backend = backend()}).status(0), Status::kEmpty);
  const Selection none = select("y ~ x", data, {.by = {"z"}, .backend = backend()});
  EXPECT_EQ(none.path().rows() + none.coefficients().rows(), 0);
}

TEST(StepwiseRequests, AreCheckedBeforeAnyWork) {
  EXPECT_TRUE(refuses([] { static_cast<void>(select("y ~ x", line(), {.start = "z"})); }, "no term \"z\""));
  EXPECT_TRUE(refuses([] { static_cast<void>(select("y ~ x + z", line(), {.forced = "x:z"})); }, "no term \"x:z\""));
}

TEST(StepwiseRequests, CanBeCancelled) {
  EXPECT_THROW(static_cast<void>(select("y ~ x", line(), {.progress = [](double) { return false; }})), Cancelled);
}

}  // namespace
}  // namespace manyfit::test
