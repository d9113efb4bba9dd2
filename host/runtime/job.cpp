#include "host/runtime/job.hpp"

#include <algorithm>

#include "host/data/keys.hpp"
#include "host/runtime/chunk.hpp"
#include "host/runtime/engines.hpp"
#include "host/runtime/host_access.hpp"
#include "host/runtime/staging.hpp"
#include "kernels/cpu/thread_pool.hpp"

namespace manyfit::host {
namespace {

/// Work shorter than this, at the back end's peak, does not repay starting a thread.
constexpr double kSecondsForThreads = 20e-6;

Settings checked(Settings settings) {
  constexpr int kMostThreads = 4096;
  if (!(settings.level > 0 && settings.level < 1)) {
    throw InvalidArgument("level is " + std::to_string(settings.level) +
                          ", but must lie between 0 and 1, such as 0.95.");
  }
  if (settings.threads < 0 || settings.threads > kMostThreads) {
    throw InvalidArgument("threads is " + std::to_string(settings.threads) + ", but must be from 1 to " +
                          std::to_string(kMostThreads) + ", or 0 for all CPUs.");
  }
  if (settings.memory_limit < 0) {
    throw InvalidArgument("memory_limit is " + std::to_string(settings.memory_limit) +
                          ", but must be a number of bytes, or 0 for none.");
  }
  if (settings.results == Memory::kDevice &&
      (settings.backend == Backend::kCpu || settings.backend == Backend::kEigen)) {
    throw InvalidArgument("results can stay on the device only with the backend cuda, cusolver or auto.");
  }
  if (settings.threads == 0) settings.threads = kernels::available_threads();
  if (settings.estimator == Estimator::kLogistic) settings.passes *= 20;
  return settings;
}

double bytes_per_row(std::span<const Input> inputs) {
  Index bytes = 0;
  for (const Input& input : inputs) bytes += kernels::value_bytes(input.source.type);
  return static_cast<double>(bytes);
}

bool any_on_device(std::span<const Input> inputs) {
  return std::ranges::any_of(inputs, [](const Input& input) { return input.memory == Memory::kDevice; });
}

void move_to_host(std::vector<Input>& inputs, Index rows) {
  for (Input& input : inputs) input = on_host(input, rows);
}

/// A row costs its products, and about as much again in being read, weighted or drawn; a problem costs its solve.
double flops_of(const Design& design, const Settings& settings, Index rows, Index problems) {
  const auto slots = static_cast<double>(design.predictors() + 2);
  return settings.passes *
         (static_cast<double>(rows) * (slots * slots + 40) + static_cast<double>(problems) * slots * slots * slots);
}

}  // namespace

Job::Job(std::string_view formula, const Table& data, Settings settings)
    : settings_(checked(std::move(settings))), meter_(settings_.progress) {
  std::vector<Input> keys = sortable_keys(data, settings_.by, settings_.threads);
  design_ = design_of(formula, data,
                      {.by = settings_.by,
                       .weights = settings_.weights,
                       .frequency = settings_.frequency,
                       .binary_response = settings_.estimator == Estimator::kLogistic,
                       .threads = settings_.threads});
  partition_ = {.problems = 1, .rows_each = design_.rows};
  open(keys);
  if (!keys.empty()) group(std::move(keys));
  for (const std::string& name : settings_.by) outcome_->keys.add(name, take(data[name], outcome_->group_rows));
  outcome_->problems = problems();
}

Job::Job(const Batch& batch, Settings settings) : settings_(checked(std::move(settings))), meter_(settings_.progress) {
  if (!settings_.by.empty() || !settings_.weights.empty() || !settings_.frequency.empty()) {
    throw InvalidArgument(
        "by, weights and frequency name columns of a table. For matrices, give offsets and weights as arrays.");
  }
  design_ = design_of(batch);
  partition_ = {
      .problems = batch.problems, .offsets = batch.offsets, .rows_each = batch.offsets != nullptr ? 0 : batch.rows};
  if (batch.offsets != nullptr) {
    if (batch.offsets_memory == Memory::kDevice) {
      device_offsets_copy_ = {copy_from_device(batch.offsets, (batch.problems + 1) * Index{sizeof(Index)}),
                              batch.problems + 1};
      partition_.offsets = device_offsets_copy_.data();
    }
    check_offsets({partition_.offsets, partition_.offsets + batch.problems + 1}, batch.rows);
  }
  open({});
  outcome_->numbered = true;
  outcome_->problems = problems();
}

void Job::open(std::span<const Input> keys) {
  inputs_ = design_.program.inputs;
  const Workload workload{
      .flops = flops_of(design_, settings_, design_.rows, problems()),
      .input_bytes = (bytes_per_row(inputs_) + bytes_per_row(keys)) * static_cast<double>(design_.rows),
      .on_device = any_on_device(inputs_) || any_on_device(keys) || settings_.results == Memory::kDevice};
  OpenEngine opened = open_engine(settings_.backend, settings_.threads, settings_.memory_limit, workload);
  engine_ = std::move(opened.engine);
  traits_ = engine_->traits();
  if (traits_.memory == Memory::kHost) move_to_host(inputs_, design_.rows);

  outcome_->backend = opened.backend;
  outcome_->estimator = settings_.estimator;
  outcome_->level = settings_.level;
  outcome_->threads = settings_.threads;
  for (const Coefficient& coefficient : design_.coefficients) outcome_->terms.push_back(coefficient.name);
}

void Job::group(std::vector<Input> keys) {
  constexpr double kSortBytesPerRow = 48;
  const Index rows = design_.rows;
  const double needed = (bytes_per_row(inputs_) + bytes_per_row(keys) + kSortBytesPerRow) * static_cast<double>(rows);
  if (traits_.memory == Memory::kDevice && needed <= static_cast<double>(traits_.resident_bytes)) {
    {
      kernels::Scope scope(wide_worker());
      grouping_ = wide_worker().group(upload_rows(scope, keys, 0, rows), rows);
    }
    if (grouping_.order) {
      const std::vector<kernels::Source> sources = upload_rows(resident_.emplace(wide_worker()), inputs_, 0, rows);
      for (std::size_t i = 0; i < sources.size(); ++i) inputs_[i] = {sources[i], Memory::kDevice};
    }
    wide_worker().wait();
  } else {
    move_to_host(keys, rows);
    std::vector<kernels::Source> sources(keys.size());
    std::ranges::transform(keys, sources.begin(), &Input::source);
    grouping_ = kernels::open_cpu({})->worker(settings_.threads)->group(sources, rows);
    gathers_on_host_ = traits_.memory == Memory::kDevice && grouping_.order;
    if (gathers_on_host_) move_to_host(inputs_, rows);
  }
  partition_ = {.problems = std::ssize(grouping_.first_rows), .offsets = grouping_.offsets.data()};
  outcome_->group_rows = std::move(grouping_.first_rows);
}

kernels::Worker& Job::wide_worker() {
  if (!wide_worker_) wide_worker_ = engine_->worker(settings_.threads);
  return *wide_worker_;
}

void Job::run_chunk(kernels::Worker& worker, const Range& range, const std::function<void(Chunk&)>& body) {
  try {
    Chunk chunk(*this, worker, range);
    body(chunk);
    chunk.finish();
    return;
  } catch (const OutOfMemory&) {
    if (range.count == 1) throw;
  }
  const Index half = range.count / 2;
  run_chunk(worker, partition_.range(range.first, half), body);
  run_chunk(worker, partition_.range(range.first + half, range.count - half), body);
}

void Job::for_each_chunk(const Footprint& extra, const std::function<void(Chunk&)>& body) {
  const Footprint fit = fit_footprint({.predictors = design_.predictors()});
  const Footprint footprint{
      .per_problem = extra.per_problem + fit.per_problem,
      .per_row = extra.per_row + bytes_per_row(inputs_) + 8 * static_cast<double>(design_.program.copies.size()) + 24,
      .per_padded_row = extra.per_padded_row + fit.per_padded_row};
  const auto seconds = [&](const Range& range) {
    return flops_of(design_, settings_, range.rows, range.count) / traits_.flops;
  };
  const Range whole{.count = problems(), .rows = design_.rows};
  const bool threaded = traits_.memory == Memory::kDevice || seconds(whole) * settings_.threads > kSecondsForThreads;

  // A chunk that would keep the other threads waiting gets them all; the rest run side by side.
  std::vector<Range> light;
  meter_.advance(0);
  for (const Range& range : partition_.cut(footprint, static_cast<double>(traits_.chunk_bytes))) {
    constexpr double kLongestWait = 0.1;
    const double alone = seconds(range) * settings_.threads;
    const bool heavy = alone > std::min(kLongestWait, seconds(whole) / 2) && alone > 10 * kSecondsForThreads;
    if (heavy && traits_.memory == Memory::kHost) {
      run_chunk(wide_worker(), range, body);
    } else {
      light.push_back(range);
    }
  }
  const int side_by_side = threaded ? static_cast<int>(std::clamp<Index>(std::ssize(light), 1, traits_.workers)) : 1;
  std::vector<std::unique_ptr<kernels::Worker>> workers(static_cast<std::size_t>(side_by_side));
  kernels::ThreadPool(side_by_side).run(std::ssize(light), [&](Index task, int thread) {
    auto& worker = workers[static_cast<std::size_t>(thread)];
    if (!worker)
      worker = engine_->worker(traits_.memory == Memory::kHost ? 1 : std::max(1, settings_.threads / side_by_side));
    run_chunk(*worker, light[static_cast<std::size_t>(task)], body);
  });
}

void Job::restore_input_order(Values<double>& values) {
  if (!grouping_.order) return;
  const Index* order = grouping_.order.get();
  Values<Index> copy;
  if (traits_.memory == Memory::kDevice && !gathers_on_host_) {
    copy = Values<Index>::uninitialised(values.size);
    wide_worker().download(copy.data(), order, values.size * Index{sizeof(Index)});
    order = copy.data();
  }
  const auto restored = Values<double>::uninitialised(values.size);
  for (Index i = 0; i < values.size; ++i) restored[order[i]] = values[i];
  values = restored;
}

std::shared_ptr<const Outcome> Job::finish() {
  meter_.finish();
  return std::move(outcome_);
}

}  // namespace manyfit::host
