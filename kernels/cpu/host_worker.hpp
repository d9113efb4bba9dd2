#pragma once

#include <vector>

#include "kernels/backend.hpp"
#include "kernels/cpu/crew.hpp"

namespace manyfit::kernels {

/// The operations that the two CPU back ends share: all but the arithmetic.
class HostWorker : public Worker {
 public:
  explicit HostWorker(int threads) : crew_(threads) {}

  void* allocate(Index bytes) override;
  void release(void* scratch) noexcept override;
  void zero(void* to, Index bytes) override;
  void upload(void* to, const void* from, Index bytes) override;
  void download(void* to, const void* from, Index bytes) override;
  void wait() override {}

  Index compact(const Flag* flags, Items items, Index* kept) override;
  Grouping group(std::span<const Source> keys, Index rows) override;
  void order_statistics(double* values, Index segments, Index length, const Index* ranks, Index picks,
                        double* picked) override;

 protected:
  [[nodiscard]] Crew& crew() { return crew_; }

 private:
  /// Released blocks are kept for the next chunk, which then finds them in cache.
  struct Block {
    std::shared_ptr<void> memory;
    Index bytes;
    bool busy;
  };

  Crew crew_;
  std::vector<Block> blocks_;
};

class HostEngine : public Engine {
 public:
  HostEngine(const EngineRequest& request, double flops_per_thread)
      : request_(request), flops_per_thread_(flops_per_thread) {}

  [[nodiscard]] Traits traits() const override;
  [[nodiscard]] std::shared_ptr<void> allocate(Index bytes) override { return allocate_aligned(bytes); }

 protected:
  [[nodiscard]] std::string thread_count() const;

 private:
  EngineRequest request_;
  double flops_per_thread_;
};

}  // namespace manyfit::kernels
