#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>
#include <tuple>

#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/samples.hpp"

namespace manyfit::test {
namespace {

using Clock = std::chrono::steady_clock;

class LongJob : public EveryBackend {
 protected:
  // Takes seconds at least, in many chunks, unless `progress` stops it.
  static void run(const Integers& sizes, Estimator estimator, const Progress& progress) {
    const Sample sample = random_sample({.sizes = sizes, .binary = true});
    std::ignore = bootstrap(sample.batch(), {.estimator = estimator,
                                             .replicates = sizes.size() > 1 ? sized(9999, 99) : 999'999,
                                             .seed = 1,
                                             .backend = backend(),
                                             .threads = 3,
                                             .memory_limit = 1 << 20,
                                             .progress = progress});
  }

  static Integers many_groups() { return Integers(sized(2000, 500), sized(100, 30)); }
};
MANYFIT_ON_EVERY_BACKEND(LongJob);

TEST_P(LongJob, ReportsRisingProgressOnTheCallingThreadUntilCancelled) {
  for (const Integers& sizes : {many_groups(), Integers{5000}}) {
    SCOPED_TRACE(::testing::Message() << sizes.size() << " groups");
    // A GPU draws all of one group's replicates in a single round.
    if (on_gpu() && sizes.size() == 1) continue;
    const std::thread::id caller = std::this_thread::get_id();
    const Clock::time_point start = Clock::now();
    Numbers shares;
    const auto record = [&](double done) {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      shares.push_back(done);
      return shares.size() < 2 || done == 0;
    };
    EXPECT_THROW(run(sizes, Estimator::kOls, record), Cancelled);
    ASSERT_GE(shares.size(), 2);
    EXPECT_TRUE(std::ranges::is_sorted(shares));
    EXPECT_GE(shares.front(), 0);
    EXPECT_LT(shares.back(), 1);
    EXPECT_LE(shares.size(), 2 + 30 * std::chrono::duration<double>(Clock::now() - start).count());
  }
}

TEST_P(LongJob, FitInChunksEndsAtOneOrIsCancelled) {
  const Sample sample = random_sample({.sizes = Integers(20, 30)});
  double last = 0;
  const auto follow = [&](double done) {
    last = done;
    return true;
  };
  std::ignore = lstsq(sample.batch(), {.backend = backend(), .memory_limit = 1, .progress = follow});
  EXPECT_EQ(last, 1);
  const auto stop = [](double) { return false; };
  EXPECT_THROW(
      std::ignore = fit("y ~ x1", sample.table(),
                        {.by = {"g"}, .backend = backend(), .threads = 1, .memory_limit = 1, .progress = stop}),
      Cancelled);
}

TEST_P(LongJob, FewRowsWithLargeFrequenciesCanBeCancelled) {
  if (on_gpu()) GTEST_SKIP() << "A GPU draws these replicates in one step.";
  Table data;
  data.add("y", Numbers{1, 2, 4, 8}).add("count", Numbers{4e5, 1e5, 3e5, 2e5});
  const auto stop_once_started = [](double done) { return done == 0; };
  EXPECT_THROW(std::ignore = bootstrap("y ~ 1", data,
                                       {.frequency = "count",
                                        .replicates = 20'000,
                                        .backend = backend(),
                                        .threads = 1,
                                        .progress = stop_once_started}),
               Cancelled);
}

TEST_P(LongJob, CancellingLeavesTheBackEndUsable) {
  const Sample sample = random_sample({.sizes = {20, 30}});
  const Fit before = lstsq(sample.batch(), {.backend = backend()});
  EXPECT_THROW(run(many_groups(), Estimator::kLogistic, [](double) { return false; }), Cancelled);
  EXPECT_TRUE(fits_agree(lstsq(sample.batch(), {.backend = backend()}), before, repeatability()));
}

TEST_P(LongJob, ExceptionFromTheCallbackReachesTheCaller) {
  EXPECT_THROW(run(many_groups(), Estimator::kOls, [](double) -> bool { throw std::domain_error("stop"); }),
               std::domain_error);
}

}  // namespace
}  // namespace manyfit::test
