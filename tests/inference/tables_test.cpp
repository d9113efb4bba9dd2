#include <gtest/gtest.h>

#include <cmath>

#include "host/inference/outcome.hpp"
#include "manyfit/results.hpp"
#include "tests/support/compare.hpp"

// Tables made from outcomes that are written out here, so that no estimator is involved.
namespace manyfit::test {
namespace {

using host::Outcome;
using kernels::Note;

template <class T>
host::Values<T> repeated(std::initializer_list<T> values, std::int64_t times = 1) {
  const std::int64_t size = std::ssize(values);
  auto out = host::Values<T>::uninitialised(times * size);
  for (std::int64_t i = 0; i < times; ++i) std::ranges::copy(values, out.data() + i * size);
  return out;
}

/// Copies of the fit of y = 2, 1, 4, 3, 7, 5 on x = 1 to 6.
std::shared_ptr<Outcome> lines(std::int64_t problems = 1) {
  constexpr double kRss = 914.0 / 105;
  auto out = std::make_shared<Outcome>();
  out->level = 0.95;
  out->problems = problems;
  out->terms = {"(Intercept)", "x"};
  out->estimate = repeated({7.0 / 15, 32.0 / 35}, problems);
  out->std_error = repeated({std::sqrt(kRss / 4 * 13 / 15), std::sqrt(kRss / 4 / 17.5)}, problems);
  out->notes = repeated({Note::kNone, Note::kNone}, problems);
  out->status = repeated({Status::kOk}, problems);
  out->n = repeated({6.0}, problems);
  out->rank = repeated({2}, problems);
  out->intercept = repeated({0}, problems);
  out->residual_norm = repeated({std::sqrt(kRss)}, problems);
  out->model_norm = repeated({std::sqrt(512.0 / 35)}, problems);
  return out;
}

Numbers row_of(const Table& table, const Strings& names, std::int64_t row = 0) {
  Numbers out;
  for (const std::string& name : names) out.push_back(table[name].number(row));
  return out;
}

const Strings kTests = {"statistic", "p_value", "conf_low", "conf_high"};
const Strings kFitFigures = {"sigma", "r_squared", "adj_r_squared", "f_statistic", "f_p_value"};

TEST(Tables, HoldTheTextbookFigures) {
  const Fit fit(lines());
  EXPECT_EQ(fit.coefficients().names(),
            (Strings{"term", "estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high", "note"}));
  EXPECT_TRUE(all_near(row_of(fit.coefficients(), kTests, 1),
                       {2.5927014206, 0.060511403363, -0.064795052978, 1.8933664815}, 1e-9));
  EXPECT_EQ(strings(fit.coefficients()["note"]), (Strings{"NA", "NA"}));
  EXPECT_EQ(row_of(fit.models(), {"n", "n_dropped", "rank", "df_residual"}), (Numbers{6, 0, 2, 4}));
  EXPECT_TRUE(all_near(row_of(fit.models(), kFitFigures),
                       {1.4751916744, 0.62693877551, 0.53367346939, 6.7221006565, 0.060511403363}, 1e-9));
  EXPECT_TRUE(
      all_near(row_of(fit.models(), {"log_lik", "aic", "bic"}), {-9.6299634554, 25.259926911, 24.635205319}, 1e-9));
}

TEST(Tables, LogisticFitsGetZTests) {
  const auto job = lines();
  job->estimator = Estimator::kLogistic;
  job->residual_norm = job->model_norm = {};
  job->estimate[1] = job->std_error[1] = 1;
  job->log_lik = repeated({-3.0});
  job->deviance = repeated({6.0});
  job->null_deviance = repeated({8.0});
  const Fit fit(job);
  EXPECT_TRUE(all_near(row_of(fit.coefficients(), kTests, 1), {1, 0.3173105079, -0.9599639845, 2.9599639845}, 1e-9));
  EXPECT_TRUE(all_near(row_of(fit.models(), {"rss", "f_p_value", "aic", "bic", "deviance", "null_deviance"}),
                       {kNull, kNull, 10, 6 + 2 * std::log(6), 6, 8}, 1e-15));
}

TEST(Tables, EveryNullHasAReason) {
  const auto job = lines(6);
  for (const int cell : {0, 1, 3, 4}) job->estimate[cell] = job->std_error[cell] = kNull;
  job->status[0] = Status::kEmpty;
  job->n[0] = 0;
  job->status[1] = job->status[2] = Status::kRankDeficient;
  job->notes[4] = Note::kBaselineAbsent;
  job->n[3] = 2;
  job->std_error[6] = job->std_error[7] = kNull;
  for (const int problem : {3, 4, 5}) job->residual_norm[problem] = 0;
  std::fill_n(&job->std_error[8], 4, 0.0);
  job->model_norm[4] = 0;

  const Table coefficients = Fit(job).coefficients();
  EXPECT_EQ(
      strings(coefficients["note"]),
      (Strings{"no complete rows", "no complete rows", "NA", "aliased with earlier terms",
               "the baseline level is absent", "NA", "no residual degrees of freedom", "no residual degrees of freedom",
               "the response is constant", "the response is constant", "the fit is exact", "the fit is exact"}));
  for (std::int64_t row = 0; row < coefficients.rows(); ++row) {
    EXPECT_NE(coefficients["p_value"].is_missing(row), coefficients["note"].is_missing(row)) << row;
  }
  const Table models = Fit(job).models();
  EXPECT_EQ(models["status"].string(0), "empty");
  EXPECT_TRUE(all_near(row_of(models, {"n", "rank", "df_residual", "rss", "aic"}), {0, 0, 0, kNull, kNull}, 0));
  EXPECT_TRUE(all_near(row_of(models, kFitFigures, 3), {kNull, 1, kNull, kNull, kNull}, 0));
  EXPECT_TRUE(all_near(row_of(models, kFitFigures, 4), {0, kNull, kNull, kNull, kNull}, 0));
  EXPECT_TRUE(all_near(row_of(models, kFitFigures, 5), {0, 1, 1, kNull, kNull}, 0));
}

TEST(Tables, StatisticsSurviveNormsWhoseSquaresOverflow) {
  const auto job = lines(2);
  job->residual_norm[1] *= 1e200;
  job->model_norm[1] *= 1e200;
  const Table models = Fit(job).models();
  const Strings names = {"r_squared", "adj_r_squared", "f_statistic", "f_p_value"};
  EXPECT_TRUE(all_near(row_of(models, names, 1), row_of(models, names, 0), 1e-14));
  EXPECT_NEAR(models["aic"].number(1) - models["aic"].number(0), 12 * std::log(1e200), 1e-9);
}

TEST(Tables, KeysComeFirstAndKeepClearOfOtherNames) {
  const auto job = lines(3);
  job->keys.add("term", text_of({"b", "NA", "a"})).add("term_key", column_of({1, 2, 3})).add("n", Integers{7, 8, 9});
  const Table table = Fit(job).coefficients();
  EXPECT_EQ(Strings(table.names().begin(), table.names().begin() + 4),
            (Strings{"term_key_key", "term_key", "n", "term"}));
  EXPECT_EQ(strings(table["term_key_key"]), (Strings{"b", "b", "NA", "NA", "a", "a"}));
  EXPECT_EQ(*table["term_key_key"].labels, (Strings{"a", "b"}));
  EXPECT_TRUE(table["n"].type == Type::kInt64);
  EXPECT_EQ(numbers(Fit(job).models()["n_key"]), (Numbers{7, 8, 9}));
}

TEST(Tables, AreTheSameOnAnyNumberOfThreads) {
  const auto job = lines(20001);
  job->numbered = true;
  for (std::int64_t problem = 0; problem < job->problems; ++problem) job->n[problem] += problem % 50;
  const Table alone = Fit(job).coefficients();
  job->threads = 3;
  const Table together = Fit(job).coefficients();
  EXPECT_EQ(together["problem"].number(40001), 20000);
  for (const std::string& name : kTests) EXPECT_EQ(numbers(together[name]), numbers(alone[name])) << name;
}

TEST(Tables, KeepTheirColumnsWithoutProblems) {
  const Fit none(lines(0));
  EXPECT_EQ(none.coefficients().names(), Fit(lines()).coefficients().names());
  EXPECT_EQ(none.models().rows(), 0);
}

TEST(Tables, SayWhichOptionTheyNeed) {
  EXPECT_TRUE(refuses([] { static_cast<void>(Fit(lines()).rows()); }, "option rows"));
  EXPECT_TRUE(refuses([] { static_cast<void>(Bootstrap(lines()).replicates()); }, "keep_replicates"));
  EXPECT_TRUE(refuses([] { static_cast<void>(Fit(lines()).status(1)); }, "no problem 1"));
}

TEST(Tables, DescribeABootstrap) {
  const auto job = lines();
  job->bias = job->conf_low = job->conf_high = repeated({0.0, kNull});
  job->valid_replicates = repeated<std::int64_t>({2, 1});
  job->notes[1] = Note::kTooFewReplicates;
  job->replicate_count = 2;
  job->replicates = repeated({1.0, 2.0, 3.0, kNull});
  EXPECT_EQ(strings(Bootstrap(job).coefficients()["note"]), (Strings{"NA", "fewer than two valid replicates"}));
  const Table replicates = Bootstrap(job).replicates();
  EXPECT_EQ(strings(replicates["term"]), (Strings{"(Intercept)", "(Intercept)", "x", "x"}));
  EXPECT_EQ(numbers(replicates["replicate"]), (Numbers{0, 1, 0, 1}));
  EXPECT_TRUE(all_near(replicates["estimate"], {1, 2, 3, kNull}, 0));
}

}  // namespace
}  // namespace manyfit::test
