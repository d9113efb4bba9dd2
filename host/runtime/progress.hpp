#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "manyfit/errors.hpp"
#include "manyfit/options.hpp"

namespace manyfit::host {

/// Collects the work done by any thread, and tells the callback on the thread that made the meter.
class ProgressMeter {
 public:
  explicit ProgressMeter(Progress callback) : callback_(std::move(callback)) {}

  /// Adds a share of the job. Throws Cancelled, on every thread, once the callback has asked to stop.
  void advance(double share) {
    if (!callback_) return;
    const double done = done_ += share;
    if (std::this_thread::get_id() == owner_ && Clock::now() >= next_report_) {
      try {
        if (!callback_(std::min(done, 1.0))) stopped_ = true;
      } catch (...) {
        stopped_ = true;
        throw;
      }
      next_report_ = Clock::now() + std::chrono::milliseconds(50);
    }
    if (stopped_) throw Cancelled("The job was cancelled.");
  }

  void finish() {
    if (callback_) callback_(1);
  }

 private:
  using Clock = std::chrono::steady_clock;

  Progress callback_;
  std::thread::id owner_ = std::this_thread::get_id();
  Clock::time_point next_report_;
  std::atomic<double> done_ = 0;
  std::atomic<bool> stopped_ = false;
};

}  // namespace manyfit::host
