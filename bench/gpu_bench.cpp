// Times the cuda back end beside cusolver and cpu, with data on the device and on the host, and compares the answers.
// Usage: manyfit_gpu_bench [--small] [--only-cuda] [part of a workload's name]. Exits with 1 if answers differ.
// --small checks the program itself, on a simulator for instance, and prints no times.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "manyfit/manyfit.hpp"

namespace {

using manyfit::Backend;
using manyfit::Memory;
using Index = std::int64_t;

enum class Job : std::uint8_t { kLstsq, kLstsqByColumn, kFormula, kBootstrap, kLogistic, kSelect };

struct Workload {
  const char* name;
  Job job;
  Index problems;
  Index rows;
  Index predictors;
  Index replicates = 0;
  /// cusolver factors each resample, which takes minutes, so it runs this fraction of them and its time is scaled.
  Index cusolver_divisor = 1;
  /// The errors' standard deviation. A small one sends every problem down the orthogonal route.
  double noise = 1;
};

constexpr Workload kWorkloads[] = {
    {"groups", Job::kLstsq, 2'000'000, 20, 3},
    {"groups", Job::kLstsq, 100'000, 500, 8},
    {"groups", Job::kLstsq, 4'000, 2'000, 50},
    {"groups-by-column", Job::kLstsqByColumn, 200'000, 100, 14},
    {"groups-exact", Job::kLstsq, 20'000, 500, 8, 0, 1, 1e-5},
    {"groups-formula", Job::kFormula, 20'000, 500, 8},
    {"one-long", Job::kLstsq, 1, 20'000'000, 10},
    {"bootstrap", Job::kBootstrap, 1, 1'000, 4, 100'000, 5},
    {"bootstrap", Job::kBootstrap, 1, 100'000, 9, 10'000, 50},
    {"bootstrap", Job::kBootstrap, 1, 20'000, 49, 5'000, 50},
    {"bootstrap-groups", Job::kBootstrap, 10'000, 100, 3, 1'999, 50},
    {"logistic", Job::kLogistic, 20'000, 500, 8},
    {"selection", Job::kSelect, 20'000, 200, 30},
};

struct Settings {
  bool small = false;
  bool only_cuda = false;
  std::string filter;
};

void must(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

double seconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The median of up to nine runs in about half a second, after one that warms up.
double typical_seconds(const Settings& settings, const std::function<void()>& work) {
  work();
  if (settings.small) return NAN;
  std::vector<double> times;
  for (double spent = 0; times.size() < 9 && spent < 0.5; spent += times.back()) times.push_back(seconds(work));
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

/// Uniform on [0, 1), from the SplitMix64 finaliser.
double uniform(Index position) {
  std::uint64_t z = (static_cast<std::uint64_t>(position) + 1) * 0x9E3779B97F4A7C15U;
  z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9U;
  z = (z ^ (z >> 27U)) * 0x94D049BB133111EBU;
  return static_cast<double>((z ^ (z >> 31U)) >> 11U) * 0x1p-53;
}

/// x, with a first column of ones, then y, then the group numbers, in one block on the host and one on the device.
class Data {
 public:
  explicit Data(const Workload& workload)
      : workload_(workload),
        rows_(workload.problems * workload.rows),
        columns_(workload.predictors + 1),
        host_(std::make_unique_for_overwrite<double[]>(bytes() / sizeof(double))) {
    {
      const Index shares = std::thread::hardware_concurrency();
      std::vector<std::jthread> threads;
      threads.reserve(shares);
      for (Index share = 0; share < shares; ++share) {
        threads.emplace_back([this, share, shares] {
          for (Index row = rows_ * share / shares; row < rows_ * (share + 1) / shares; ++row) fill(row);
        });
      }
    }
    void* memory = nullptr;
    must(cudaMalloc(&memory, bytes()));
    device_ = {static_cast<double*>(memory), cudaFree};
    must(cudaMemcpy(memory, host_.get(), bytes(), cudaMemcpyHostToDevice));
  }

  [[nodiscard]] manyfit::Batch batch(Memory memory) const {
    const auto order = workload_.job == Job::kLstsqByColumn ? manyfit::Order::kColumnMajor : manyfit::Order::kRowMajor;
    auto batch = manyfit::Batch::stacked(base(memory), base(memory) + rows_ * columns_, workload_.problems,
                                         workload_.rows, columns_, order);
    batch.memory = memory;
    return batch;
  }

  [[nodiscard]] manyfit::Table table(Memory memory) const {
    manyfit::Table table;
    for (Index j = 1; j < columns_ + 2; ++j) {
      std::string name = j < columns_ ? "x" : (j == columns_ ? "y" : "g");
      if (j < columns_) name += std::to_string(j);
      table.add(name, manyfit::Column::of(base(memory) + j * rows_, rows_, memory));
    }
    return table;
  }

  /// What a fit must move: x and y in, estimates and standard errors out.
  [[nodiscard]] double traffic() const {
    return 8 * static_cast<double>(rows_ * (columns_ + 1) + 2 * workload_.problems * columns_);
  }

 private:
  [[nodiscard]] bool is_table() const { return workload_.job == Job::kFormula || workload_.job == Job::kLogistic; }
  [[nodiscard]] std::size_t bytes() const { return rows_ * (columns_ + (is_table() ? 2 : 1)) * sizeof(double); }
  [[nodiscard]] const double* base(Memory memory) const {
    return memory == Memory::kHost ? host_.get() : device_.get();
  }

  [[nodiscard]] Index position(Index row, Index column) const {
    if (is_table()) return column * rows_ + row;
    if (workload_.job != Job::kLstsqByColumn) return row * columns_ + column;
    return (row / workload_.rows * columns_ + column) * workload_.rows + row % workload_.rows;
  }

  void fill(Index row) {
    const auto unit = [&](Index j) { return std::sqrt(12.0) * (uniform(row * (columns_ + 1) + j) - 0.5); };
    double mean = 0;
    for (Index j = 0; j < columns_; ++j) {
      const double value = j == 0 ? 1 : unit(j);
      host_[position(row, j)] = value;
      if (j % 3 != 2) mean += value / std::sqrt(static_cast<double>(columns_));
    }
    const bool success = uniform(row * (columns_ + 1)) * (1 + std::exp(-mean)) < 1;
    host_[rows_ * columns_ + row] =
        workload_.job == Job::kLogistic ? static_cast<double>(success) : mean + workload_.noise * unit(columns_);
    const Index group = row / workload_.rows;
    if (is_table()) host_[rows_ * (columns_ + 1) + row] = static_cast<double>(group);
  }

  Workload workload_;
  Index rows_;
  Index columns_;
  std::unique_ptr<double[]> host_;
  std::shared_ptr<double> device_;
};

bool is_lstsq(Job job) { return job == Job::kLstsq || job == Job::kLstsqByColumn; }

/// lstsq leaves its results where the data is.
manyfit::Results run(const Workload& workload, const Data& data, Backend backend, Memory memory) {
  if (is_lstsq(workload.job)) return manyfit::lstsq(data.batch(memory), {.results = memory, .backend = backend});
  if (workload.job == Job::kSelect) return manyfit::select(data.batch(memory), {.backend = backend});
  if (workload.job == Job::kBootstrap) {
    return manyfit::bootstrap(
        data.batch(memory),
        {.replicates = workload.replicates, .interval = manyfit::Interval::kPercentile, .seed = 1, .backend = backend});
  }
  const auto estimator = workload.job == Job::kLogistic ? manyfit::Estimator::kLogistic : manyfit::Estimator::kOls;
  return manyfit::fit("y ~ .", data.table(memory), {.by = {"g"}, .estimator = estimator, .backend = backend});
}

std::vector<double> on_host(std::span<const double> anywhere) {
  std::vector<double> copy(anywhere.size());
  must(cudaMemcpy(copy.data(), anywhere.data(), anywhere.size_bytes(), cudaMemcpyDefault));
  return copy;
}

/// The largest difference in an estimate or standard error, relative to their sum. Infinite if only one is null.
double difference(const manyfit::Results& actual, const manyfit::Results& expected) {
  const std::vector<double> estimate = on_host(actual.estimate());
  const std::vector<double> std_error = on_host(actual.std_error());
  const auto expected_estimate = expected.estimate();
  const auto expected_error = expected.std_error();
  double worst = 0;
  for (std::size_t i = 0; i < estimate.size(); ++i) {
    if (std::isnan(estimate[i]) && std::isnan(expected_estimate[i])) continue;
    const double gap = (std::abs(estimate[i] - expected_estimate[i]) + std::abs(std_error[i] - expected_error[i])) /
                       (std::abs(expected_estimate[i]) + expected_error[i]);
    worst = std::isnan(gap) ? INFINITY : std::max(worst, gap);
  }
  return worst;
}

/// Bytes read plus bytes written in a second.
double copy_rate(const Settings& settings, cudaMemcpyKind direction) {
  const std::size_t bytes = settings.small ? 4096 : std::size_t{1} << 30U;
  void* from = nullptr;
  void* to = nullptr;
  const bool upload = direction == cudaMemcpyHostToDevice;
  must(upload ? cudaMallocHost(&from, bytes) : cudaMalloc(&from, bytes));
  must(cudaMalloc(&to, bytes));
  const double time = typical_seconds(settings, [&] {
    must(cudaMemcpy(to, from, bytes, direction));
    must(cudaDeviceSynchronize());
  });
  must(upload ? cudaFreeHost(from) : cudaFree(from));
  must(cudaFree(to));
  return static_cast<double>(bytes) * (upload ? 1 : 2) / time;
}

/// Must come before any other CUDA call.
void report_start_up(const Settings& settings) {
  const std::vector<double> x = {1, 0, 1, 1, 1, 2, 1, 4};
  const std::vector<double> y = {1, 3, 2, 5};
  const auto job = [&] {
    static_cast<void>(
        manyfit::lstsq(manyfit::Batch::stacked(x.data(), y.data(), 1, 4, 2), {.backend = Backend::kCuda}));
  };
  const double first = seconds(job);
  const double later = typical_seconds(settings, job);
  if (!settings.small)
    std::printf("A tiny job on cuda: %.0f ms the first time, then %.3f ms\n", first * 1e3, later * 1e3);
}

void print_cell(const char* format, double value) {
  if (std::isnan(value)) {
    std::printf(" %9s", "-");
  } else {
    std::printf(format, value);
  }
}

/// Prints one row, and returns whether the answers agree.
bool measure(const Settings& settings, Workload workload, double bandwidth) {
  if (settings.small) {
    workload.problems = std::min<Index>(workload.problems, workload.predictors > 16 ? 2 : 5);
    workload.rows = std::min<Index>(workload.rows, 150);
    workload.replicates = std::min<Index>(workload.replicates, 20);
    workload.cusolver_divisor = 1;
  }
  const Data data(workload);
  double worst = 0;
  const auto time = [&](const Workload& job, Backend backend, Memory memory, const manyfit::Results& expected) {
    worst = std::max(worst, difference(run(job, data, backend, memory), expected));
    return typical_seconds(settings, [&] { run(job, data, backend, memory); });
  };
  const manyfit::Results expected = run(workload, data, Backend::kCpu, Memory::kHost);
  const double on_device = time(workload, Backend::kCuda, Memory::kDevice, expected);
  const double from_host = time(workload, Backend::kCuda, Memory::kHost, expected);
  double cpu = NAN;
  double cusolver = NAN;
  if (!settings.only_cuda) {
    cpu = time(workload, Backend::kCpu, Memory::kHost, expected);
    Workload fewer = workload;
    fewer.replicates /= workload.cusolver_divisor;
    cusolver = static_cast<double>(workload.cusolver_divisor) *
               time(fewer, Backend::kCusolver, Memory::kDevice, run(fewer, data, Backend::kCpu, Memory::kHost));
  }

  std::string shape = std::to_string(workload.problems) + " x " + std::to_string(workload.rows) + " x " +
                      std::to_string(workload.predictors);
  if (workload.replicates > 0) shape += ", " + std::to_string(workload.replicates);
  std::printf("%-17s %-24s", workload.name, shape.c_str());
  for (const double value : {on_device, from_host, cusolver, cpu}) print_cell(" %9.2f", value * 1e3);
  print_cell(" %8.0f%%", is_lstsq(workload.job) ? 100 * data.traffic() / on_device / bandwidth : NAN);
  std::printf(" %10.0e%s\n", worst, workload.cusolver_divisor > 1 && !settings.only_cuda ? " *" : "");
  static_cast<void>(std::fflush(stdout));
  return worst < 1e-9;
}

int benchmark(const Settings& settings) {
  report_start_up(settings);
  for (const manyfit::Device& device : manyfit::devices()) {
    if (device.backend == Backend::kCpu || device.backend == Backend::kCuda) std::puts(device.description.c_str());
  }
  const double bandwidth = copy_rate(settings, cudaMemcpyDeviceToDevice);
  const double upload = copy_rate(settings, cudaMemcpyHostToDevice);
  if (!settings.small) {
    std::printf("Copy on the device: %.0f GB/s. Upload of pinned memory: %.1f GB/s\n", bandwidth / 1e9, upload / 1e9);
  }
  std::printf("\n%-42s %9s %9s %9s %9s %9s %10s\n", "Milliseconds", "cuda", "cuda", "cusolver", "cpu", "share of",
              "difference");
  std::printf("%-42s %9s %9s %9s %9s %9s %10s\n", "problems x rows x predictors, replicates", "device", "host",
              "device", "host", "copy rate", "from cpu");
  bool agree = true;
  for (const Workload& workload : kWorkloads) {
    if (std::string(workload.name).find(settings.filter) == std::string::npos) continue;
    agree = measure(settings, workload, bandwidth) && agree;
  }
  if (!settings.small && !settings.only_cuda) std::puts("* cusolver ran a part of the replicates; its time is scaled.");
  std::puts(agree ? "The answers agree." : "The answers DIFFER.");
  return agree ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    Settings settings;
    for (const std::string argument : std::span(argv + 1, argv + argc)) {
      if (argument == "--small") {
        settings.small = true;
      } else if (argument == "--only-cuda") {
        settings.only_cuda = true;
      } else {
        settings.filter = argument;
      }
    }
    return benchmark(settings);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "manyfit_gpu_bench: %s\n", error.what()));
    return 1;
  }
}
