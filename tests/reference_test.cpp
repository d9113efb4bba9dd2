#include "tests/support/reference.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"

namespace manyfit::test {
namespace {

using Names = std::vector<std::pair<std::string, std::string>>;

class Reference : public EveryBackend {
 protected:
  void SetUp() override {
    MANYFIT_SKIP_WITHOUT_REFERENCE();
    EveryBackend::SetUp();
  }

  static Fit fit_case(const Case& item, Estimator estimator = Estimator::kOls) {
    const Strings by = item.options.list("by");
    return fit(item.formula, item.table(),
               {.by = by,
                .weights = item.options.text("weights"),
                .estimator = estimator,
                .level = item.options.scalar_or("level", 0.95),
                .rows = by.empty(),
                .backend = backend()});
  }
};
MANYFIT_ON_EVERY_BACKEND(Reference);

bool among(const Strings& names, const std::string& name) { return std::ranges::find(names, name) != names.end(); }

const Case& case_named(const std::string& file, const std::string& name) {
  const std::vector<Case>& cases = reference_cases(file);
  return cases.at(std::ranges::find(cases, name, &Case::name) - cases.begin());
}

// All of a topic's cases but those named.
std::vector<Case> cases_except(const std::string& file, const Strings& left_out) {
  std::vector<Case> cases = reference_cases(file);
  const auto erased = std::erase_if(cases, [&](const Case& item) { return among(left_out, item.name); });
  EXPECT_EQ(erased, left_out.size());
  return cases;
}

double largest(const Numbers& values) {
  double size = 0;
  for (const double value : values) size = std::fmax(size, std::abs(value));
  return size;
}

// Our names for the statistics of `models`, and the reference's.
const Names& statistic_names() {
  static const Names names = {{"n", "n"},
                              {"rank", "rank"},
                              {"df_residual", "df_residual"},
                              {"rss", "rss"},
                              {"sigma", "sigma"},
                              {"r_squared", "r2"},
                              {"adj_r_squared", "adj_r2"},
                              {"f_statistic", "f"},
                              {"f_p_value", "f_p"},
                              {"log_lik", "loglik"},
                              {"aic", "aic"},
                              {"bic", "bic"},
                              {"deviance", "deviance"},
                              {"null_deviance", "null_deviance"}};
  return names;
}

void expect_statistics(const Table& models, std::int64_t problem, const std::map<std::string, double>& expected,
                       double rtol) {
  for (const auto& [ours, theirs] : statistic_names()) {
    if (!expected.contains(theirs)) continue;
    const double floor = theirs == "r2" || theirs == "adj_r2" ? 1e-3 : 0;
    EXPECT_TRUE(all_near(Numbers{models[ours].number(problem)}, {expected.at(theirs)}, rtol, floor)) << ours;
  }
}

void expect_coefficients(const Table& actual, const Grid& expected, const Names& columns, double rtol) {
  ASSERT_EQ(strings(actual["term"]), expected.rows);
  for (const auto& [ours, theirs] : columns) {
    const Numbers values = expected.column(theirs);
    // Some true values are 0.
    const double floor = theirs == "p" || theirs == "se" ? 0 : 1e-5 * largest(values);
    EXPECT_TRUE(all_near(actual[ours], values, rtol, floor)) << ours;
  }
}

void expect_rows(const Column& actual, const Case& item, const std::string& name) {
  const Series& expected = item.expected.vectors.at(name);
  const Numbers kept =
      item.options.vectors.contains("rows") ? item.options.vectors.at("rows").values : sequence(actual.size);
  Numbers values;
  for (const std::string& row : expected.names)
    values.push_back(actual.number(std::ranges::find(kept, std::stod(row)) - kept.begin()));
  EXPECT_TRUE(all_near(values, expected.values, item.rtol, 1e-3 * largest(item.expected.vectors.at("fitted").values)))
      << name;
}

TEST_P(Reference, LeastSquares) {
  const Strings left_out = {// Formulas have no offset() or cbind().
                            "offset", "offset_weights", "offset_no_intercept", "two_responses", "two_responses_missing",
                            // These have tests of their own, below.
                            "aliased_raw_quartic", "weights_zeros_empty_a_level", "negative_weights",
                            "infinite_predictor", "no_complete_rows"};
  for (const Case& item : cases_except("cases/ols.json", left_out)) {
    SCOPED_TRACE(item.name);
    const Fit result = fit_case(item);
    const Grid& coefficients = item.expected.tables.at("coef");
    const bool full_rank = item.expected.scalars.at("rank") == static_cast<double>(coefficients.rows.size());
    EXPECT_EQ(result.status(0), full_rank ? Status::kOk : Status::kRankDeficient);
    expect_coefficients(result.coefficients(), coefficients,
                        {{"estimate", "estimate"},
                         {"std_error", "se"},
                         {"statistic", "t"},
                         {"p_value", "p"},
                         {"conf_low", "lower"},
                         {"conf_high", "upper"}},
                        item.rtol);
    expect_statistics(result.models(), 0, item.expected.scalars, item.rtol);
    expect_rows(result.rows()["fitted"], item, "fitted");
    expect_rows(result.rows()["residual"], item, "residuals");
  }
}

TEST_P(Reference, WhatRRefusesIsAnErrorOrAStatus) {
  EXPECT_TRUE(refuses([] { fit_case(case_named("cases/ols.json", "negative_weights")); }, "negative"));
  EXPECT_EQ(fit_case(case_named("cases/ols.json", "infinite_predictor")).status(0), Status::kNonFinite);
  EXPECT_EQ(fit_case(case_named("cases/ols.json", "no_complete_rows")).status(0), Status::kEmpty);
}

// R keeps the level as its baseline, and so measures gear 4 against gear 5. For us its rows are absent.
TEST_P(Reference, LevelWithOnlyZeroWeightsDoesNotExist) {
  const Case& item = case_named("cases/ols.json", "weights_zeros_empty_a_level");
  const Fit result = fit_case(item);
  const Numbers b = item.expected.tables.at("coef").column("estimate");
  EXPECT_EQ(result.terms(), (Strings{"(Intercept)", "wt", "factor(gear)5"}));
  EXPECT_TRUE(all_near(result.estimate(), {b[0] + b[2], b[1], -b[2]}, item.rtol));
  expect_statistics(result.models(), 0, item.expected.scalars, item.rtol);
  EXPECT_TRUE(result.rows()["fitted"].is_missing(3)) << "This car has 3 gears.";
}

// R's looser rank rule drops the cube of the year. A fit on centred years has the same residuals and no such doubt.
TEST_P(Reference, RawQuarticKeepsMoreColumnsThanR) {
  const Case& item = case_named("cases/ols.json", "aliased_raw_quartic");
  const Table models = fit_case(item).models();
  const auto rank = static_cast<int>(models["rank"].number(0));
  ASSERT_GT(rank, item.expected.scalars.at("rank"));
  std::string centred = "Employed ~ 1";
  for (int power = 1; power < rank; ++power) centred += " + I((Year - 1954)^" + std::to_string(power) + ")";
  EXPECT_TRUE(
      all_near(models["rss"], numbers(fit(centred, item.table(), {.backend = backend()}).models()["rss"]), item.rtol));
}

std::string group_name(const Table& models, const Strings& by, std::int64_t group) {
  std::string name;
  for (const std::string& key : by) name += (name.empty() ? "" : "|") + models[key].string(group).value_or("NA");
  return name;
}

// Compares each group that R fitted. `nulls` lists the terms that we leave null in a group although R does not.
void expect_groups(const Fit& result, const Case& item, const std::map<std::string, Strings>& nulls = {}) {
  const Grid& estimate = item.expected.tables.at("estimate");
  const Grid& stats = item.expected.tables.at("stats");
  const Table models = result.models();
  const auto terms = std::ssize(result.terms());
  ASSERT_GE(result.size(), std::ssize(estimate.rows));
  for (std::int64_t group = 0; group < std::ssize(estimate.rows); ++group) {
    const std::string name = group_name(models, item.options.list("by"), group);
    SCOPED_TRACE("group " + name);
    ASSERT_EQ(name, estimate.rows[group]);
    if (among(item.expected.list("failed_groups"), name)) continue;
    Numbers estimates;
    Numbers errors;
    for (const std::string& term : result.terms()) {
      const bool null = !among(estimate.cols, term) || (nulls.contains(name) && among(nulls.at(name), term));
      estimates.push_back(null ? kNull : estimate.at(name, term));
      errors.push_back(null ? kNull : item.expected.tables.at("se").at(name, term));
    }
    EXPECT_TRUE(all_near(slice(result.estimate(), group, terms), estimates, item.rtol, 1e-5 * largest(estimates)))
        << "estimate";
    EXPECT_TRUE(all_near(slice(result.std_error(), group, terms), errors, item.rtol)) << "std_error";
    std::map<std::string, double> statistics;
    for (const std::string& statistic : stats.cols) statistics[statistic] = stats.at(name, statistic);
    // One row is a constant response, whose R-squared is null where R prints 0.
    if (statistics.at("n") == 1) statistics["r2"] = statistics["adj_r2"] = kNull;
    expect_statistics(models, group, statistics, item.rtol);
  }
}

// The terms that are measured against a factor's baseline, for each group that lacks it. R gives them another meaning.
std::map<std::string, Strings> lost_baselines(const Case& item, const Fit& result) {
  struct Factor {
    std::string term;
    std::string column;
    std::string baseline;
  };
  const std::vector<Factor> factors = {{"factor(gear)", "gear", "3"},
                                       {"factor(cyl)", "cyl", "4"},
                                       {"factor(am)", "am", "0"},
                                       {"I(am == 1)", "am", "0"},
                                       {"ShelveLoc", "ShelveLoc", "Bad"}};
  const auto factor = std::ranges::find_if(
      factors, [&](const Factor& one) { return item.formula.find(one.term) != std::string::npos; });
  if (factor == factors.end()) return {};
  Strings measured = {"(Intercept)"};
  for (const std::string& term : result.terms()) {
    if (term.find(factor->term) != std::string::npos || among(result.terms(), term + ":" + factor->term + "6"))
      measured.push_back(term);
  }
  std::map<std::string, Strings> nulls;
  for (const std::string& group : item.expected.tables.at("estimate").rows) nulls[group] = measured;
  const Table data = item.table();
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    if (data[factor->column].string(row) == factor->baseline)
      nulls.erase(group_name(data, item.options.list("by"), row));
  }
  return nulls;
}

TEST_P(Reference, Groups) {
  // Formulas have no poly(), scale() or mean().
  const Strings left_out = {"poly", "poly_shared", "poly_missing_response", "scale", "scale_shared", "centred"};
  for (const Case& item : cases_except("cases/grouped.json", left_out)) {
    SCOPED_TRACE(item.name);
    const Fit result = fit_case(item);
    expect_groups(result, item, lost_baselines(item, result));
    // R drops the rows without a key, which for us are one more group.
    EXPECT_EQ(result.size(),
              std::ssize(item.expected.tables.at("estimate").rows) + (item.name == "missing_key" ? 1 : 0));
  }
}

// Left out: the other families and links, cbind() and offset().
TEST_P(Reference, Logistic) {
  for (const char* name : {"logit", "logit_factor_response", "logit_proportions", "logit_weights_zeros"}) {
    SCOPED_TRACE(name);
    const Case& item = case_named("cases/glm.json", name);
    const Fit result = fit_case(item, Estimator::kLogistic);
    EXPECT_EQ(result.status(0), Status::kOk);
    expect_coefficients(result.coefficients(), item.expected.tables.at("coef"),
                        {{"estimate", "estimate"}, {"std_error", "se"}, {"statistic", "statistic"}, {"p_value", "p"}},
                        item.rtol);
    expect_statistics(result.models(), 0, item.expected.scalars, item.rtol);
    expect_rows(result.rows()["fitted"], item, "fitted");
  }
  const Case& grouped = case_named("cases/glm.json", "logit_by_race");
  expect_groups(fit_case(grouped, Estimator::kLogistic), grouped);
}

// Left out here and below: the residual and wild schemes, and the normal, basic and studentized intervals.
TEST_P(Reference, BootstrapOfGivenResamples) {
  for (const char* name : {"pairs_cars", "pairs_stackloss", "pairs_interpolated"}) {
    SCOPED_TRACE(name);
    const Case& item = case_named("cases/bootstrap.json", name);
    Integers indices;
    for (const Numbers& resample : item.options.tables.at("indices").values) {
      for (const double row : resample) indices.push_back(static_cast<std::int64_t>(row) - 1);
    }
    for (const Interval interval : {Interval::kPercentile, Interval::kBca}) {
      const std::string kind(name_of(interval));
      const Bootstrap result = bootstrap(item.formula, item.table(),
                                         {.interval = interval,
                                          .level = item.options.scalars.at("level"),
                                          .indices = indices,
                                          .keep_replicates = true,
                                          .backend = backend()});
      expect_coefficients(result.coefficients(), item.expected.tables.at("summary"),
                          {{"estimate", "estimate"},
                           {"bias", "bias"},
                           {"std_error", "se"},
                           {"conf_low", kind + "_lower"},
                           {"conf_high", kind + "_upper"}},
                          item.rtol);
      const Numbers replicates = numbers(result.replicates()["estimate"]);
      for (std::int64_t term = 0; term < std::ssize(result.terms()); ++term) {
        const Numbers expected = item.expected.tables.at("replicates").column(result.terms()[term]);
        EXPECT_TRUE(
            all_near(slice(replicates, term, std::ssize(expected)), expected, item.rtol, 1e-3 * largest(expected)));
      }
    }
  }
}

TEST_P(Reference, BootstrapAgreesWithinMonteCarloError) {
  const std::int64_t replicates = sized(backend() == Backend::kEigen ? 9999 : 49'999, 1999);
  for (const char* name : {"large_pairs_cars", "large_pairs_marketing", "large_pairs_mtcars"}) {
    const Case& item = case_named("cases/bootstrap.json", name);
    const double widening = std::sqrt(1 + item.options.scalars.at("B") / static_cast<double>(replicates));
    for (const Interval interval : {Interval::kPercentile, Interval::kBca}) {
      const std::string kind(name_of(interval));
      const Table actual = bootstrap(item.formula, item.table(),
                                     {.replicates = replicates, .interval = interval, .seed = 1, .backend = backend()})
                               .coefficients();
      for (const auto& [ours, theirs] : Names{
               {"bias", "bias"}, {"std_error", "se"}, {"conf_low", kind + "_lower"}, {"conf_high", kind + "_upper"}}) {
        const Numbers expected = item.expected.tables.at("summary").column(theirs);
        const Numbers error = item.expected.tables.at("monte_carlo_se").column(theirs);
        for (std::int64_t term = 0; term < std::ssize(expected); ++term) {
          // About 50 comparisons, so 4 standard deviations would fail one seed in 300.
          EXPECT_NEAR(actual[ours].number(term), expected[term], 4 * widening * error[term])
              << name << ", " << theirs << " of term " << term;
        }
      }
    }
  }
}

}  // namespace
}  // namespace manyfit::test
