#include <cmath>
#include <map>

#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/samples.hpp"
#include "tests/support/textbook.hpp"

// Small inputs that regression tools are known to get wrong. Expected values have 8 digits.
namespace manyfit::test {
namespace {

constexpr double kPrinted = 5e-8;
constexpr double kIntercept = 0.46666667;
constexpr double kSlope = 0.91428571;

using Data = std::map<std::string, Numbers>;

// `changes`, and the usual x and y where it has none.
Data usual(Data changes = {}) {
  changes.insert({{"x", sequence(6)}, {"y", {2, 1, 4, 3, 7, 5}}});
  return changes;
}

// Group 0 has a dozen healthy rows, of whole numbers so that any column may be a weight or a count. Group 1 is `bad`.
Table beside_healthy(const Data& bad, Type type = Type::kFloat64) {
  Random random(1);
  Table data;
  for (const auto& [name, values] : bad) {
    const Integers healthy = random.integers(12, 1, 9);
    Numbers column(healthy.begin(), healthy.end());
    column.insert(column.end(), values.begin(), values.end());
    if (type == Type::kFloat32) {
      data.add(name, std::vector<float>(column.begin(), column.end()));
    } else {
      data.add(name, std::move(column));
    }
  }
  Integers group(12, 0);
  group.resize(data.rows(), 1);
  return data.add("g", std::move(group));
}

// What the tables say of group 1.
struct BadGroup {
  Results results;
  Table coefficients;

