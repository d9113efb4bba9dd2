#include <algorithm>
#include <limits>
#include <numeric>

#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/samples.hpp"
#include "tests/support/textbook.hpp"

namespace manyfit::test {
namespace {

// The problems of a sample as the groups of a table, with their rows dealt out at random but each group's in order.
struct Dealt {
  Sample sample;
  Integers group;
  Integers source;

  explicit Dealt(const Integers& sizes) : sample(random_sample({.sizes = sizes})) {
    Integers next = sample.offsets;
    for (const std::int64_t row : Random(2).permutation(sample.rows())) {
      group.push_back(std::ranges::upper_bound(sample.offsets, row) - sample.offsets.begin() - 1);
      source.push_back(next[group.back()]++);
    }
  }

  [[nodiscard]] Table table() const { return rows_of(sample.table(), source); }

  // For each row, its group's value.
  template <class T>
  [[nodiscard]] std::vector<T> spread(const std::vector<T>& values) const {
    std::vector<T> column;
    column.reserve(group.size());
    for (const std::int64_t own : group) column.push_back(values.at(own));
    return column;
  }

  [[nodiscard]] Integers rows_in(std::int64_t wanted) const {
    Integers rows;
    for (std::int64_t row = 0; row < std::ssize(group); ++row) {
      if (group[row] == wanted) rows.push_back(row);
    }
    return rows;
  }
};

class Groups : public EveryBackend {
 protected:
  // `keys` must sort the groups into the order of their numbers.
  static void expect_grouped(const Dealt& dealt, const std::vector<Column>& keys) {
    Table data = dealt.table();
    Strings by;
    for (const Column& key : keys) {
      by.push_back("key" + std::to_string(by.size()));
      data.add(by.back(), key);
    }
    const Fit result = fit("y ~ x1 + x2", data, {.by = by, .backend = backend()});
    ASSERT_TRUE(matches_textbook(result, dealt.sample, 1e-10));

    Integers first_rows(result.size());
    for (std::int64_t row = data.rows() - 1; row >= 0; --row) first_rows[dealt.group[row]] = row;
    EXPECT_TRUE(std::ranges::equal(result.group_rows(), first_rows));
    const Table models = result.models();
    const Table coefficients = result.coefficients();
    for (const std::string& name : by) {
      for (std::int64_t group = 0; group < result.size(); ++group) {
        ASSERT_EQ(models[name].string(group), data[name].string(first_rows[group])) << "group " << group;
        ASSERT_EQ(coefficients[name].string(3 * group + 2), models[name].string(group)) << "group " << group;
      }
    }
  }

  template <class T>
  static void expect_grouped_by(const std::vector<T>& ascending, Type type = type_of<T>()) {
    SCOPED_TRACE(static_cast<int>(type));
    const Dealt dealt(Integers(ascending.size(), 9));
    const std::vector<T> values = dealt.spread(ascending);
    expect_grouped(dealt, {{.type = type, .data = values.data(), .size = std::ssize(values)}});
  }

