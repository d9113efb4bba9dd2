#include <algorithm>
#include <cmath>
#include <sstream>

#include "tests/selection/paths.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/reference.hpp"

namespace manyfit::test {
namespace {

using StepsOfR = EveryBackend;
MANYFIT_ON_EVERY_BACKEND(StepsOfR);

/// R orders an interaction's variables as the current formula does, and manyfit as the largest one does.
Strings unordered(Strings names) {
  for (std::string& name : names) {
    const std::size_t sign = name.starts_with("+ ") || name.starts_with("- ") ? 2 : 0;
    std::istringstream text(name.substr(sign));
    Strings parts;
    for (std::string part; std::getline(text, part, ':');) parts.push_back(part);
    std::ranges::sort(parts);
    name.resize(sign);
    for (const std::string& part : parts) name += part + ':';
  }
  return names;
}

Selection run(const Case& step, const Table& data, Backend backend) {
  const std::size_t tilde = step.formula.find('~');
  const std::string upper = step.options.text("upper");
  return select(upper.empty() ? step.formula : step.formula.substr(0, tilde) + upper, data,
                {.weights = step.options.text("weights"),
                 .method = from_name<SelectMethod>(step.options.text("direction")),
                 .criterion = step.options.text("criterion") == "BIC" ? Criterion::kBic : Criterion::kAic,
                 .start = step.formula.substr(tilde),
                 .forced = step.options.text("lower"),
                 .backend = backend});
}

void expect_path(const Selection& found, const Case& step) {
  const Grid& expected = step.expected.tables.at("path");
  ASSERT_EQ(unordered(moves_of(found)), unordered(expected.rows));
  const Table path = found.path();
  EXPECT_TRUE(all_near(path["rss"], expected.column("rss"), step.rtol));
  // R's step reports the criterion less a constant.
  const double constant = path["criterion"].number(0) - expected.column("criterion")[0];
  for (std::int64_t i = 0; i < path.rows(); ++i) {
    EXPECT_EQ(found.models()["n"].number(0) - path["rank"].number(i), expected.column("df_residual")[i]);
    const double criterion = expected.column("criterion")[i];
    EXPECT_NEAR(path["criterion"].number(i) - constant, criterion, step.rtol * std::abs(criterion));
  }
}

void expect_coefficients(const Selection& found, const Case& step) {
  const Grid& expected = step.expected.tables.at("coef");
  const Table table = found.coefficients();
  const Strings names = unordered(expected.rows);
  const Strings chosen = unordered(chosen_in(found));
  ASSERT_TRUE(std::ranges::is_permutation(chosen, names));
  for (std::int64_t i = 0; i < table.rows(); ++i) {
    Numbers actual;
    for (const char* name : {"estimate", "std_error", "statistic", "p_value"}) actual.push_back(table[name].number(i));
    EXPECT_TRUE(all_near(actual, expected.values[std::ranges::find(names, chosen[i]) - names.begin()], step.rtol))
        << chosen[i];
  }
}

TEST_P(StepsOfR, AreTakenMoveForMove) {
  MANYFIT_SKIP_WITHOUT_REFERENCE();
  int cases = 0;
  for (const Case& step : reference_cases("cases/selection.json")) {
    if (step.method != "step") continue;
    SCOPED_TRACE(step.name);
    const Selection found = run(step, step.table(), backend());
    expect_path(found, step);
    expect_coefficients(found, step);
    ++cases;
  }
  EXPECT_EQ(cases, 48);
}

}  // namespace
}  // namespace manyfit::test
