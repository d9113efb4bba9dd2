#include <memory>
#include <string>

#include "kernels/backend.hpp"
#include "kernels/cuda/operations.hpp"
#include "kernels/tiled_factor.hpp"
#include "manyfit/export.hpp"

namespace manyfit::kernels::gpu {
namespace {

class GpuWorker final : public Worker {
 public:
  GpuWorker(Device& device, bool tuned, Index budget, int threads)
      : stream_(device.lease()), tuned_(tuned), budget_(budget), threads_(threads) {}

  void* allocate(Index bytes) override { return stream().allocate(bytes); }
  void release(void* scratch) noexcept override { stream_->release(scratch); }
  void zero(void* to, Index bytes) override { stream().zero(to, bytes); }
  void upload(void* to, const void* from, Index bytes) override { stream().upload(to, from, bytes, &threads_); }
  void download(void* to, const void* from, Index bytes) override { stream().download(to, from, bytes, &threads_); }
  void wait() override { stream().wait(); }

  Index compact(const Flag* flags, Items items, Index* kept) override {
    return items.count > 0 ? gpu::compact(stream(), flags, items, kept) : 0;
  }
  Grouping group(std::span<const Source> keys, Index rows) override { return gpu::group(stream(), keys, rows); }
  void order_statistics(double* values, Index segments, Index length, const Index* ranks, Index picks,
                        double* picked) override {
    if (segments * picks > 0) gpu::order_statistics(stream(), values, segments, length, ranks, picks, picked, budget_);
  }
  void factor(const Factoring& job, Items problems) override {
    // Wider tiles would leave room in shared memory for only a warp or two.
    constexpr Index kWidestTile = 66;
    if (problems.count == 0) return;
    if (tuned_ && job.rows.slots() <= kWidestTile) return factor_by_tiles(*this, job, problems);
    factor_with_libraries(stream(), job, problems, budget_);
  }
  void cross_multiply(const GatedSolve& solve, Items problems) override {
    if (problems.count > 0) gpu::cross_multiply(stream(), solve, problems, budget_);
  }
  void resample(const ReplicateSolve& solve) override { gpu::resample(stream(), solve, budget_); }

 private:
  void launch(int kind, const void* functor, Items items) override {
    run_functor(stream(), kind, functor, items, budget_);
  }

  /// Binds the device too, since the thread may have changed.
  Stream& stream() {
    stream_->device().bind();
    return *stream_;
  }

  Device::Lease stream_;
  bool tuned_;
  Index budget_;
  ThreadPool threads_;
};

class GpuEngine final : public Engine {
 public:
  explicit GpuEngine(const EngineRequest& request) : device_(Device::current()), tuned_(request.tuned) {
    // Enough to keep an upload, a kernel and a download going at once.
    constexpr int kWorkers = 3;
    // Far above a launch's overhead, and small enough that a large job has chunks to overlap.
    constexpr Index kLargestChunk = Index{2048} << 20;
    Index usable = device_.free_bytes();
    if (request.memory_limit > 0) usable = lesser(usable, request.memory_limit);
    // Each worker may hold a chunk and as much again in an operation's scratch: a third of what is usable in all.
    const int workers = lesser(kWorkers, greater(1, request.threads));
    traits_ = {.memory = Memory::kDevice,
               .shortcuts = request.tuned,
               .workers = workers,
               .chunk_bytes = greater(Index{1}, lesser(kLargestChunk, usable / (Index{6} * workers))),
               .resident_bytes = usable / 2,
               .flops = device_.flops()};
  }
  GpuEngine(const GpuEngine&) = delete;
  GpuEngine& operator=(const GpuEngine&) = delete;
  ~GpuEngine() override { device_.trim(); }

  [[nodiscard]] Traits traits() const override { return traits_; }
  [[nodiscard]] std::string description() const override { return device_.description(); }
  [[nodiscard]] std::unique_ptr<Worker> worker(int threads) override {
    device_.bind();
    return std::make_unique<GpuWorker>(device_, tuned_, traits_.chunk_bytes, threads);
  }
  [[nodiscard]] std::shared_ptr<void> allocate(Index bytes) override { return device_.allocate(bytes); }

 private:
  Device& device_;
  bool tuned_;
  Traits traits_;
};

}  // namespace
}  // namespace manyfit::kernels::gpu

extern "C" MANYFIT_API void manyfit_open_gpu(const manyfit::kernels::EngineRequest& request,
                                             std::unique_ptr<manyfit::kernels::Engine>& engine) {
  engine = std::make_unique<manyfit::kernels::gpu::GpuEngine>(request);
}
