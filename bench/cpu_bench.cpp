// Times manyfit's `cpu` back end beside hand-written Eigen loops, taking turns in one run, and compares the answers.
//
//   manyfit_bench [--threads N] [--rounds N] [--only WORKLOAD] [--shape PROBLEMS ROWS PREDICTORS REPLICATES]
//                 [--row-major] [--skip-qr]
//
// Exits with 1 if answers differ. A missed target is only reported, since a busy machine can cause one.
#include <malloc.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "baselines.hpp"
#include "manyfit/manyfit.hpp"

namespace bench {
namespace {

struct Workload {
  std::int64_t problems;
  std::int64_t rows;
  std::int64_t predictors;
  /// 0 for plain fits.
  std::int64_t replicates;
  /// The ratio to the fastest baseline that manyfit aims for.
  double target;
};

struct Request {
  std::vector<Workload> workloads = {{200'000, 20, 3, 0, 8},   {10'000, 500, 8, 0, 3},    {400, 2'000, 50, 0, 1.6},
                                     {1, 1'000, 4, 10'000, 5}, {1, 100'000, 9, 1'000, 5}, {1, 20'000, 49, 500, 1.4}};
  int threads = 1;
  int rounds = 7;
  /// manyfit gets row-major matrices; the baselines keep the order that suits them.
  bool row_major = false;
  bool skip_qr = false;
};

struct Contender {
  std::string name;
  std::function<void()> run;
  bool specialised = false;
  double seconds = INFINITY;
};

Data simulate(const Workload& workload) {
  Data data{workload.problems, workload.rows, workload.predictors + 1, {}, {}};
  data.x.reserve(static_cast<std::size_t>(data.problems * data.rows * data.columns));
  data.y.resize(static_cast<std::size_t>(data.problems * data.rows));
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::uniform_real_distribution<double> uniform(-1.5, 2);
  for (auto y = data.y.begin(); y != data.y.end(); y += data.rows) {
    for (std::int64_t j = 0; j < data.columns; ++j) {
      for (std::int64_t i = 0; i < data.rows; ++i) {
        data.x.push_back(j == 0 ? 1 : uniform(random));
        y[i] += j == 0 ? 1 + uniform(random) : 0.5 * data.x.back();
      }
    }
  }
  return data;
}

std::vector<double> by_row(const Data& data) {
  std::vector<double> x;
  x.reserve(data.x.size());
  for (auto matrix = data.x.begin(); matrix != data.x.end(); matrix += data.rows * data.columns) {
    for (std::int64_t i = 0; i < data.rows; ++i) {
      for (std::int64_t j = 0; j < data.columns; ++j) x.push_back(matrix[j * data.rows + i]);
    }
  }
  return x;
}

double status_megabytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == field) status >> kilobytes;
  }
  return kilobytes / 1024;
}

/// How far the resident memory rises during `run`, results included.
double peak_megabytes(const std::function<void()>& run) {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";
  const double before = status_megabytes("VmRSS:");
  run();
  return status_megabytes("VmHWM:") - before;
}

/// The largest difference, in the baseline's standard errors.
double worst_gap(std::span<const double> ours, const std::vector<double>& theirs, const std::vector<double>& unit) {
  double worst = 0;
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    const double gap = std::abs(ours[i] - theirs[i]) / unit[i];
    worst = std::isnan(gap) ? INFINITY : std::max(worst, gap);
  }
  return worst;
}

/// Prints one row, and returns whether the answers agree.
bool measure(const Workload& workload, const Request& request) {
  const Data data = simulate(workload);
  const std::vector<double> transposed = request.row_major ? by_row(data) : std::vector<double>{};
  const auto batch = manyfit::Batch::stacked(
      request.row_major ? transposed.data() : data.x.data(), data.y.data(), data.problems, data.rows, data.columns,
      request.row_major ? manyfit::Order::kRowMajor : manyfit::Order::kColumnMajor);
  const int threads = request.threads;
  const std::int64_t replicates = workload.replicates;
  const auto run_manyfit = [&]() -> manyfit::Results {
    if (replicates == 0) return manyfit::lstsq(batch, {.backend = manyfit::Backend::kCpu, .threads = threads});
    return manyfit::bootstrap(
        batch, {.replicates = replicates, .seed = 1, .backend = manyfit::Backend::kCpu, .threads = threads});
  };

  Answers answers;
  std::vector<Contender> baselines;
  if (replicates == 0) {
    baselines = {{"QR", [&] { groups_by_qr(data, threads, answers); }},
                 {"Cholesky", [&] { groups_by_cholesky(data, threads, answers); }},
                 {"fixed-size Cholesky", [&] { groups_by_fixed_cholesky(data, threads, answers); }, true}};
  } else {
    baselines = {{"QR", [&] { bootstrap_by_qr(data, replicates, threads, answers); }},
                 {"counts", [&] { bootstrap_by_counts(data, replicates, threads, answers); }},
                 {"tiled counts", [&] { bootstrap_by_tiles(data, replicates, threads, answers); }, true},
                 {"drawn rows", [&] { bootstrap_by_drawn_rows(data, replicates, threads, answers); }, true}};
  }
  if (request.skip_qr) baselines.erase(baselines.begin());

  const auto time = [](Contender& contender) {
    const auto start = std::chrono::steady_clock::now();
    contender.run();
    contender.seconds =
        std::min(contender.seconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  };
  Contender ours{"manyfit", run_manyfit};
  const double memory = peak_megabytes(ours.run);
  double estimate_gap = 0;
  double error_gap = 0;
  {
    const manyfit::Results results = run_manyfit();
    for (Contender& baseline : baselines) {
      time(baseline);
      estimate_gap = std::max(estimate_gap, worst_gap(results.estimate(), answers.estimate, answers.std_error));
      error_gap = std::max(error_gap, worst_gap(results.std_error(), answers.std_error, answers.std_error));
    }
  }
  const auto fastest = [&](bool with_specialised) {
    double seconds = INFINITY;
    for (const Contender& baseline : baselines) {
      if (with_specialised || !baseline.specialised) seconds = std::min(seconds, baseline.seconds);
    }
    return seconds;
  };
  for (int round = 0; round < request.rounds; ++round) {
    time(ours);
    for (Contender& baseline : baselines) {
      if (baseline.seconds < 2 * fastest(baseline.specialised)) time(baseline);
    }
  }

  // The baselines draw other resamples, so bootstrap standard errors agree only to five times the Monte Carlo error.
  const bool agree = estimate_gap < 1e-8 && error_gap < (replicates == 0 ? 1e-8 : 5 / std::sqrt(replicates));
  std::printf("%s %ld x %ld x %ld\n  manyfit %.2f ms", replicates == 0 ? "Groups," : "Bootstrap (replicates first),",
              replicates == 0 ? workload.problems : replicates, workload.rows, workload.predictors, ours.seconds * 1e3);
  for (const Contender& baseline : baselines)
    std::printf(", %s %.2f ms", baseline.name.c_str(), baseline.seconds * 1e3);
  for (const bool all : {false, true}) {
    const double ratio = fastest(all) / ours.seconds;
    std::printf("\n  %.2f times the fastest %s", ratio, all ? "baseline of all" : "general baseline");
    if (workload.target > 0)
      std::printf("; target %.1f %s", workload.target, ratio >= workload.target ? "met" : "MISSED");
  }
  std::printf("\n  input %.1f MB, peak beyond it %.1f MB; answers %s (estimates %.0e, standard errors %.0e)\n",
              static_cast<double>(data.x.size() + data.y.size()) * 8 / (1 << 20), memory, agree ? "agree" : "DIFFER",
              estimate_gap, error_gap);
  std::fflush(stdout);
  return agree;
}

Request parse(const std::vector<std::string>& words) {
  Request request;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const auto number = [&] { return std::stoi(words.at(++i)); };
    if (words[i] == "--threads") {
      request.threads = number();
    } else if (words[i] == "--rounds") {
      request.rounds = number();
    } else if (words[i] == "--only") {
      request.workloads = {request.workloads.at(static_cast<std::size_t>(number() - 1))};
    } else if (words[i] == "--shape") {
      request.workloads = {{number(), number(), number(), number(), 0}};
      if (request.workloads[0].replicates > 0) request.workloads[0].problems = 1;
    } else if (words[i] == "--row-major") {
      request.row_major = true;
    } else if (words[i] == "--skip-qr") {
      request.skip_qr = true;
    } else {
      throw std::invalid_argument("Unknown option " + words[i]);
    }
  }
  return request;
}

}  // namespace
}  // namespace bench

int main(int count, char** words) try {
  const bench::Request request = bench::parse({words + 1, words + count});
  std::printf("Best of %d rounds on %d thread(s). Gaps between answers are in standard errors.\n", request.rounds,
              request.threads);
  bool agree = true;
  for (const bench::Workload& workload : request.workloads) agree = bench::measure(workload, request) && agree;
  return agree ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "manyfit_bench: %s\n", error.what());
  return 2;
}
