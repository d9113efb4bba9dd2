#include <algorithm>
#include <thread>

#include "tests/cuda/on_device.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/samples.hpp"

namespace manyfit::test {
namespace {

using DeviceMemory = EveryBackend;
MANYFIT_ON_GPU_BACKENDS(DeviceMemory);

Sample uneven_sample() { return random_sample({.sizes = Random(3).integers(37, 20, 90), .columns = 4}); }

Table device_table(const Table& table) {
  Table copy;
  for (const std::string& name : table.names()) copy.add(name, device_column(numbers(table[name])));
  return copy;
}

Numbers copy_of(std::span<const double> values) { return {values.begin(), values.end()}; }

/// A sample's batch, with x and y on the device.
struct DeviceBatch {
  explicit DeviceBatch(const Sample& sample) : x(to_device(sample.x)), y(to_device(sample.y)), batch(sample.batch()) {
    batch.x.data = x.get();
    batch.y.data = y.get();
    batch.memory = Memory::kDevice;
  }

  std::shared_ptr<double> x;
  std::shared_ptr<double> y;
  Batch batch;
};

TEST_P(DeviceMemory, BatchGivesTheAnswersOfHostMemory) {
  const Sample sample = uneven_sample();
  const Fit expected = lstsq(sample.batch(), {.backend = backend()});
  DeviceBatch device(sample);
  EXPECT_TRUE(fits_agree(lstsq(device.batch, {.backend = backend()}), expected, repeatability()));

  const auto offsets = to_device(sample.offsets);
  device.batch.offsets = offsets.get();
  device.batch.offsets_memory = Memory::kDevice;
  EXPECT_TRUE(fits_agree(lstsq(device.batch, {.backend = backend()}), expected, repeatability()));
}

TEST_P(DeviceMemory, StackedFloatsInColumnOrder) {
  const Sample sample = random_sample({.sizes = Integers(9, 33), .columns = 3, .constant = -1});
  const std::vector<float> x(sample.x.begin(), sample.x.end());
  const std::vector<float> y(sample.y.begin(), sample.y.end());
  const auto device_x = to_device(x);
  const auto device_y = to_device(y);
  Batch batch = Batch::stacked(device_x.get(), device_y.get(), 9, 33, 3, Order::kColumnMajor);
  batch.memory = Memory::kDevice;

  const Fit expected =
      lstsq(Batch::stacked(x.data(), y.data(), 9, 33, 3, Order::kColumnMajor), {.backend = Backend::kEigen});
  EXPECT_TRUE(fits_agree(lstsq(batch, {.backend = backend()}), expected, 1e-11));
}

TEST_P(DeviceMemory, ShuffledTableWithMissingValuesIsGroupedOnTheDevice) {
  Sample sample = uneven_sample();
  sample.y[7] = kNull;
  const Table table = rows_of(sample.table(), Random(5).permutation(sample.rows()));

  const Fit actual = fit(sample.formula(), device_table(table), {.by = {"g"}, .rows = true, .backend = backend()});
  const Fit expected = fit(sample.formula(), table, {.by = {"g"}, .rows = true, .backend = Backend::kEigen});

  EXPECT_TRUE(fits_agree(actual, expected, 1e-11));
  EXPECT_EQ(numbers(actual.models()["g"]), sequence(37, 0));
  EXPECT_TRUE(all_near(actual.rows()["fitted"], numbers(expected.rows()["fitted"]), 1e-11, 1));
}

TEST_P(DeviceMemory, TableMayMixHostAndDeviceColumns) {
  const Sample sample = uneven_sample();
  const Table table = sample.table();
  Table mixed;
  for (const std::string& name : table.names()) {
    mixed.add(name, name == "y" || name == "g" ? device_column(numbers(table[name])) : table[name]);
  }
  EXPECT_TRUE(fits_agree(fit(sample.formula(), mixed, {.by = {"g"}, .backend = backend()}),
                         fit(sample.formula(), table, {.by = {"g"}, .backend = backend()}), repeatability()));
}

TEST_P(DeviceMemory, BootstrapAndSelectionReadIt) {
  const Sample sample = random_sample({.sizes = {40, 55}, .columns = 4});
  const DeviceBatch device(sample);
  EXPECT_TRUE(bootstraps_agree(bootstrap(device.batch, {.replicates = 49, .seed = 1, .backend = backend()}),
                               bootstrap(sample.batch(), {.replicates = 49, .seed = 1, .backend = Backend::kEigen}),
                               1e-9));
  EXPECT_TRUE(fits_agree(select(device.batch, {.backend = backend()}),
                         select(sample.batch(), {.backend = Backend::kEigen}), 1e-10));
}

TEST_P(DeviceMemory, ResultsCanStayOnTheDevice) {
  const Sample sample = uneven_sample();
  const DeviceBatch device(sample);
  const Fit expected = lstsq(sample.batch(), {.backend = backend()});
  const Fit actual = lstsq(device.batch, {.results = Memory::kDevice, .backend = backend()});

  EXPECT_TRUE(all_near(to_host(actual.estimate()), copy_of(expected.estimate()), repeatability(), 1));
  EXPECT_TRUE(all_near(to_host(actual.std_error()), copy_of(expected.std_error()), repeatability()));
  EXPECT_EQ(to_host(actual.status()), std::vector(37, Status::kOk));
  // Tables are in host memory all the same.
  EXPECT_TRUE(all_near(actual.coefficients()["estimate"], copy_of(expected.estimate()), repeatability(), 1));
  EXPECT_TRUE(all_near(actual.models()["sigma"], numbers(expected.models()["sigma"]), repeatability()));
}

TEST_P(DeviceMemory, ResultsOnTheDeviceCanEndOnAnotherThread) {
  const Sample sample = uneven_sample();
  Fit result = lstsq(sample.batch(), {.results = Memory::kDevice, .backend = backend()});
  std::vector<Status> statuses;
  std::jthread([&statuses, moved = std::move(result)] { statuses = to_host(moved.status()); }).join();
  EXPECT_EQ(statuses, std::vector(37, Status::kOk));
  EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

TEST_P(DeviceMemory, WorkFollowsTheDefaultStream) {
  const Sample sample = uneven_sample();
  const Fit expected = lstsq(sample.batch(), {.backend = backend()});
  const DeviceBatch device(sample);
  const auto response = to_device(sample.y);
  const std::size_t bytes = sample.y.size() * sizeof(double);
  must(cudaMemset(device.y.get(), 0, bytes));
  must(cudaDeviceSynchronize());

  must(cudaMemcpyAsync(device.y.get(), response.get(), bytes, cudaMemcpyDeviceToDevice, nullptr));
  EXPECT_TRUE(fits_agree(lstsq(device.batch, {.backend = backend()}), expected, repeatability()));
}

TEST_P(DeviceMemory, PinnedHostMemoryIsHostMemory) {
  const Sample sample = uneven_sample();
  void* memory = nullptr;
  must(cudaMallocHost(&memory, sample.x.size() * sizeof(double)));
  const std::shared_ptr<double> pinned(static_cast<double*>(memory), cudaFreeHost);
  std::ranges::copy(sample.x, pinned.get());
  Batch batch = sample.batch();
  batch.x.data = pinned.get();
  EXPECT_TRUE(
      fits_agree(lstsq(batch, {.backend = backend()}), lstsq(sample.batch(), {.backend = backend()}), repeatability()));
}

TEST_P(DeviceMemory, AutoAndCpuReadIt) {
  const Sample sample = uneven_sample();
  const DeviceBatch device(sample);
  const Fit expected = lstsq(sample.batch(), {.backend = backend()});
  EXPECT_TRUE(fits_agree(lstsq(device.batch), expected, 1e-11));
  EXPECT_TRUE(fits_agree(lstsq(device.batch, {.backend = Backend::kCpu}), expected, 1e-11));
}

TEST_P(DeviceMemory, BatchLargerThanTheFreeMemoryIsSplit) {
  // The back end's own pool may hold idle memory, so the job runs in a process that has not used it.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto job = [] {
    // A real card also needs room for the kernels and the libraries' handles.
    const std::int64_t spare = sized(768 << 20, 2 << 20);
    const std::int64_t problem_bytes = std::int64_t{500} * 5 * 8;
    Sample sample = random_sample({.sizes = Integers(20, 500), .columns = 4});
    while (sample.problems() * problem_bytes <= spare) sample.append(Sample(sample));
    const Fit expected = lstsq(sample.batch(), {.backend = Backend::kEigen});
    std::size_t free = 0;
    std::size_t total = 0;
    must(cudaMemGetInfo(&free, &total));
    const auto ballast = device_array<char>(free - std::min<std::size_t>(free, spare));
    return bool{estimates_agree(lstsq(sample.batch(), {.backend = backend()}), expected, 1e-11)};
  };
  EXPECT_EXIT(std::_Exit(job() ? 0 : 1), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace manyfit::test
