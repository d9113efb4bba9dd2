#include "tests/support/reference.hpp"

#include <algorithm>
#include <cmath>

#include "manyfit/manyfit.hpp"
#include "tests/formula/model_matrix.hpp"
#include "tests/support/compare.hpp"

namespace manyfit::test {
namespace {

bool is_unsupported(const std::string& formula) {
  return std::ranges::any_of(Strings{"poly(", "scale(", "offset(", "mean(", "cbind(", "relevel(", "ordered(",
                                     "interaction(", "cut(", "C(", "levels ="},
                             [&](const std::string& call) { return formula.find(call) != std::string::npos; });
}

Numbers at_rows(const Numbers& column, const Strings& rows) {
  Numbers values;
  for (const std::string& row : rows) values.push_back(column[std::stoi(row) - 1]);
  return values;
}

void expect_r_model_matrix(const Case& example) {
  const Entries& r = example.expected;
  const ModelMatrix matrix(example.formula, example.table());
  const host::Design& design = matrix.design;
  EXPECT_EQ(names_of(design.terms), r.list("terms"));
  ASSERT_EQ(names_of(design.coefficients), r.list("columns"));
  EXPECT_EQ(matrix.complete_rows.size(), r.scalars.at("n"));
  EXPECT_EQ(design.intercept == kernels::Intercept::kImplicit, r.scalars.at("intercept") == 1);

  Numbers assign(design.coefficients.size());
  for (std::size_t t = 0; t < design.terms.size(); ++t) {
    std::fill_n(assign.begin() + design.terms[t].first, design.terms[t].count, t + 1);
  }
  EXPECT_EQ(assign, r.vectors.at("assign").values);

  const Grid& x = r.tables.at("x");
  Numbers sums;
  for (std::int64_t j = 0; j < std::ssize(x.cols); ++j) {
    const Numbers column = matrix.column(j);
    EXPECT_TRUE(all_near(at_rows(column, x.rows), x.column(x.cols[j]), 1e-14)) << x.cols[j];
    double& sum = sums.emplace_back();
    for (const std::int64_t row : matrix.complete_rows) sum += std::abs(column[row]);
  }
  EXPECT_TRUE(all_near(sums, r.vectors.at("column_abs_sums").values, 1e-13));
  const Grid& y = r.tables.at("y");
  EXPECT_EQ(Strings{design.variables[0]}, y.cols);
  EXPECT_TRUE(all_near(at_rows(matrix.response(), y.rows), y.column(y.cols[0]), 1e-14));
}

TEST(FormulaReference, EveryCaseGivesRsMatrixOrAClearRefusal) {
  MANYFIT_SKIP_WITHOUT_REFERENCE();
  int matched = 0;
  int malformed = 0;
  int unsupported = 0;
  for (const Case& example : reference_cases("cases/formula.json")) {
    SCOPED_TRACE(example.name);
    const auto request = [&] { host::design_of(example.formula, example.table(), {}); };
    if (is_unsupported(example.formula)) {
      EXPECT_TRUE(refuses(request, "is not supported"));
      ++unsupported;
    } else if (!example.expected.text("error").empty()) {
      EXPECT_TRUE(refuses(request, "^"));
      ++malformed;
    } else {
      expect_r_model_matrix(example);
      ++matched;
    }
  }
  EXPECT_EQ(matched, 85);
  EXPECT_EQ(malformed, 5);
  EXPECT_EQ(unsupported, 33);
}

TEST(FormulaReference, FitsGiveRsEstimates) {
  MANYFIT_SKIP_WITHOUT_REFERENCE();
  for (const Case& example : reference_cases("cases/formula.json")) {
    if (is_unsupported(example.formula) || !example.expected.text("error").empty()) continue;
    SCOPED_TRACE(example.name);
    const Grid& r = example.expected.tables.at("estimate");
    Numbers expected = r.column(r.cols[0]);
    // No row is at the baseline FALSE, so the intercept that R reports is not the one that its name promises.
    if (example.formula == "mpg ~ I(wt > 0) + hp") expected[0] = kNull;
    const Fit fitted = fit(example.formula, example.table());
    EXPECT_TRUE(all_near(fitted.estimate(), expected, example.rtol));
    EXPECT_EQ(fitted.models()["rank"].number(0), example.expected.scalars.at("rank"));
  }
}

}  // namespace
}  // namespace manyfit::test