  template <class T>
  static void expect_whole_range_grouped() {
    using Limits = std::numeric_limits<T>;
    expect_grouped_by<T>({Limits::min(), Limits::min() + 1, 7, Limits::max() - 1, Limits::max()});
  }
};
MANYFIT_ON_EVERY_BACKEND(Groups);

TEST_P(Groups, IntegerKeysOfEveryWidthKeepAllTheirBits) {
  expect_whole_range_grouped<std::int8_t>();
  expect_whole_range_grouped<std::int16_t>();
  expect_whole_range_grouped<std::int32_t>();
  expect_whole_range_grouped<std::int64_t>();
  expect_whole_range_grouped<std::uint8_t>();
  expect_whole_range_grouped<std::uint16_t>();
  expect_whole_range_grouped<std::uint32_t>();
  expect_whole_range_grouped<std::uint64_t>();
}

TEST_P(Groups, FloatKeysSortByValueWithNanLast) {
  expect_grouped_by<double>({-kInfinity, -2.5, -1e-300, 0, 1, 1 + 0x1p-52, kInfinity, kNull});
  expect_grouped_by<float>({-3, -0.5F, 0.1F, 1e30F, std::numeric_limits<float>::quiet_NaN()});
}

TEST_P(Groups, EqualFloatKeysWithDifferentBitsAreOneGroup) {
  const Dealt dealt({9, 9});
  Numbers keys = dealt.spread(Numbers{0, kNull});
  for (std::size_t row = 1; row < keys.size(); row += 2) keys[row] = -keys[row];
  expect_grouped(dealt, {column_of(keys)});
}

TEST_P(Groups, BooleanDateAndTimestampKeys) {
  expect_grouped_by<std::uint8_t>({0, 1}, Type::kBool);
  expect_grouped_by<std::int32_t>({-365, -1, 0, 19753}, Type::kDate);
  expect_grouped_by<std::int64_t>({-86400, 0, 1800000000, 1800000001}, Type::kTimestamp);
}

TEST_P(Groups, TextKeysSortByBytes) {
  const Strings keys = {
      "", " a", "10", "9", "NA", "US", "a", "a ", "a long shared prefix 1", "a long shared prefix 2", "z", "\xc3\xa9"};
  const Dealt dealt(Integers(keys.size(), 6));
  expect_grouped(dealt, {Column::text(dealt.spread(keys))});
}

TEST_P(Groups, CategoricalKeysSortByLevelAndSkipUnusedOnes) {
  const Dealt dealt({7, 8, 9, 10});
  const auto codes = dealt.spread<std::int32_t>({0, 2, 3, -1});
  expect_grouped(dealt, {Column::categorical(codes, {"low", "unused", "medium", "high"})});
}

TEST_P(Groups, MissingKeysFormTheLastGroupWhateverLiesBeneath) {
  const Dealt dealt({7, 8, 9});
  Integers keys = dealt.spread(Integers{4, std::numeric_limits<std::int64_t>::max(), 4});
  keys[dealt.rows_in(2).back()] = -1;
  expect_grouped(dealt, {with_missing(Column::of(keys.data(), std::ssize(keys)), dealt.rows_in(2))});
  expect_grouped(dealt, {with_missing(Column::text(dealt.spread(Strings{"", "NA", ""})), dealt.rows_in(2))});
}

TEST_P(Groups, SeveralKeysSortByTheFirstThenTheNext) {
  const Dealt dealt({5, 6, 7, 8, 9, 10, 11});
  const auto wide = dealt.spread(Integers{-(1LL << 62), -(1LL << 62), 1LL << 62, 0, 0, 0, 1});
  expect_grouped(
      dealt, {text_of(dealt.spread(Strings{"a", "a", "a", "ab", "ab", "NA", "NA"})),
              Column::of(wide.data(), std::ssize(wide)), column_of(dealt.spread(Numbers{2, kNull, 1, 1, 2, 1, 0}))});
}

TEST_P(Groups, ThousandsOfUnevenGroups) {
  const std::int64_t count = sized(2503, 131);
  Integers sizes = Random(3).integers(count, 6, 20);
  sizes[count / 2] = 4500;
  const Dealt dealt(sizes);
  Integers sparse(count);
  for (std::int64_t group = 0; group < count; ++group) sparse[group] = (group - 50) * 1'000'000'007;
  const Integers keys = dealt.spread(sparse);
  expect_grouped(dealt, {Column::of(dealt.group.data(), std::ssize(keys))});
  expect_grouped(dealt, {Column::of(keys.data(), std::ssize(keys))});
}

TEST_P(Groups, InterleavingTheGroupsChangesNoBit) {
  const Dealt dealt({300, 5, 131, 17});
  const FitOptions options = {.by = {"g"}, .rows = true, .backend = backend()};
  const Fit sorted = fit("y ~ x1 + x2", dealt.sample.table(), options);
  const Fit interleaved = fit("y ~ x1 + x2", dealt.table(), options);
  EXPECT_TRUE(fits_agree(interleaved, sorted, repeatability()));
  const Table expected = rows_of(sorted.rows(), dealt.source);
  EXPECT_TRUE(all_near(interleaved.rows()["fitted"], numbers(expected["fitted"]), repeatability(), 1));
  EXPECT_TRUE(all_near(interleaved.rows()["residual"], numbers(expected["residual"]), repeatability(), 1));
}

TEST_P(Groups, AnyRowOrderGivesTheSameFits) {
  const Sample sample = random_sample({.sizes = {300, 15, 131, 17}, .weights = true, .frequency = true});
  Integers reversed(sample.rows());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  for (const Integers& order : {reversed, Random(4).permutation(sample.rows())}) {
    const Fit result = fit(sample.formula(), rows_of(sample.table(), order),
                           {.by = {"g"}, .weights = "w", .frequency = "f", .backend = backend()});
    EXPECT_TRUE(matches_textbook(result, sample.repeated(), 1e-10));
  }
}

TEST_P(Groups, PredictorsOfAnyNumericTypeAndStride) {
  Sample sample = random_sample({.sizes = {70, 61}, .columns = 4});
  std::vector<std::int16_t> small;
  std::vector<std::uint64_t> large;
  for (std::int64_t row = 0; row < sample.rows(); ++row) {
    small.push_back(static_cast<std::int16_t>(1000 * sample.at(row, 1)));
    large.push_back(static_cast<std::uint64_t>(1e9 * (sample.at(row, 2) + 9)));
    sample.at(row, 1) = small.back();
    sample.at(row, 2) = static_cast<double>(large.back());
  }
  const Column strided = {.data = &sample.at(0, 3), .size = sample.rows(), .stride = 4};
  Table data;
  data.add("y", sample.y).add("x1", small).add("x2", large).add("x3", strided).add("g", sample.table()["g"]);
  EXPECT_TRUE(matches_textbook(fit(sample.formula(), data, {.by = {"g"}, .backend = backend()}), sample, 1e-10));
}

TEST_P(Groups, DotLeavesOutTheColumnsThatOptionsName) {
  const Table data = random_sample({.sizes = {20}, .weights = true, .frequency = true}).table();
  const Fit result = fit("y ~ .", data, {.by = {"g"}, .weights = "w", .frequency = "f", .backend = backend()});
  EXPECT_EQ(result.terms(), (Strings{"(Intercept)", "x1", "x2"}));
}

TEST_P(Groups, IncompleteRowsAreCountedAndHaveNoResidual) {
  const Dealt dealt({12, 12});
  const Table whole = dealt.table();
  const Integers second = dealt.rows_in(1);
  Table data;
  data.add("y", with_missing(whole["y"], {second[0], second[3]}))
      .add("x1", with_missing(whole["x1"], {second[3], second[11]}));
  data.add("unused", column_of(Numbers(24, kNull))).add("g", whole["g"]);
  const Fit result = fit("y ~ x1", data, {.by = {"g"}, .rows = true, .backend = backend()});
  EXPECT_EQ(numbers(result.models()["n"]), (Numbers{12, 9}));
  EXPECT_EQ(numbers(result.models()["n_dropped"]), (Numbers{0, 3}));
  const Table rows = result.rows();
  for (std::int64_t row = 0; row < 24; ++row) {
    EXPECT_EQ(rows["residual"].is_missing(row), data["y"].is_missing(row) || data["x1"].is_missing(row))
        << "row " << row;
  }
}

TEST_P(Groups, TableWithoutRowsHasNoGroupsOrOneEmptyProblem) {
  const Table data = random_sample({.sizes = {}}).table();
  const Fit grouped = fit("y ~ x1", data, {.by = {"g"}, .backend = backend()});
  EXPECT_EQ(grouped.size(), 0);
  EXPECT_EQ(grouped.coefficients().names().front(), "g");
  EXPECT_EQ(strings(fit("y ~ x1", data, {.backend = backend()}).models()["status"]), Strings{"empty"});
}

TEST_P(Groups, TablesHaveTheDocumentedColumnsAndOutliveTheData) {
  const auto run = [] {
    Table data = random_sample({.sizes = {6}}).table();
    return fit("y ~ x1", data.add("store", Strings(6, "a name too long for a short string")),
               {.by = {"store", "g"}, .rows = true, .backend = backend()});
  };
  const Table coefficients = run().coefficients();
  EXPECT_EQ(coefficients.names(), (Strings{"store", "g", "term", "estimate", "std_error", "statistic", "p_value",
                                           "conf_low", "conf_high", "note"}));
  EXPECT_EQ(strings(coefficients["store"]), Strings(2, "a name too long for a short string"));
  EXPECT_EQ(run().models().names(),
            (Strings{"store", "g", "status", "n", "n_dropped", "rank", "df_residual", "rss", "sigma", "r_squared",
                     "adj_r_squared", "f_statistic", "f_p_value", "log_lik", "aic", "bic"}));
}

}  // namespace
}  // namespace manyfit::test
