#include "tests/cuda/on_device.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/samples.hpp"

// Shapes chosen to reach each kernel of the cuda back end, and each choice of team and scratch.
namespace manyfit::test {
namespace {

class Kernels : public EveryBackend {
 protected:
  static Fit on_cuda(const Batch& batch) { return lstsq(batch, {.backend = Backend::kCuda}); }

  static ::testing::AssertionResult fits_as_eigen(const Batch& batch) {
    return fits_agree(on_cuda(batch), lstsq(batch, {.backend = Backend::kEigen}), 1e-10);
  }

  static ::testing::AssertionResult resamples_as_eigen(const Sample& sample, std::int64_t replicates,
                                                       std::int64_t memory_limit = 0) {
    BootstrapOptions options{.replicates = replicates,
                             .interval = Interval::kPercentile,
                             .seed = 7,
                             .keep_replicates = true,
                             .backend = Backend::kEigen};
    const Bootstrap expected = bootstrap(sample.batch(), options);
    options.backend = Backend::kCuda;
    options.memory_limit = memory_limit;
    const Bootstrap actual = bootstrap(sample.batch(), options);
    if (auto verdict = replicates_agree(actual, expected, 1e-9); !verdict) return verdict;
    return bootstraps_agree(actual, expected, 1e-8);
  }
};
INSTANTIATE_TEST_SUITE_P(, Kernels, ::testing::Values(variants().back()), ::testing::PrintToStringParamName());

TEST_P(Kernels, EveryTileCountWithAndWithoutWeights) {
  for (const std::int64_t columns : {1, 7, 8, 15, 16, 23, 24, 31, 32, 65}) {
    for (const bool weights : {false, true}) {
      const Sample sample =
          random_sample({.sizes = {2 * columns + 31, 0, 2 * columns + 64}, .columns = columns, .weights = weights});
      EXPECT_TRUE(fits_as_eigen(sample.batch())) << columns << " columns, weights " << weights;
    }
  }
}

TEST_P(Kernels, ColumnOrderGivesTheSameBits) {
  for (const std::int64_t columns : {3, 10, 33}) {
    const Sample sample = random_sample({.sizes = Integers(columns == 3 ? 250 : 2, 61), .columns = columns});
    Numbers transposed;
    for (std::int64_t j = 0; j < columns; ++j) {
      for (std::int64_t row = 0; row < sample.rows(); ++row) transposed.push_back(sample.at(row, j));
    }
    const Batch batch = Batch::ragged(transposed.data(), sample.y.data(), sample.offsets, columns, Order::kColumnMajor);
    EXPECT_TRUE(fits_agree(on_cuda(batch), on_cuda(sample.batch()), 0)) << columns << " columns";
  }
}

TEST_P(Kernels, ALaneAndAWarpGiveTheSameBits) {
  for (std::int64_t columns = 1; columns <= 9; ++columns) {
    const Sample sample =
        random_sample({.sizes = Random(1).integers(201, 0, 45), .columns = columns, .weights = columns % 2 == 0});
    EXPECT_TRUE(fits_as_eigen(sample.batch())) << columns << " columns";
    const Fit together = on_cuda(sample.batch());
    const Fit few = on_cuda(sample.pick_problems({0, 1, 2, 3, 4, 5}).batch());
    for (std::int64_t i = 0; i < few.size(); ++i) EXPECT_TRUE(problems_agree(together, i, few, i, 0));
  }
}

TEST_P(Kernels, ProblemsThatShareAWarpHaveTheBitsOfALoneProblem) {
  // Warps take several problems only once there are thousands.
  Sample sample = random_sample({.sizes = Random(2).integers(sized(70'001, 8'501), 18, 22), .columns = 10});
  // Neighbours that branch apart in the solve: one without an intercept, and one that fails the gate.
  sample.at(sample.offsets[100], 0) = 2;
  for (std::int64_t row = sample.offsets[103]; row < sample.offsets[104]; ++row) sample.at(row, 2) = sample.at(row, 1);
  const Fit together = on_cuda(sample.batch());
  EXPECT_TRUE(estimates_agree(together, lstsq(sample.batch(), {.backend = Backend::kEigen}), 1e-9));
  for (const std::int64_t problem : {std::int64_t{100}, std::int64_t{101}, sample.problems() - 1}) {
    EXPECT_TRUE(problems_agree(together, problem, on_cuda(sample.pick_problems({problem}).batch()), 0, 0));
  }
}

TEST_P(Kernels, LongProblemsAmongShortOnes) {
  for (const std::int64_t columns : {2, 9, 25}) {
    // The longest has more segments than are added in one run.
    const Sample sample =
        random_sample({.sizes = {60, 4097, 4096, 0, columns == 2 ? 270'000 : 8200}, .columns = columns});
    EXPECT_TRUE(fits_as_eigen(sample.batch())) << columns << " columns";
    for (const std::int64_t problem : {1, 2}) {
      EXPECT_TRUE(
          problems_agree(on_cuda(sample.batch()), problem, on_cuda(sample.pick_problems({problem}).batch()), 0, 0));
    }
  }
}

TEST_P(Kernels, SolveTooLargeForSharedMemory) {
  EXPECT_TRUE(fits_as_eigen(random_sample({.sizes = {330}, .columns = 170, .noise = 3}).batch()));
}

TEST_P(Kernels, OrthogonalRouteOnWarpsAndThroughTheLibraries) {
  for (const std::int64_t columns : {4, 65}) {
    const Sample sample = random_sample({.sizes = {130, 257}, .columns = columns, .noise = 1e-4});
    EXPECT_TRUE(estimates_agree(on_cuda(sample.batch()), lstsq(sample.batch(), {.backend = Backend::kEigen}), 1e-9));
  }
}

TEST_P(Kernels, ReplicatesOfEveryPairCountAndSlab) {
  for (const std::int64_t columns : {1, 4, 5, 8, 10, 17, 33}) {
    EXPECT_TRUE(resamples_as_eigen(random_sample({.sizes = {300}, .columns = columns}), 37)) << columns << " columns";
  }
}

TEST_P(Kernels, ReplicatesOfUnevenTreesAndParts) {
  const Sample sample = random_sample({.sizes = {9, 256, 257, 1300, 4097, 0, 9000}, .columns = 2});
  EXPECT_TRUE(resamples_as_eigen(sample, 35));
}

TEST_P(Kernels, ReplicatesInSeveralBlocksAndPasses) {
  const Sample sample = random_sample({.sizes = {40, 300, 25}, .columns = 3});
  EXPECT_TRUE(resamples_as_eigen(sample, sized(4001, 161)));
  EXPECT_TRUE(resamples_as_eigen(sample, sized(4001, 161), 200'000));
}

TEST_P(Kernels, CopiesOfSeveralStagingBuffers) {
  const Sample sample = random_sample({.sizes = {sized(3'000'001, 330'001)}, .columns = 1, .constant = -1});
  const Fit actual = lstsq(sample.batch(), {.rows = true, .backend = Backend::kCuda, .threads = 6});
  const Fit expected = lstsq(sample.batch(), {.rows = true, .backend = Backend::kEigen});
  EXPECT_TRUE(all_near(actual.rows()["residual"], numbers(expected.rows()["residual"]), 1e-11, 1));
}

}  // namespace
}  // namespace manyfit::test
