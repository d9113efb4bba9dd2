#include <sys/wait.h>
#include <unistd.h>

#include <optional>
#include <thread>

#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/samples.hpp"

namespace manyfit::test {
namespace {

struct Resources {
  int threads;
  std::int64_t memory_limit;
};

class Repeatable : public EveryBackend {
 protected:
  // The last leaves room for only one problem at a time.
  static std::vector<Resources> resources() {
    if (simulated()) return {{2, 300'000}, {1, 1}};
    return {{2, 0}, {5, 0}, {3, 300'000}, {1, 1}};
  }

  // Problems for each route: well conditioned, near-perfect fits and an aliased column, both short and long.
  static Sample mixed_sample(std::int64_t columns, std::int64_t longest) {
    Sample sample = random_sample({.sizes = {60, 60, 0, longest, 131, 60, 2, 77, 60}, .columns = columns});
    for (std::int64_t row = 0; row < 60; ++row) sample.at(row, 2) = -sample.at(row, 1);
    sample.append(random_sample({.sizes = {60, longest + 1, 130}, .columns = columns, .noise = 1e-4, .seed = 2}));
    return sample;
  }
};
MANYFIT_ON_EVERY_BACKEND(Repeatable);

TEST_P(Repeatable, FitsIgnoreThreadsAndMemory) {
  for (const std::int64_t columns : {4, 21}) {
    const Sample sample = mixed_sample(columns, sized(20'000, columns == 4 ? 4200 : 200));
    const Fit expected = lstsq(sample.batch(), {.rows = true, .backend = backend(), .threads = 1});
    for (const auto [threads, memory] : resources()) {
      SCOPED_TRACE(::testing::Message() << columns << " columns, " << threads << " threads, " << memory << " bytes");
      const Fit actual =
          lstsq(sample.batch(), {.rows = true, .backend = backend(), .threads = threads, .memory_limit = memory});
      EXPECT_TRUE(fits_agree(actual, expected, repeatability()));
      EXPECT_TRUE(all_near(actual.rows()["fitted"], numbers(expected.rows()["fitted"]), repeatability(), 1));
    }
  }
}

TEST_P(Repeatable, OneLargeFitIgnoresThreads) {
  if (on_gpu()) GTEST_SKIP() << "Host threads do not share one problem on a GPU.";
  for (const Recipe& recipe :
       {Recipe{.sizes = {100'001}}, Recipe{.sizes = {50'001}, .noise = 1e-4}, Recipe{.sizes = {500}, .columns = 150}}) {
    const Sample sample = random_sample(recipe);
    EXPECT_TRUE(fits_agree(lstsq(sample.batch(), {.backend = backend(), .threads = 3}),
                           lstsq(sample.batch(), {.backend = backend(), .threads = 1}), 0));
  }
}

TEST_P(Repeatable, GroupedFitsIgnoreThreadsAndMemory) {
  const Sample sample = random_sample({.sizes = Random(1).integers(sized(1201, 21), 8, 70), .weights = true});
  const Table data = rows_of(sample.table(), Random(2).permutation(sample.rows()));
  const auto run = [&](Resources with) {
    return fit("y ~ x1 * exp(x2)", data,
               {.by = {"g"},
                .weights = "w",
                .backend = backend(),
                .threads = with.threads,
                .memory_limit = with.memory_limit});
  };
  const Fit expected = run({1, 0});
  for (const Resources with : resources())
    EXPECT_TRUE(fits_agree(run(with), expected, repeatability())) << with.threads << " threads";
}

TEST_P(Repeatable, FitIgnoresItsNeighbours) {
  for (const std::int64_t columns : {4, 21}) {
    const Sample sample = mixed_sample(columns, sized(9000, columns == 4 ? 4200 : 200));
    const Fit together = lstsq(sample.batch(), {.backend = backend()});
    for (std::int64_t problem = 0; problem < sample.problems(); ++problem) {
      const Fit alone = lstsq(sample.pick_problems({problem}).batch(), {.backend = backend()});
      EXPECT_TRUE(problems_agree(together, problem, alone, 0, repeatability())) << columns << " columns";
    }
  }
}

TEST_P(Repeatable, BadProblemsLeaveTheirNeighboursBitsAlone) {
  constexpr std::int64_t kRows = 33;
  Sample sample = random_sample({.sizes = Integers(37, kRows), .columns = 4});
  const Fit healthy = lstsq(sample.batch(), {.backend = backend()});
  for (std::int64_t row = 0; row < kRows; ++row) {
    sample.at(kRows + row, 2) = sample.at(kRows + row, 1);
    sample.y[5 * kRows + row] = kNull;
    sample.at(9 * kRows + row, 3) *= 1e200;
  }
  sample.at(13 * kRows + 32, 1) = kInfinity;
  sample.y[17 * kRows] = -kInfinity;
  sample.at(21 * kRows, 2) = kNull;
  const Fit result = lstsq(sample.batch(), {.backend = backend()});

  const std::vector<Status> statuses = {Status::kRankDeficient, Status::kEmpty,     Status::kOk,
                                        Status::kNonFinite,     Status::kNonFinite, Status::kOk};
  for (std::int64_t problem = 0; problem < 37; ++problem) {
    if (problem % 4 == 1 && problem <= 21) {
      EXPECT_EQ(result.status(problem), statuses[problem / 4]) << "problem " << problem;
    } else {
      EXPECT_TRUE(problems_agree(result, problem, healthy, problem, repeatability()));
    }
  }
}

TEST_P(Repeatable, BootstrapIgnoresThreadsAndMemory) {
  for (const Integers& sizes : {Integers{7, 300, 0, 40, 41}, Integers{sized(5000, 520)}}) {
    const Sample sample = random_sample({.sizes = sizes});
    const auto run = [&](Resources with) {
      return bootstrap(sample.batch(), {.replicates = sized(131, 37),
                                        .seed = 1,
                                        .keep_replicates = true,
                                        .backend = backend(),
                                        .threads = with.threads,
                                        .memory_limit = with.memory_limit});
    };
    const Bootstrap expected = run({1, 0});
    for (const Resources with : resources()) {
      SCOPED_TRACE(::testing::Message() << with.threads << " threads, " << with.memory_limit << " bytes");
      const Bootstrap actual = run(with);
      EXPECT_TRUE(replicates_agree(actual, expected, repeatability()));
      EXPECT_TRUE(bootstraps_agree(actual, expected, repeatability()));
    }
  }
}

TEST_P(Repeatable, LogisticFitsIgnoreThreadsMemoryAndNeighbours) {
  const Table data = random_sample({.sizes = {90, 4, sized(4500, 300), 61, 33, 140}, .binary = true}).table();
  const auto run = [](const Table& rows, Resources with) {
    return fit("y ~ x1 + x2", rows,
               {.by = {"g"},
                .estimator = Estimator::kLogistic,
                .backend = backend(),
                .threads = with.threads,
                .memory_limit = with.memory_limit});
  };
  const Fit expected = run(data, {1, 0});
  for (const Resources with : resources())
    EXPECT_TRUE(fits_agree(run(data, with), expected, repeatability())) << with.threads << " threads";
  const Table first = random_sample({.sizes = {90}, .binary = true}).table();
  EXPECT_TRUE(problems_agree(run(first, {1, 0}), 0, expected, 0, repeatability()));
}

TEST_P(Repeatable, JobsMayRunSideBySide) {
  const Sample sample = mixed_sample(4, sized(20'000, 300));
  const auto run = [&] { return lstsq(sample.batch(), {.backend = backend(), .threads = 2}); };
  std::vector<std::optional<Fit>> results(3);
  {
    std::vector<std::jthread> callers;
    callers.reserve(results.size());
    for (auto& result : results) callers.emplace_back([&] { result = run(); });
  }
  const Fit expected = run();
  for (const auto& result : results) EXPECT_TRUE(result && fits_agree(*result, expected, repeatability()));
}

TEST(Fork, ChildCanUseThreadsAfterItsParentHas) {
  const Sample sample = random_sample({.sizes = Integers(3000, 40)});
  const auto run = [&] { return lstsq(sample.batch(), {.threads = 3, .memory_limit = 200'000}); };
  const Fit expected = run();
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(30);
    _exit(estimates_agree(run(), expected, 0) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace manyfit::test
