#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "kernels/common/portable.hpp"

namespace manyfit::kernels {

/// Fork-join over threads that start on first need and end with the pool. A pool lasts one job, so none outlives a
/// call and `fork` stays safe. One thread at a time may use it.
class ThreadPool {
 public:
  explicit ThreadPool(int threads) : size_(threads) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] int size() const { return size_; }

  /// Calls body(task, thread) for each task in [0, tasks), handed out in order; the caller is thread 0.
  /// After an exception no further task starts, and the first one is rethrown.
  template <class Body>
  void run(Index tasks, const Body& body) {
    run_erased(
        tasks, [](const void* erased, Index task, int thread) { (*static_cast<const Body*>(erased))(task, thread); },
        &body);
  }

 private:
  using Call = void (*)(const void*, Index, int);

  void run_erased(Index tasks, Call call, const void* body);
  void serve(int thread, std::uint32_t seen);
  void drain(int thread);

  int size_;
  Call call_ = nullptr;
  const void* body_ = nullptr;
  Index tasks_ = 0;
  std::atomic<Index> next_ = 0;
  std::atomic<std::uint32_t> round_ = 0;
  std::atomic<std::uint32_t> busy_ = 0;
  std::mutex failure_mutex_;
  std::exception_ptr failure_;
  std::vector<std::jthread> helpers_;
};

/// The CPUs that this process may use.
int available_threads();

}  // namespace manyfit::kernels
