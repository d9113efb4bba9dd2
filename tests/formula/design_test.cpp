#include <map>

#include "tests/formula/model_matrix.hpp"
#include "tests/support/compare.hpp"

namespace manyfit::test {
namespace {

using host::design_of;

template <class Named>
std::string joined(const std::vector<Named>& items) {
  std::string text;
  for (const Named& item : items) text += (text.empty() ? "" : " ") + item.name;
  return text;
}

std::string columns(std::string_view formula, const Table& data = small_table(),
                    const host::DesignRequest& request = {}) {
  return joined(design_of(formula, data, request).coefficients);
}

/// For each baseline, the coefficients that depend on it.
Strings dependants(std::string_view formula) {
  const host::Design design = design_of(formula, small_table(), {});
  Strings all;
  for (const host::Baseline& baseline : design.baselines) {
    std::vector<host::Coefficient> some;
    for (const auto j : baseline.coefficients) some.push_back(design.coefficients[j]);
    all.push_back(joined(some));
  }
  return all;
}

TEST(FormulaTerms, ExpandInROrder) {
  const std::map<std::string, std::string> cases{{"y ~ x * z * w", "x z w x:z x:w z:w x:z:w"},
                                                 {"y ~ (x + z + w)^2 - x:w", "x z w x:z z:w"},
                                                 {"y ~ z:x + x + z + x:z", "x z z:x"},
                                                 {"y ~ x:x + x^2", "x"},
                                                 {"y ~ (x + z) / w", "x z x:z:w"},
                                                 {"y ~ x + z %in% (x + w)", "x x:z:w"},
                                                 {"y ~ x - x + z + x", "z x"},
                                                 {"y ~ -x + z", "z"},
                                                 {"log(y / w) ~ . - f", "x z g"},
                                                 {"y ~ (x > 3) + log(`z`) + log( z )", "x > 3 log(z)"},
                                                 {"y ~ 1", ""}};
  for (const auto& [formula, terms] : cases) EXPECT_EQ(joined(design_of(formula, small_table(), {}).terms), terms);
}

TEST(FormulaTerms, TheLastWordOnTheInterceptWins) {
  for (const char* formula : {"y ~ 0 + x", "y ~ x - 1", "y ~ -1 + x", "y ~ 1 + x + 0"})
    EXPECT_EQ(columns(formula), "x");
  for (const char* formula : {"y ~ x", "y ~ 0 + x + 1", "y ~ x - 0", "y ~ x - (-1)"}) {
    EXPECT_EQ(columns(formula), "(Intercept) x");
  }
}

TEST(FormulaTerms, TheDotLeavesOutWhatOptionsName) {
  const host::DesignRequest request{.by = {"f", "g"}, .weights = "w", .frequency = "z"};
  EXPECT_EQ(columns("y ~ .", small_table(), request), "(Intercept) x");
  EXPECT_EQ(columns("y ~ . + z", small_table(), request), "(Intercept) x z");
}

TEST(FormulaTerms, AreFoundByText) {
  const host::Design design = design_of("y ~ x * f + log(z)", small_table(), {});
  const auto find = [&](std::string_view text) { return host::find_terms(design, text, "start"); };
  EXPECT_EQ(find("~ f:x + log( z )"), (Integers{2, 3}));
  EXPECT_EQ(find(". - f"), (Integers{0, 2, 3}));
  EXPECT_EQ(find("1"), Integers{});
  EXPECT_EQ(find(""), Integers{});
  EXPECT_TRUE(refuses([&] { find("log(Z)"); }, "start: The model has no term \"log(Z)\". Did you mean \"log(z)\"?"));
  EXPECT_TRUE(refuses([&] { find("x:log(z)"); }, "no term \"x:log(z)\""));
  EXPECT_TRUE(refuses([&] { find("x - 1"); }, "intercept always stays"));
}

TEST(FormulaFactors, HaveContrastsOnlyWhereTheMarginIsPresent) {
  EXPECT_EQ(columns("y ~ f * g"), "(Intercept) fb fc gv fb:gv fc:gv");
  EXPECT_EQ(columns("y ~ g + g:f"), "(Intercept) gv gu:fb gv:fb gu:fc gv:fc");
  EXPECT_EQ(columns("y ~ x:f"), "(Intercept) x:fa x:fb x:fc");
  EXPECT_EQ(columns("y ~ x + x:f"), "(Intercept) x x:fb x:fc");
  EXPECT_EQ(columns("y ~ 0 + x + g + f"), "x gu gv fb fc");
  EXPECT_EQ(columns("y ~ 0 + x:g + x:f"), "x:gu x:gv x:fb x:fc");
  EXPECT_EQ(columns("y ~ 0 + I(x > 0)"), "I(x > 0)FALSE I(x > 0)TRUE");
}

TEST(FormulaFactors, GiveDummiesAndTheirProducts) {
  const ModelMatrix matrix("y ~ f * x", small_table());
  EXPECT_EQ(matrix.column(1), (Numbers{1, 0, 0, 0, 1, 0}));
  EXPECT_EQ(matrix.column(5), (Numbers{0, 0, 3, 0, 0, 6}));
  ASSERT_EQ(matrix.design.baselines.size(), 1U);
  EXPECT_EQ(matrix.outputs[matrix.design.baselines[0].output], (Numbers{0, 1, 0, 1, 0, 0}));
}

TEST(FormulaFactors, BaselinesListWhatIsMeasuredAgainstThem) {
  EXPECT_EQ(dependants("y ~ x + f"), Strings{"(Intercept) fb fc"});
  EXPECT_EQ(dependants("y ~ x + z + x:g"), Strings{"x x:gv"});
  EXPECT_EQ(dependants("y ~ 0 + g + f"), Strings{"gu gv fb fc"});
  EXPECT_EQ(dependants("y ~ g + g:x"), Strings{"(Intercept) gv"});
  EXPECT_EQ(dependants("y ~ g / f"), (Strings{"(Intercept) gv", "(Intercept) gv gu:fb gv:fb gu:fc gv:fc"}));
  EXPECT_EQ(dependants("y ~ 0 + f"), Strings{});
}

TEST(FormulaFactors, LevelsKeepTheOrderAndNamesOfTheirType) {
  const std::vector<std::int32_t> codes{2, 1, 2, -1};
  const std::vector<std::int32_t> days{19'753, 0, 0, 0};
  Table data;
  data.add("y", Numbers{1, 2, 3, 4})
      .add("c", Column::categorical(codes, {"unused", "low", "high"}))
      .add("t", text_of({"b", "B", "é", "a"}))
      .add("id", Integers{9'000'000'000'000'000'002, 9'000'000'000'000'000'001, -1, -1})
      .add("day", Column{.type = Type::kDate, .data = days.data(), .size = 4})
      .add("s", std::vector<float>{0.1F, 10, 2, 2})
      .add("d", Numbers{0.1 + 0.2, 0.3, -0.0, 0});
  EXPECT_EQ(columns("y ~ 0 + c", data), "clow chigh");
  EXPECT_EQ(columns("y ~ 0 + t", data), "tB ta tb té");
  EXPECT_EQ(columns("y ~ factor(id)", data), "(Intercept) factor(id)9000000000000000001 factor(id)9000000000000000002");
  EXPECT_EQ(columns("y ~ factor(day)", data), "(Intercept) factor(day)2024-01-31");
  EXPECT_EQ(columns("y ~ 0 + factor(s)", data), "factor(s)0.1 factor(s)2 factor(s)10");
  EXPECT_EQ(columns("y ~ 0 + factor(d)", data), "factor(d)0 factor(d)0.3");
  EXPECT_EQ(ModelMatrix("y ~ factor(d)", data).column(1), (Numbers{1, 1, 0, 0}));
  const ModelMatrix chosen("y ~ ifelse(y > 3, 'top', ifelse(y > 1, 'mid', NA))", data);
  EXPECT_TRUE(chosen.design.coefficients[1].name.ends_with("top"));
  EXPECT_TRUE(all_near(chosen.column(1), {kNull, 0, 0, 1}, 0));
}

TEST(FormulaFactors, LevelsComeFromTheRowsInUse) {
  const ModelMatrix weighted("y ~ f", small_table(), {.weights = "w"});
  EXPECT_EQ(joined(weighted.design.coefficients), "(Intercept) fb");
  EXPECT_TRUE(all_near(weighted.column(1), {1, 0, kNull, 0, 1, kNull}, 0));
  EXPECT_EQ(weighted.complete_rows.size(), 6U);
  EXPECT_EQ(columns("sqrt(z - 2) ~ f"), "(Intercept) fc");
  EXPECT_TRUE(refuses([] { columns("sqrt(x - 4) ~ g"); }, "only the level \"v\""));
  EXPECT_TRUE(refuses([] { columns("sqrt(-x) ~ g"); }, "0 levels"));
  EXPECT_EQ(columns("sqrt(x - 4) ~ z + g - g"), "(Intercept) z");
}

TEST(FormulaFactors, AResponseOfTwoLevelsCountsTheSecondAsOne) {
  EXPECT_EQ(ModelMatrix("g ~ x", small_table(), {.binary_response = true}).response(), (Numbers{0, 0, 0, 1, 1, 1}));
  EXPECT_TRUE(refuses([] { columns("f ~ x", small_table(), {.binary_response = true}); }, "has 3 levels"));
}

TEST(FormulaDesign, ARowNeedsEveryVariableAndWeight) {
  Table data;
  data.add("y", Numbers{kNull, 1, 1, 1, 1, 1, 1})
      .add("n", with_missing(column_of(sequence(7)), {1}))
      .add("f", text_of({"a", "a", "NA", "b", "a", "a", "b"}))
      .add("gone", Numbers{1, 1, 1, kNull, 1, 1, 1})
      .add("w", Numbers{1, 1, 1, 1, kNull, 1, 1});
  EXPECT_EQ(ModelMatrix("y ~ . - gone", data, {.weights = "w"}).complete_rows, (Integers{5, 6}));
  EXPECT_EQ(ModelMatrix("ifelse(is.na(y), 0, y) ~ log(6 - n)", data).complete_rows, (Integers{0, 2, 3, 4, 5}));
}

TEST(FormulaDesign, PlainColumnsAreBorrowedAndMarked) {
  const std::vector<float> single{1, 2, 3, 4, 5, 6};
  Table data = small_table();
  data.add("s", single);
  const host::Design design = design_of("y ~ x + s + log(s) + x:s", data, {.weights = "w"});
  const auto copied = [&](int output) { return design.program.inputs.at(design.program.copies[output]).source.data; };
  EXPECT_EQ(copied(0), data["x"].data);
  EXPECT_EQ(copied(1), single.data());
  EXPECT_EQ(design.program.copies[2], -1);
  EXPECT_EQ(copied(4), data["y"].data);
  EXPECT_EQ(copied(design.weights), data["w"].data);
  for (int j = 1; j <= 4; ++j) {
    EXPECT_EQ(design.coefficients[j].from_data, j <= 2);
    EXPECT_EQ(design.coefficients[j].single_precision, j >= 2);
  }
}

TEST(FormulaDesign, RegistersDoNotGrowWithTheColumns) {
  Table data;
  for (int j = 0; j <= 40; ++j) data.add('x' + std::to_string(j), Numbers{j + 1.0, j + 2.0});
  EXPECT_EQ(design_of("x0 ~ .", data, {}).program.registers, 1);
  const ModelMatrix matrix("x0 ~ .^2", data);
  EXPECT_LE(matrix.design.program.registers, 8);
  ASSERT_EQ(matrix.design.terms.size(), 820U);
  for (const host::Term& term : matrix.design.terms) {
    double product = 1;
    for (const int variable : term.variables) product *= variable + 2;
    ASSERT_EQ(matrix.column(term.first)[1], product) << term.name;
  }
}

TEST(FormulaDesign, BadWeightsAreRefused) {
  Table data = small_table();
  data.add("negative", Numbers{1, 1, -0.5, 1, 1, 1})
      .add("half", Numbers{1, 1.5, 1, 1, 1, 1})
      .add("endless", Numbers{kInfinity, 1, 1, 1, 1, 1})
      .add("masked", with_missing(column_of({-1, 1, 1, 1, 1, 1}), {0}));
  const auto with = [&](const host::DesignRequest& request) { return [=] { design_of("y ~ x", data, request); }; };
  EXPECT_TRUE(refuses(with({.weights = "negative"}), "\"negative\" has -0.5 in row 2"));
  EXPECT_TRUE(refuses(with({.frequency = "half"}), "1.5 in row 1"));
  EXPECT_TRUE(refuses(with({.frequency = "endless"}), "Inf in row 0"));
  EXPECT_TRUE(refuses(with({.weights = "f"}), "is text"));
  EXPECT_TRUE(refuses(with({.weights = "hlaf"}), "Did you mean \"half\"?"));
  EXPECT_NO_THROW(with({.weights = "half", .frequency = "masked"})());
}

TEST(BatchDesign, ReadsEitherOrderProblemAfterProblem) {
  const Numbers x = sequence(12);
  const Numbers y = sequence(6, 21);
  const ModelMatrix by_row(design_of(Batch::stacked(x.data(), y.data(), 2, 3, 2)));
  EXPECT_EQ(by_row.outputs, (std::vector<Numbers>{{1, 3, 5, 7, 9, 11}, {2, 4, 6, 8, 10, 12}, y}));
  EXPECT_EQ(by_row.design.program.inputs[0].source.run, 0);
  EXPECT_EQ(joined(by_row.design.coefficients), "x0 x1");
  const ModelMatrix by_column(design_of(Batch::stacked(x.data(), y.data(), 2, 3, 2, Order::kColumnMajor)));
  EXPECT_EQ(by_column.outputs, (std::vector<Numbers>{{1, 2, 3, 7, 8, 9}, {4, 5, 6, 10, 11, 12}, y}));

  Batch shared = Batch::stacked(x.data(), y.data(), 2, 3, 1);
  shared.x = {.data = &x[2], .row_stride = -1, .problem_stride = 0};
  EXPECT_EQ(ModelMatrix(design_of(shared)).outputs[0], (Numbers{3, 2, 1, 3, 2, 1}));
}

TEST(BatchDesign, AMalformedBatchIsRefused) {
  const Numbers values{1, 2, -3, 4, 5, 6};
  const auto with = [&](auto change) {
    Batch batch = Batch::stacked(values.data(), values.data(), 2, 3, 1);
    change(batch);
    return [batch] { design_of(batch); };
  };
  EXPECT_TRUE(refuses(with([](Batch& b) { b.columns = 0; }), "at least one column"));
  EXPECT_TRUE(refuses(with([](Batch& b) { b.rows = -1; }), "negative"));
  EXPECT_TRUE(refuses(with([](Batch& b) { b.problems = b.rows = std::int64_t{1} << 40; }), "too large"));
  EXPECT_TRUE(refuses(with([](Batch& b) { b.y.data = nullptr; }), "y is a null pointer"));
  EXPECT_TRUE(refuses(with([](Batch& b) { b.x.type = Type::kText; }), "x is text"));
  EXPECT_TRUE(refuses(with([](Batch& b) { b.x.data = static_cast<const char*>(b.x.data) + 1; }), "not aligned"));
  EXPECT_TRUE(refuses(with([](Batch& b) { b.weights = b.y; }), "-3 in row 2"));
  EXPECT_TRUE(refuses(with([](Batch& b) { b.frequency = b.y; }), "count of rows"));
}

}  // namespace
}  // namespace manyfit::test
