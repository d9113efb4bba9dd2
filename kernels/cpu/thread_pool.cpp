#include "kernels/cpu/thread_pool.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace manyfit::kernels {
namespace {

/// Spins briefly before sleeping, because the rounds of one wide factorisation are microseconds apart.
void await_change(const std::atomic<std::uint32_t>& value, std::uint32_t old) {
  for (int spin = 0; spin < 50'000; ++spin) {
    if (value.load(std::memory_order_acquire) != old) return;
  }
  value.wait(old);
}

}  // namespace

ThreadPool::~ThreadPool() {
  call_ = nullptr;
  ++round_;
  round_.notify_all();
}

void ThreadPool::run_erased(Index tasks, Call call, const void* body) {
  if (size_ == 1 || tasks <= 1) {
    for (Index task = 0; task < tasks; ++task) call(body, task, 0);
    return;
  }
  while (std::ssize(helpers_) + 1 < std::min<Index>(size_, tasks)) {
    helpers_.emplace_back(
        [this, thread = static_cast<int>(helpers_.size()) + 1, seen = round_.load()] { serve(thread, seen); });
  }
  call_ = call;
  body_ = body;
  tasks_ = tasks;
  next_ = 0;
  busy_ = static_cast<std::uint32_t>(helpers_.size());
  ++round_;
  round_.notify_all();
  drain(0);
  while (const std::uint32_t busy = busy_.load()) await_change(busy_, busy);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::serve(int thread, std::uint32_t seen) {
  for (;; ++seen) {
    await_change(round_, seen);
    if (call_ == nullptr) return;
    drain(thread);
    if (--busy_ == 0) busy_.notify_one();
  }
}

void ThreadPool::drain(int thread) {
  try {
    for (Index task = next_++; task < tasks_; task = next_++) call_(body_, task, thread);
  } catch (...) {
    next_ = tasks_;
    const std::scoped_lock lock(failure_mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

int available_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

}  // namespace manyfit::kernels
