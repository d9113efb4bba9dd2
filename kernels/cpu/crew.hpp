#pragma once

#include <memory>
#include <vector>

#include "kernels/cpu/thread_pool.hpp"

namespace manyfit::kernels {

/// Uninitialised memory, aligned to 64 bytes. Large blocks ask for huge pages: page faults cost more than small fits.
std::shared_ptr<void> allocate_aligned(Index bytes);

/// The threads that one worker's operations may use, with scratch for each.
class Crew {
 public:
  explicit Crew(int threads) : pool_(threads), blocks_(static_cast<std::size_t>(threads) + 1) {}

  [[nodiscard]] ThreadPool& pool() { return pool_; }
  [[nodiscard]] Index size() const { return pool_.size(); }

  /// Valid until that thread asks again.
  [[nodiscard]] double* scratch(int thread, Index doubles);
  /// One more block, for what the threads share.
  [[nodiscard]] double* shared(Index doubles) { return scratch(pool_.size(), doubles); }

  /// Calls body(begin, end, thread) over [0, count), in ranges whose starts are multiples of `grain`.
  template <class Body>
  void split(Index count, Index grain, const Body& body) {
    const Index step = round_up(size() == 1 ? count : ceil_div(count, 8 * size()), grain);
    if (count == 0) return;
    pool_.run(ceil_div(count, step),
              [&](Index task, int thread) { body(task * step, lesser(count, (task + 1) * step), thread); });
  }

 private:
  struct Block {
    std::shared_ptr<void> memory;
    Index doubles = 0;
  };

  ThreadPool pool_;
  std::vector<Block> blocks_;
};

}  // namespace manyfit::kernels
