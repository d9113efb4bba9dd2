#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "tests/support/backends.hpp"

namespace manyfit::test {

inline void must(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
std::shared_ptr<T> device_array(std::size_t count) {
  void* memory = nullptr;
  must(cudaMalloc(&memory, count * sizeof(T)));
  return {static_cast<T*>(memory), cudaFree};
}

template <class T>
std::shared_ptr<T> to_device(const std::vector<T>& values) {
  auto copy = device_array<T>(values.size());
  must(cudaMemcpy(copy.get(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return copy;
}

template <class T>
std::vector<T> to_host(std::span<const T> device) {
  std::vector<T> copy(device.size());
  must(cudaMemcpy(copy.data(), device.data(), device.size_bytes(), cudaMemcpyDeviceToHost));
  return copy;
}

/// A column that owns a device copy of `values`.
template <class T>
Column device_column(const std::vector<T>& values) {
  const auto copy = to_device(values);
  Column column = Column::of(copy.get(), std::ssize(values), Memory::kDevice);
  column.owner = copy;
  return column;
}

}  // namespace manyfit::test

/// As MANYFIT_ON_EVERY_BACKEND, for cusolver and cuda.
#define MANYFIT_ON_GPU_BACKENDS(Suite)                                                                        \
  INSTANTIATE_TEST_SUITE_P(                                                                                   \
      , Suite, ::testing::ValuesIn(::manyfit::test::variants().end() - 2, ::manyfit::test::variants().end()), \
      ::testing::PrintToStringParamName())
