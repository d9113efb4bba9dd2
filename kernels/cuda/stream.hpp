#pragma once

#include <cuda_runtime_api.h>

#include <utility>

#include "kernels/cuda/device.hpp"
#include "kernels/cuda/staging.hpp"
#include "kernels/cuda/status.hpp"

struct cublasContext;
struct cusolverDnContext;

namespace manyfit::kernels::gpu {

/// A CUDA stream and what goes with it. It is a blocking stream, so its work follows whatever the caller has queued
/// on the legacy default stream. Its device must be bound.
class Stream {
 public:
  explicit Stream(Device& device) : device_(device) { check(cudaStreamCreate(&handle_), "creating a stream"); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  [[nodiscard]] cudaStream_t handle() const { return handle_; }
  [[nodiscard]] Device& device() const { return device_; }

  [[nodiscard]] void* allocate(Index bytes) {
    void* memory = nullptr;
    const auto size = static_cast<std::size_t>(greater(bytes, Index{1}));
    check(cudaMallocFromPoolAsync(&memory, size, device_.pool(), handle_), "allocating on the GPU");
    return memory;
  }
  void release(void* memory) noexcept {
    if (memory != nullptr) forgive(cudaFreeAsync(memory, handle_));
  }
  void zero(void* to, Index bytes) {
    if (bytes > 0) check(cudaMemsetAsync(to, 0, static_cast<std::size_t>(bytes), handle_), "clearing memory");
  }
  void wait() { check(cudaStreamSynchronize(handle_), "running a job"); }

  // As Worker's, with the help of `threads` if given.
  void upload(void* to, const void* from, Index bytes, ThreadPool* threads = nullptr) {
    staging_.upload(*this, to, from, bytes, threads);
  }
  void download(void* to, const void* from, Index bytes, ThreadPool* threads = nullptr) {
    staging_.download(*this, to, from, bytes, threads);
  }

  /// Library handles for this stream, which library_qr.cu creates on first need.
  cublasContext* blas = nullptr;
  cusolverDnContext* solver = nullptr;

 private:
  Device& device_;
  cudaStream_t handle_ = nullptr;
  Staging staging_;
};

/// Device scratch that is released in stream order.
template <class T>
class Buffer {
 public:
  Buffer(Stream& stream, Index count)
      : stream_(stream), data_(count > 0 ? static_cast<T*>(stream.allocate(count * Index{sizeof(T)})) : nullptr) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { stream_.release(data_); }

  /// Null for a count of 0.
  [[nodiscard]] T* get() const { return data_; }

 private:
  Stream& stream_;
  T* data_;
};

}  // namespace manyfit::kernels::gpu
