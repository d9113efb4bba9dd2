#include <tuple>

#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/samples.hpp"

namespace manyfit::test {
namespace {

class Requests : public EveryBackend {
 protected:
  // The request is refused before any progress is made, with a message that contains `text`.
  template <class Options, class Job>
  static ::testing::AssertionResult refuses_job(Options options, const Job& job, std::string_view text) {
    options.backend = backend();
    options.progress = [](double done) {
      EXPECT_EQ(done, 0);
      return true;
    };
    return refuses([&] { std::ignore = job(options); }, text);
  }

  static auto refuses_fit(std::string_view formula, const Table& data, const FitOptions& options,
                          std::string_view text) {
    return refuses_job(options, [&](const FitOptions& given) { return fit(formula, data, given); }, text);
  }
  static auto refuses_lstsq(const Batch& batch, std::string_view text) {
    return refuses_job(LstsqOptions{}, [&](const LstsqOptions& given) { return lstsq(batch, given); }, text);
  }
  static auto refuses_bootstrap(const Table& data, const BootstrapOptions& options, std::string_view text) {
    return refuses_job(options, [&](const BootstrapOptions& given) { return bootstrap("y ~ x1", data, given); }, text);
  }

  static Sample sample() { return random_sample({.sizes = {6, 6}, .weights = true, .frequency = true}); }
};
MANYFIT_ON_EVERY_BACKEND(Requests);

TEST_P(Requests, UnknownColumnIsNamedWithTheNearestOne) {
  const Table data = sample().table().add("store", sequence(12));
  EXPECT_TRUE(refuses_fit("y ~ stoer", data, {}, "store"));
  EXPECT_TRUE(refuses_fit("y ~ x1", data, {.by = {"stoer"}}, "store"));
  EXPECT_TRUE(refuses_fit("y ~ x1", data, {.weights = "mass"}, "mass"));
  EXPECT_TRUE(refuses_fit("y ~ x1", data, {.frequency = "count"}, "count"));
}

TEST_P(Requests, MalformedFormula) {
  for (const char* formula : {"y ~ x1 +", "y x1", "y ~ (x1"})
    EXPECT_TRUE(refuses_fit(formula, sample().table(), {}, formula));
}

TEST_P(Requests, TextWhereNumbersAreNeeded) {
  const Table data = sample().table().add("name", Strings(12, "a"));
  EXPECT_TRUE(refuses_fit("name ~ x1", data, {}, "name"));
  EXPECT_TRUE(refuses_fit("y ~ log(name)", data, {}, "name"));
  EXPECT_TRUE(refuses_fit("y ~ x1", data, {.weights = "name"}, "name"));
}

TEST_P(Requests, KeyNamedTwice) {
  EXPECT_TRUE(refuses_fit("y ~ x1", sample().table().add("store", sequence(12)), {.by = {"store", "store"}}, "store"));
}

TEST_P(Requests, NegativeWeightInTheLastRow) {
  Sample bad = sample();
  bad.weights.back() = -0.5;
  EXPECT_TRUE(refuses_fit("y ~ x1", bad.table(), {.by = {"g"}, .weights = "w", .memory_limit = 1}, "-0.5"));
  EXPECT_TRUE(refuses_bootstrap(bad.table(), {.weights = "w"}, "-0.5"));
  EXPECT_TRUE(refuses_lstsq(bad.batch(), "-0.5"));
}

TEST_P(Requests, FrequencyThatIsNoCount) {
  for (const auto& [value, text] :
       std::vector<std::pair<double, const char*>>{{1.5, "1.5"}, {-2, "-2"}, {kInfinity, "frequency"}}) {
    Sample bad = sample();
    bad.frequency.back() = value;
    EXPECT_TRUE(refuses_fit("y ~ x1", bad.table(), {.frequency = "f"}, text));
    EXPECT_TRUE(refuses_lstsq(bad.batch(), text));
  }
}

TEST_P(Requests, OptionsOutOfRange) {
  const Table data = sample().table();
  for (const double level : {0.0, 1.0, 95.0, kNull}) {
    EXPECT_TRUE(refuses_fit("y ~ x1", data, {.level = level}, "level"));
    EXPECT_TRUE(refuses_bootstrap(data, {.level = level}, "level"));
  }
  EXPECT_TRUE(refuses_fit("y ~ x1", data, {.threads = -1}, "threads"));
  EXPECT_TRUE(refuses_fit("y ~ x1", data, {.memory_limit = -1}, "memory_limit"));
  EXPECT_TRUE(refuses_bootstrap(data, {.replicates = 0}, "replicates"));
  EXPECT_TRUE(refuses_bootstrap(data, {.replicates = -5}, "replicates"));
}

TEST_P(Requests, MalformedOffsets) {
  const Sample good = sample();
  for (const Integers& offsets :
       {Integers{1, 6, 12}, Integers{0, 13, 12}, Integers{0, -1, 12}, Integers{0, 6, 11}, Integers{0, 6, 13}}) {
    Batch batch = good.batch();
    batch.offsets = offsets.data();
    EXPECT_TRUE(refuses_lstsq(batch, "offsets")) << ::testing::PrintToString(offsets);
  }
}

TEST_P(Requests, MalformedBatch) {
  const Sample good = sample();
  const auto changed = [&](void (*change)(Batch&)) {
    Batch batch = Batch::stacked(good.x.data(), good.y.data(), 2, 6, 3);
    change(batch);
    return batch;
  };
  EXPECT_TRUE(refuses_lstsq(changed([](Batch& batch) { batch.problems = -1; }), "problems"));
  EXPECT_TRUE(refuses_lstsq(changed([](Batch& batch) { batch.rows = -1; }), "rows"));
  EXPECT_TRUE(refuses_lstsq(changed([](Batch& batch) { batch.columns = 0; }), "column"));
  EXPECT_TRUE(refuses_lstsq(changed([](Batch& batch) { batch.y.data = nullptr; }), "y"));
  EXPECT_TRUE(refuses_lstsq(changed([](Batch& batch) { batch.x.type = Type::kText; }), "x"));
}

TEST_P(Requests, ResamplesThatDoNotFitTheJob) {
  const Table data = random_sample({.sizes = {2, 2}}).table().add("f", Numbers(4, 2));
  for (const Integers& indices :
       {Integers{0, 1, 2, 3, 0, 1, 2, 4}, Integers{0, 1, 2, 3, 0, 1, 2, -1}, Integers{0, 1, 2, 3, 0, 1, 2, 3, 0}}) {
    EXPECT_TRUE(refuses_bootstrap(data, {.indices = indices}, "indices")) << ::testing::PrintToString(indices);
  }
  const Integers indices(8, 1);
  EXPECT_TRUE(refuses_bootstrap(data, {.by = {"g"}, .indices = indices}, "indices"));
  EXPECT_TRUE(refuses_bootstrap(data, {.frequency = "f", .indices = indices}, "indices"));
}

TEST_P(Requests, ColumnNamesMeanNothingForMatrices) {
  const Sample good = sample();
  EXPECT_TRUE(refuses([&] { std::ignore = bootstrap(good.batch(), {.by = {"g"}, .backend = backend()}); }, "by"));
  EXPECT_TRUE(
      refuses([&] { std::ignore = bootstrap(good.batch(), {.weights = "w", .backend = backend()}); }, "weights"));
}

TEST_P(Requests, TablesThatWereNotAskedForNameTheirOption) {
  const Table data = sample().table();
  EXPECT_TRUE(refuses([&] { std::ignore = fit("y ~ x1", data, {.backend = backend()}).rows(); }, "rows"));
  EXPECT_TRUE(
      refuses([&] { std::ignore = bootstrap("y ~ x1", data, {.replicates = 9, .backend = backend()}).replicates(); },
              "keep_replicates"));
}

TEST(DeviceRequests, ResultsOnTheDeviceNeedAGpuBackEnd) {
  const Sample sample = random_sample({.sizes = {6}});
  EXPECT_TRUE(refuses(
      [&] { std::ignore = lstsq(sample.batch(), {.results = Memory::kDevice, .backend = Backend::kCpu}); }, "cuda"));
}

}  // namespace
}  // namespace manyfit::test
