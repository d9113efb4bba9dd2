#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <vector>

#include "kernels/cpu/thread_pool.hpp"

namespace manyfit::kernels::gpu {

class Stream;

/// Copies between pageable host memory and the device through pinned buffers. The driver's own staging runs on one
/// thread, which fills a fraction of the link; here each thread has two buffers, and fills one while the other travels.
class Staging {
 public:
  void upload(Stream& stream, void* to, const void* from, Index bytes, ThreadPool* threads);
  void download(Stream& stream, void* to, const void* from, Index bytes, ThreadPool* threads);

 private:
  struct Slot {
    std::byte* memory = nullptr;
    /// Marks the end of the last transfer that used `memory`.
    cudaEvent_t done = nullptr;
  };

  /// Calls body(slots, begin, end) on each thread, for its two slots and its share of the bytes.
  template <class Body>
  void share(const Stream& stream, Index bytes, ThreadPool* threads, const Body& body);

  std::vector<Slot> slots_;
};

}  // namespace manyfit::kernels::gpu
