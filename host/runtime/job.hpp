#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "host/formula/design.hpp"
#include "host/inference/outcome.hpp"
#include "host/runtime/partition.hpp"
#include "host/runtime/progress.hpp"
#include "kernels/scope.hpp"

namespace manyfit::host {

/// The options that every job has.
struct Settings {
  std::vector<std::string> by;
  std::string weights;
  std::string frequency;
  Estimator estimator = Estimator::kOls;
  double level = 0;
  Backend backend = Backend::kAuto;
  int threads = 0;
  Index memory_limit = 0;
  Progress progress;
  Memory results = Memory::kHost;
  /// The job's arithmetic, in multiples of one cross-product of all rows.
  double passes = 1;

  template <class Options>
  [[nodiscard]] static Settings of(const Options& options) {
    Settings settings;
    if constexpr (requires { options.by; }) {
      settings.by = options.by;
      settings.weights = options.weights;
      settings.frequency = options.frequency;
    }
    if constexpr (requires { options.estimator; }) settings.estimator = options.estimator;
    if constexpr (requires { options.results; }) settings.results = options.results;
    settings.level = options.level;
    settings.backend = options.backend;
    settings.threads = options.threads;
    settings.memory_limit = options.memory_limit;
    settings.progress = options.progress;
    return settings;
  }
};

/// An array that Job::allocate is to make.
template <class T>
struct Sized {
  Values<T>& values;
  Index size;
};
template <class T>
Sized(Values<T>&, Index) -> Sized<T>;

class Chunk;

/// One call: its design, its problems, the back end that runs them and the outcome that they fill.
class Job {
 public:
  Job(std::string_view formula, const Table& data, Settings settings);
  Job(const Batch& batch, Settings settings);

  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const kernels::Traits& traits() const { return traits_; }
  [[nodiscard]] Index problems() const { return partition_.problems; }
  [[nodiscard]] Index coefficients() const { return std::ssize(design_.coefficients); }
  [[nodiscard]] Outcome& outcome() { return *outcome_; }

  /// Makes uninitialised arrays of the outcome, in the memory that the results were asked for
  /// in. They share one block, which the allocator is more likely to have at hand from the last call.
  template <class... T>
  void allocate(Sized<T>... arrays) {
    constexpr Index kAlignment = 256;
    const auto bytes = []<class U>(Sized<U> array) {
      return kernels::round_up(array.size * Index{sizeof(U)}, kAlignment);
    };
    const Index total = (bytes(arrays) + ...);
    const std::shared_ptr<void> block =
        settings_.results == Memory::kHost ? allocate_host(total) : engine_->allocate(total);
    auto* next = static_cast<std::byte*>(block.get());
    ((arrays.values = {{block, std::exchange(next, next + bytes(arrays))}, arrays.size, settings_.results}), ...);
  }

  /// Makes an optional array of the outcome, all zeros, unless a chunk has done so already.
  template <class T>
  Values<T>& require(Values<T>& values, Index size) {
    const std::scoped_lock lock(mutex_);
    if (!values) {
      values = Values<T>::uninitialised(size);
      std::fill_n(values.data(), size, T{});
    }
    return values;
  }

  /// Corrects Settings::passes, which decides how threads are used.
  void scale_work(double factor) { settings_.passes *= factor; }

  /// Calls `body` once for each chunk, on several threads, or again for its halves if memory runs out.
  /// `extra` is what the body needs beyond one least-squares fit of each problem.
  void for_each_chunk(const Footprint& extra, const std::function<void(Chunk&)>& body);

  /// Puts values that are in sorted row order into input order.
  void restore_input_order(Values<double>& values);

  [[nodiscard]] std::shared_ptr<const Outcome> finish();

  /// Set once a chunk has met a missing value, so that later ones look before they fit.
  std::atomic<bool> expects_missing = false;

 private:
  friend class Chunk;

  void open(std::span<const Input> keys);
  void group(std::vector<Input> keys);
  void run_chunk(kernels::Worker& worker, const Range& range, const std::function<void(Chunk&)>& body);
  /// A worker with all of the job's threads.
  kernels::Worker& wide_worker();

  Settings settings_;
  Design design_;
  std::shared_ptr<Outcome> outcome_ = std::make_shared<Outcome>();
  ProgressMeter meter_;
  std::mutex mutex_;

  std::unique_ptr<kernels::Engine> engine_;
  kernels::Traits traits_;
  std::unique_ptr<kernels::Worker> wide_worker_;
  /// Holds whole input columns on the device, where a chunk's rows are scattered over them.
  std::optional<kernels::Scope> resident_;

  Partition partition_;
  kernels::Grouping grouping_;
  Values<Index> device_offsets_copy_;
  /// The design's inputs, moved to where the back end is served best.
  std::vector<Input> inputs_;
  /// Set if the columns did not fit on the device, so that `grouping_.order` is on the host and chunks gather there.
  bool gathers_on_host_ = false;
};

}  // namespace manyfit::host
