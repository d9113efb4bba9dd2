#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "kernels/common/portable.hpp"

namespace manyfit::kernels::gpu {

class Stream;

/// One GPU, with what is slow to create on it: a memory pool and idle streams. Lasts as long as the process, since
/// CUDA may shut down before static destructors run. Thread-safe.
class Device {
 public:
  /// The calling thread's current device. Throws BackendUnavailable if there is none that the module can run on.
  static Device& current();

  /// Makes this the calling thread's device.
  void bind() const;

  [[nodiscard]] const cudaDeviceProp& properties() const { return properties_; }
  [[nodiscard]] int processors() const { return properties_.multiProcessorCount; }
  /// The most shared memory that one block can have.
  [[nodiscard]] Index shared_bytes() const { return static_cast<Index>(properties_.sharedMemPerBlockOptin); }
  [[nodiscard]] std::string description() const;
  /// A rough peak in double precision.
  [[nodiscard]] double flops() const;

  [[nodiscard]] cudaMemPool_t pool() const { return pool_; }
  /// What could be allocated now.
  [[nodiscard]] Index free_bytes() const;
  /// Gives the pool's idle memory back to the card, but for a share that makes the next job start quickly.
  void trim() const noexcept;
  /// Memory that any stream may use at once, and whose release waits for the device, as cudaFree does.
  [[nodiscard]] std::shared_ptr<void> allocate(Index bytes);

  struct Return {
    void operator()(Stream* stream) const noexcept;
  };
  using Lease = std::unique_ptr<Stream, Return>;
  /// A stream that nobody else is using. Its work is awaited when it is returned.
  [[nodiscard]] Lease lease();

 private:
  explicit Device(int ordinal);

  int ordinal_;
  cudaDeviceProp properties_{};
  cudaMemPool_t pool_ = nullptr;
  std::mutex idle_mutex_;
  std::vector<Stream*> idle_;
};

}  // namespace manyfit::kernels::gpu