  [[nodiscard]] Numbers operator[](std::string_view column) const {
    return slice(numbers(coefficients[column]), 1, std::ssize(results.terms()));
  }
  [[nodiscard]] std::optional<std::string> note(std::int64_t term) const {
    return coefficients["note"].string(std::ssize(results.terms()) + term);
  }
  [[nodiscard]] double model(std::string_view column) const { return results.models()[column].number(1); }
  [[nodiscard]] Status status() const { return results.status(1); }
};

class Awkward : public EveryBackend {
 protected:
  // Also checks that the healthy group has the bits that it has alone.
  static BadGroup fit_bad(std::string_view formula, const Data& bad, FitOptions options = {},
                          Type type = Type::kFloat64) {
    options.by = {"g"};
    options.backend = backend();
    Data none = bad;
    for (auto& column : none) column.second.clear();
    const Fit result = fit(formula, beside_healthy(bad, type), options);
    EXPECT_EQ(result.status(0), Status::kOk);
    EXPECT_TRUE(problems_agree(result, 0, fit(formula, beside_healthy(none, type), options), 0, repeatability()));
    return {result, result.coefficients()};
  }
};
MANYFIT_ON_EVERY_BACKEND(Awkward);

TEST_P(Awkward, UsualData) {
  const BadGroup group = fit_bad("y ~ x", usual());
  EXPECT_TRUE(all_near(group["estimate"], {kIntercept, kSlope}, kPrinted));
  EXPECT_TRUE(all_near(group["std_error"], {1.37332871, 0.35263826}, kPrinted));
  EXPECT_NEAR(group.model("r_squared"), 0.62693878, kPrinted);
  EXPECT_EQ(group.note(1), std::nullopt);
}

TEST_P(Awkward, ConstantPredictor) {
  for (const double value : {3.0, 0.0, 0.1, -1.8e9}) {
    const BadGroup group = fit_bad("y ~ x", usual({{"x", Numbers(6, value)}}));
    EXPECT_EQ(group.status(), Status::kRankDeficient);
    EXPECT_TRUE(all_near(group["estimate"], {3.6666667, kNull}, kPrinted)) << value;
    EXPECT_TRUE(all_near(group["std_error"], {0.8819171, kNull}, kPrinted)) << value;
    EXPECT_EQ(group.note(1), "aliased with earlier terms");
  }
}

TEST_P(Awkward, ExactCollinearity) {
  const BadGroup group = fit_bad("y ~ x + z", usual({{"z", {2, 4, 6, 8, 10, 12}}}));
  EXPECT_TRUE(all_near(group["estimate"], {kIntercept, kSlope, kNull}, kPrinted));
  EXPECT_EQ(group.model("rank"), 2);
  EXPECT_NEAR(group.model("rss"), 8.7047619, kPrinted);
}

TEST_P(Awkward, CollinearWithALargeOffset) {
  Data data = usual({{"start", {0, 86400, 200000, 350000, 500000, 777777}}, {"duration", {3, 1, 4, 1, 5, 9}}});
  for (std::size_t row = 0; row < 6; ++row) {
    data["start"][row] += 1800000000;
    data["end"].push_back(data["start"][row] + data["duration"][row]);
  }
  const BadGroup group = fit_bad("y ~ start + end + duration", data);
  const BadGroup expected = fit_bad("y ~ start + duration", data);
  const Numbers b = expected["estimate"];
  EXPECT_TRUE(all_near(group["estimate"], {b[0], b[1] - b[2], b[2], kNull}, 1e-10));
  EXPECT_EQ(group.model("rank"), 3);
}

TEST_P(Awkward, CollinearUpToSinglePrecision) {
  Random random(2);
  Data data;
  for (int row = 0; row < 40; ++row) {
    const auto a = static_cast<float>(random.normal());
    const auto b = static_cast<float>(100 + random.normal());
    data["a"].push_back(a);
    data["b"].push_back(b);
    data["sum"].push_back(a + b);
    data["y"].push_back(random.normal());
  }
  const BadGroup group = fit_bad("y ~ a + b + sum", data, {}, Type::kFloat32);
  Numbers expected = fit_bad("y ~ a + b", data, {}, Type::kFloat32)["estimate"];
  expected.push_back(kNull);
  EXPECT_TRUE(all_near(group["estimate"], expected, 1e-10));
}

TEST_P(Awkward, CollinearUpToPrintedDecimals) {
  Random random(3);
  Data data;
  for (int row = 0; row < 40; ++row) {
    const Numbers parts = {random.uniform(), random.uniform(), random.uniform()};
    for (int part = 0; part < 3; ++part) {
      data["share" + std::to_string(part)].push_back(std::round(1e8 * parts[part] / (parts[0] + parts[1] + parts[2])) /
                                                     1e8);
    }
    data["y"].push_back(random.normal());
  }
  Numbers expected = fit_bad("y ~ share0 + share1", data)["estimate"];
  expected.push_back(kNull);
  EXPECT_TRUE(all_near(fit_bad("y ~ share0 + share1 + share2", data)["estimate"], expected, 1e-10));
}

TEST_P(Awkward, FewerRowsThanColumns) {
  const BadGroup group = fit_bad("y ~ x + z", {{"x", {1, 2}}, {"y", {2, 1}}, {"z", {5, 3}}});
  EXPECT_TRUE(all_near(group["estimate"], {3, -1, kNull}, 1e-12));
  EXPECT_TRUE(all_near(group["std_error"], Numbers(3, kNull), 0));
  EXPECT_EQ(group.model("df_residual"), 0);
  EXPECT_EQ(group.note(0), "no residual degrees of freedom");
}

TEST_P(Awkward, NoCompleteRow) {
  const BadGroup group = fit_bad("y ~ x", usual({{"y", Numbers(6, kNull)}}));
  EXPECT_EQ(group.status(), Status::kEmpty);
  EXPECT_EQ(group.model("n"), 0);
  EXPECT_EQ(group.model("n_dropped"), 6);
  EXPECT_TRUE(all_near(group["estimate"], {kNull, kNull}, 0));
  EXPECT_EQ(fit_bad("y ~ x", usual({{"w", Numbers(6, 0)}}), {.weights = "w"}).status(), Status::kEmpty);
}

TEST_P(Awkward, InfiniteValue) {
  const std::vector<BadGroup> groups = {fit_bad("y ~ log(x)", usual({{"x", sequence(6, 0)}})),
                                        fit_bad("y ~ x", usual({{"y", {2, 1, 4, 3, 7, -kInfinity}}})),
                                        fit_bad("y ~ x", usual({{"x", Numbers(6, kInfinity)}}))};
  for (const BadGroup& group : groups) {
    EXPECT_EQ(group.status(), Status::kNonFinite);
    EXPECT_TRUE(all_near(group["estimate"], {kNull, kNull}, 0));
    EXPECT_TRUE(std::isnan(group.model("r_squared")));
  }
}

TEST_P(Awkward, ConstantResponse) {
  for (const double value : {5.0, 0.1, 0.0, 1.8e9}) {
    SCOPED_TRACE(value);
    const BadGroup group = fit_bad("y ~ x", usual({{"y", Numbers(6, value)}}));
    EXPECT_TRUE(all_near(group["estimate"], {value, 0}, 0));
    EXPECT_EQ(group.model("sigma"), 0);
    EXPECT_TRUE(all_near(group["statistic"], {kNull, kNull}, 0));
    EXPECT_TRUE(all_near(group["p_value"], {kNull, kNull}, 0));
    EXPECT_TRUE(std::isnan(group.model("r_squared")));
  }
}

TEST_P(Awkward, LargeOffset) {
  const BadGroup group = fit_bad("y ~ x", usual({{"x", sequence(6, 1800000001)}}));
  EXPECT_NEAR(group["estimate"][1], 32.0 / 35, 1e-12);
  EXPECT_NEAR(group["std_error"][1], 0.35263826, kPrinted);
}

TEST_P(Awkward, SinglePrecisionOnManyRows) {
  Data data = {{"x", sequence(sized(3'000'000, 9000))}};
  data["y"] = data["x"];
  for (double& y : data["y"]) y = 2 * y + 5;
  EXPECT_TRUE(all_near(fit_bad("y ~ x", data, {}, Type::kFloat32)["estimate"], {5, 2}, 1e-12));
}

TEST_P(Awkward, ZeroWeights) {
  const BadGroup group = fit_bad("y ~ x", usual({{"w", {1, 1, 0, 1, 0, 1}}}), {.weights = "w"});
  EXPECT_EQ(group.model("n"), 4);
  EXPECT_EQ(group.model("df_residual"), 2);
  EXPECT_NEAR(group["estimate"][1], 0.69491525, kPrinted);
  EXPECT_NEAR(group["std_error"][1], 0.23485435, kPrinted);
}

TEST_P(Awkward, CountsAreNotPrecisionWeights) {
  const Data data = usual({{"k", {1, 3, 1, 2, 1, 4}}});
  const BadGroup counted = fit_bad("y ~ x", data, {.frequency = "k"});
  const BadGroup weighted = fit_bad("y ~ x", data, {.weights = "k"});
  EXPECT_EQ(counted.model("n"), 12);
  EXPECT_EQ(weighted.model("n"), 6);
  EXPECT_TRUE(all_near(counted["estimate"], weighted["estimate"], 1e-12));
  EXPECT_NEAR(counted["std_error"][1], weighted["std_error"][1] * std::sqrt(4.0 / 10), 1e-12);
}

TEST_P(Awkward, NoIntercept) {
  const BadGroup group = fit_bad("I(y + 100) ~ 0 + x", usual());
  EXPECT_TRUE(all_near(group["estimate"], {24.098901}, kPrinted));
  EXPECT_NEAR(group.model("r_squared"), 0.81931183, kPrinted);
}

TEST_P(Awkward, CaretCrossesTermsAndSquaresNumbers) {
  EXPECT_EQ(fit_bad("y ~ (x + z)^2", usual({{"z", {3, 1, 4, 1, 5, 9}}})).results.terms(),
            (Strings{"(Intercept)", "x", "z", "x:z"}));
  Table data;
  data.add("x", std::vector<std::int8_t>{1, 2, 3, 40, 50, 120}).add("y", Numbers{3, 6, 11, 1602, 2502, 14402});
  EXPECT_TRUE(all_near(fit("y ~ I(x^2)", data, {.backend = backend()}).estimate(), {2, 1}, 1e-12));
}

TEST_P(Awkward, BaselineAbsent) {
  Table data = beside_healthy(usual());
  data.add("f", Strings{"a", "b", "c", "a", "b", "c", "a", "b", "c", "a", "b", "c", "b", "b", "b", "c", "c", "c"});
  const Fit result = fit("y ~ f", data, {.by = {"g"}, .rows = true, .backend = backend()});
  const BadGroup group{result, result.coefficients()};
  EXPECT_EQ(result.status(0), Status::kOk);
  EXPECT_TRUE(all_near(group["estimate"], Numbers(3, kNull), 0));
  EXPECT_EQ(group.note(1), "the baseline level is absent");
  EXPECT_TRUE(all_near(slice(numbers(result.rows()["fitted"]), 2, 6), {7.0 / 3, 7.0 / 3, 7.0 / 3, 5, 5, 5}, 1e-12));
}

TEST_P(Awkward, BaselineAbsentFromANestedFactor) {
  Table data;
  data.add("g", Numbers{0, 0, 0, 0, 0, 0, 1, 1, 1, 1})
      .add("h", Strings{"u", "u", "u", "v", "v", "v", "u", "u", "v", "v"})
      .add("f", Strings{"a", "b", "c", "a", "b", "c", "b", "c", "b", "c"})
      .add("y", Numbers{1, 2, 3, 4, 5, 6, 20, 30, 50, 60});
  const Fit result = fit("y ~ h / f", data, {.by = {"g"}, .backend = backend()});
  EXPECT_TRUE(all_near(result.estimate(), {1, 3, 1, 1, 2, 2, kNull, kNull, kNull, kNull, kNull, kNull}, 1e-12));
}

TEST_P(Awkward, InterleavedAndMissingKeys) {
  for (const std::string second : {"b", "NA"}) {
    Table data;
    data.add("x", sequence(6))
        .add("y", Numbers{2, 1, 4, 3, 7, 5})
        .add("key", text_of({"a", second, "a", second, "a", second}));
    const Fit result = fit("y ~ x", data, {.by = {"key"}, .rows = true, .backend = backend()});
    EXPECT_EQ(result.models()["key"].is_missing(1), second == "NA");
    EXPECT_TRUE(all_near(result.estimate(), {7.0 / 12, 1.25, -1, 1}, 1e-12));
    EXPECT_TRUE(all_near(result.rows()["fitted"], {1.8333333, 1, 4.3333333, 3, 6.8333333, 5}, kPrinted));
  }
}

TEST_P(Awkward, MissingValuesInASearch) {
  const Table data = beside_healthy({{"y", {1.2, 1.9, 3.3, 3.8, 5.1, 6.2, 6.8, 8.1, 9.3, 9.8}},
                                     {"a", sequence(10)},
                                     {"b", {kNull, kNull, 1, 0, 0, 1, 1, 0, 1, 0}}});
  const Selection result =
      select("y ~ a + b", data, {.by = {"g"}, .method = SelectMethod::kForward, .backend = backend()});
  EXPECT_TRUE(all_near(slice(result.estimate(), 1, 3), {0.031325301, 0.987951807, 0.193975904}, kPrinted));
  EXPECT_EQ(result.models()["n"].number(1), 8);
}

TEST_P(Awkward, BatchLargerThanTheMemory) {
  Sample sample = random_sample({.sizes = Integers(sized(1000, 150), 20), .columns = 2});
  Numbers expected;
  for (std::int64_t group = 0; group < sample.problems(); ++group) {
    const auto slope = static_cast<double>(group);
    for (std::int64_t row = 20 * group; row < 20 * (group + 1); ++row) sample.y[row] = 1 + slope * sample.at(row, 1);
    expected.insert(expected.end(), {1, slope});
  }
  const Fit result = fit("y ~ x1", sample.table(), {.by = {"g"}, .backend = backend(), .memory_limit = 16'000});
  EXPECT_TRUE(all_near(result.estimate(), expected, 1e-12));
  EXPECT_EQ(strings(result.models()["status"]), Strings(sample.problems(), "ok"));
}

TEST_P(Awkward, RareLevelInABootstrap) {
  Table data = beside_healthy(usual());
  data.add("f", Strings{"a", "b", "a", "b", "a", "b", "a", "b", "a", "b", "a", "b", "a", "a", "a", "a", "a", "b"});
  const auto replicates = static_cast<double>(sized(9999, 499));
  const Bootstrap result =
      bootstrap("y ~ x + f", data, {.by = {"g"}, .replicates = sized(9999, 499), .seed = 1, .backend = backend()});
  const BadGroup group{result, result.coefficients()};
  EXPECT_NEAR(1 - group["valid_replicates"][2] / replicates, 0.342, 4 * std::sqrt(0.342 * 0.658 / replicates));
  EXPECT_GT(group["valid_replicates"][1], 0.97 * replicates);
}

TEST_P(Awkward, AccelerationComesFromTheJackknife) {
  constexpr double kAcceleration = -0.022919826;
  const Bootstrap grouped = bootstrap(
      "y ~ x", beside_healthy(usual()),
      {.by = {"g"}, .replicates = 199, .level = 0.8, .seed = 1, .keep_replicates = true, .backend = backend()});
  const BadGroup group{grouped, grouped.coefficients()};
  EXPECT_TRUE(all_near(
      Numbers{group["conf_low"][1], group["conf_high"][1]},
      textbook_bca(slice(numbers(grouped.replicates()["estimate"]), 3, 199), 0.8, 32.0 / 35, kAcceleration), kPrinted));

  // With more rows than replicates, R's regression estimate of it does not exist.
  const Integers resamples = {0, 1, 2, 3, 4, 4, 0, 0, 2, 3, 5, 5, 1, 1, 2, 4, 4, 5, 0, 1, 3, 3, 5, 5, 0, 2, 2, 4, 5, 5};
  Table data;
  data.add("x", sequence(6)).add("y", Numbers{2, 1, 4, 3, 7, 5});
  const Bootstrap few =
      bootstrap("y ~ x", data, {.level = 0.3, .indices = resamples, .keep_replicates = true, .backend = backend()});
  const Numbers slopes = slice(numbers(few.replicates()["estimate"]), 1, 5);
  const Numbers ends = {few.coefficients()["conf_low"].number(1), few.coefficients()["conf_high"].number(1)};
  EXPECT_TRUE(all_near(ends, textbook_bca(slopes, 0.3, 32.0 / 35, kAcceleration), kPrinted));
  EXPECT_FALSE(all_near(ends, textbook_bca(slopes, 0.3, 32.0 / 35, 0), 1e-4));
}

// A jackknife that refitted for each row would take hours.
TEST_P(Awkward, BcaOnManyRows) {
  Data data = {{"x", sequence(sized(1'000'000, 9000))}};
  data["y"] = data["x"];
  for (double& y : data["y"]) y += std::sin(y);
  const Bootstrap result = bootstrap("y ~ x", beside_healthy(data),
                                     {.by = {"g"}, .replicates = 19, .level = 0.8, .seed = 1, .backend = backend()});
  const BadGroup group{result, result.coefficients()};
  // The errors' variance is 1/2, and that of x is n^2 / 12.
  const double error = std::sqrt(6 / std::pow(group.model("n"), 3));
  EXPECT_NEAR(group["std_error"][1], error, error / 2);
  EXPECT_NEAR(group["conf_low"][1], 1, 4 * error);
  EXPECT_NEAR(group["conf_high"][1], 1, 4 * error);
  EXPECT_LT(group["conf_low"][1], group["conf_high"][1]);
}

TEST_P(Awkward, IdenticalReplicates) {
  for (const Interval interval : {Interval::kBca, Interval::kPercentile}) {
    const Bootstrap result =
        bootstrap("y ~ 1", beside_healthy({{"y", Numbers(12, 5)}}),
                  {.by = {"g"}, .replicates = 99, .interval = interval, .seed = 1, .backend = backend()});
    const BadGroup group{result, result.coefficients()};
    EXPECT_EQ(group["std_error"], Numbers{0});
    EXPECT_EQ(group["bias"], Numbers{0});
    EXPECT_EQ(group["conf_low"], Numbers{5});
    EXPECT_EQ(group["conf_high"], Numbers{5});
    EXPECT_EQ(group["valid_replicates"], Numbers{99});
  }
}

}  // namespace
}  // namespace manyfit::test
