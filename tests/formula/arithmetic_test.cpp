#include <cmath>
#include <map>

#include "manyfit/manyfit.hpp"
#include "tests/formula/model_matrix.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"

namespace manyfit::test {
namespace {

Numbers computed(const std::string& expression, const Numbers& a, const Numbers& b = {}) {
  Table data;
  data.add("a", a).add("b", b.empty() ? a : b);
  return ModelMatrix(expression + " ~ 1", data).response();
}

TEST(FormulaArithmetic, RemaindersAndRoundingFollowR) {
  const Numbers a{5, -5, 5, -5, 1, 3, 3, -3};
  const Numbers b{3, 3, -3, -3, 0.1, 0, kInfinity, kInfinity};
  EXPECT_TRUE(all_near(computed("a %% b", a, b), {2, 1, -1, -2, 0.1, kNull, 3, kInfinity}, 1e-14));
  EXPECT_TRUE(all_near(computed("a %/% b", a, b), {1, -2, -2, 1, 9, kInfinity, 0, -1}, 0));
  EXPECT_EQ(computed("round(a)", {0.5, 1.5, 2.5, -0.6, 1e300}), (Numbers{0, 2, 2, -1, 1e300}));
  EXPECT_EQ(computed("round(a, 1)", {0.15, 0.25, 0.35, 0.45, 0.55, 0.65, -1.26, 1e308}),
            (Numbers{0.1, 0.2, 0.3, 0.4, 0.6, 0.7, -1.3, 1e308}));
  EXPECT_EQ(computed("round(digits = -2, a)", {1234, 250}), (Numbers{1200, 200}));
  EXPECT_EQ(computed("log(a, 10)", {1000, 1e15}), (Numbers{3, 15}));
}

TEST(FormulaArithmetic, MissingValuesFollowRsLogic) {
  const Numbers a{0, 2, kNull, kNull, kNull, 2};
  const Numbers b{kNull, kNull, 0, 3, kNull, 3};
  const std::map<std::string, Numbers> cases{{"a & b", {0, kNull, 0, kNull, kNull, 1}},
                                             {"a | b", {kNull, 1, kNull, 1, kNull, 1}},
                                             {"!a", {1, 0, kNull, kNull, kNull, 0}},
                                             {"a <= b", {kNull, kNull, kNull, kNull, kNull, 1}},
                                             {"a != 2", {1, 0, kNull, kNull, kNull, 0}},
                                             {"pmin(a, b)", {kNull, kNull, kNull, kNull, kNull, 2}},
                                             {"pmax(a, 1, b)", {kNull, kNull, kNull, kNull, kNull, 3}},
                                             {"ifelse(a, b, 7)", {7, kNull, kNull, kNull, kNull, 3}},
                                             {"sign(-a)", {0, -1, kNull, kNull, kNull, -1}},
                                             {"a %in% c(2, -1)", {0, 1, 0, 0, 0, 1}},
                                             {"a %in% c(0, NA)", {1, 0, 1, 1, 1, 0}},
                                             {"a^0", {1, 1, 1, 1, 1, 1}}};
  for (const auto& [text, expected] : cases) EXPECT_TRUE(all_near(computed(text, a, b), expected, 0)) << text;
}

TEST(FormulaArithmetic, WholePowersKeepInfinitiesAndZeros) {
  const Numbers a{kInfinity, -kInfinity, 1e200, -1e-200, 0, kNull};
  EXPECT_TRUE(all_near(computed("a^3", a), {kInfinity, -kInfinity, kInfinity, 0, 0, kNull}, 0));
  EXPECT_TRUE(all_near(computed("a^-3", a), {0, 0, 0, -kInfinity, kInfinity, kNull}, 0));
}

TEST(FormulaArithmetic, TextAndDatesCompareWithStrings) {
  const std::vector<std::int32_t> days{19'752, 19'753, 19'754};
  const Integers milliseconds{1'500, 86'400'000, 86'400'001};
  Table data;
  data.add("f", text_of({"a", "NA", "b"}))
      .add("day", Column{.type = Type::kDate, .data = days.data(), .size = 3})
      .add("t", Column{.type = Type::kTimestamp, .data = milliseconds.data(), .size = 3, .ticks_per_second = 1000});
  const std::map<std::string, Numbers> cases{{"f == 'b'", {0, kNull, 1}},        {"'b' != f", {1, kNull, 0}},
                                             {"f == 'absent'", {0, kNull, 0}},   {"f %in% c('a', 'z')", {1, 0, 0}},
                                             {"day >= '2024-01-31'", {0, 1, 1}}, {"'2024-01-31' > day", {1, 0, 0}},
                                             {"t == '1970-01-02'", {0, 1, 0}},   {"t", {1.5, 86'400, 86'400.001}}};
  for (const auto& [text, expected] : cases) {
    EXPECT_TRUE(all_near(ModelMatrix(text + " ~ 1", data).response(), expected, 0)) << text;
  }
  EXPECT_TRUE(refuses([&] { host::design_of("day > '2024-02-30' ~ 1", data, {}); }, "Expected a date"));
}

/// An expression in each row, from a back end: the mean of a group of one row.
Numbers computed_on(Backend backend, const std::string& expression, const Numbers& a) {
  Table data;
  data.add("a", a).add("row", sequence(std::ssize(a)));
  return numbers(fit(expression + " ~ 1", data, {.by = {"row"}, .backend = backend}).coefficients()["estimate"]);
}

using FormulaOperations = EveryBackend;
MANYFIT_ON_EVERY_BACKEND(FormulaOperations);

TEST_P(FormulaOperations, AgreeWithTheMathsLibrary) {
  const std::map<std::string, double (*)(double)> cases{
      {"(a + 1) * a / 3 - 2", [](double a) { return (a + 1) * a / 3 - 2; }},
      {"a^a + a^0.5", [](double a) { return std::pow(a, a) + std::sqrt(a); }},
      {"abs(-a) + exp(a) + expm1(a)", [](double a) { return a + std::exp(a) + std::expm1(a); }},
      {"log(a) + 2 * log2(a) + 4 * log10(a)",
       [](double a) { return std::log(a) + 2 * std::log2(a) + 4 * std::log10(a); }},
      {"log1p(a) - log(a, 3)", [](double a) { return std::log1p(a) - std::log(a) / std::log(3); }},
      {"sin(a) + 2 * cos(a) + 4 * tan(a)", [](double a) { return std::sin(a) + 2 * std::cos(a) + 4 * std::tan(a); }},
      {"asin(a) + 2 * acos(a) + 4 * atan(a)",
       [](double a) { return std::asin(a) + 2 * std::acos(a) + 4 * std::atan(a); }},
      {"sinh(a) + 2 * cosh(a) + 4 * tanh(a)",
       [](double a) { return std::sinh(a) + 2 * std::cosh(a) + 4 * std::tanh(a); }},
      {"asinh(a) + acosh(a + 1) + 2 * atanh(a)",
       [](double a) { return std::asinh(a) + std::acosh(a + 1) + 2 * std::atanh(a); }},
      {"atan2(a, -2) + sign(a - 0.5)", [](double a) { return std::atan2(a, -2) + (a > 0.5 ? 1 : -1); }},
      {"floor(-9 * a) + 3 * ceiling(9 * a) + trunc(-9 * a)", [](double a) { return std::floor(9 * a) + 2; }},
      {"round(a, 1) + a %% 0.25 + a %/% 0.25",
       [](double a) { return std::round(10 * a) / 10 + std::fmod(a, 0.25) + std::floor(4 * a); }},
      {"pmin(a, 0.6) + pmax(a, 0.3)", [](double a) { return std::min(a, 0.6) + std::max(a, 0.3); }},
      {"ifelse(a > 0.2 & a < 0.7 | is.na(log(0.9 - a)), a, a == a)",
       [](double a) { return (a > 0.2 && a < 0.7) || a > 0.9 ? a : 1; }}};
  Numbers a = sequence(36);
  for (double& value : a) value /= 37;
  for (const auto& [text, function] : cases) {
    Numbers expected;
    for (const double value : a) expected.push_back(function(value));
    EXPECT_TRUE(all_near(computed_on(backend(), text, a), expected, 4e-15)) << text;
  }
}

TEST_P(FormulaOperations, WholePowersAreCorrectlyRounded) {
  // The powers of 15-bit numbers up to the eighth are exact in 128 bits, and their conversion rounds once.
  Numbers a = sequence(sized(301, 37), 30'001);
  for (const int exponent : {2, 5, 8}) {
    Numbers expected;
    for (const double value : a) {
      __uint128_t power = 1;
      for (int i = 0; i < exponent; ++i) power *= static_cast<unsigned>(value);
      expected.push_back(static_cast<double>(power));
    }
    EXPECT_TRUE(all_near(computed_on(backend(), "a^" + std::to_string(exponent), a), expected, 0)) << exponent;
  }
  Numbers reciprocals;
  for (const double value : a) reciprocals.push_back(1 / (value * value * value));
  EXPECT_TRUE(all_near(computed_on(backend(), "a^-3", a), reciprocals, 0));
}

}  // namespace
}  // namespace manyfit::test
