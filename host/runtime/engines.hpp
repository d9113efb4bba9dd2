#pragma once

#include <memory>

#include "kernels/backend.hpp"
#include "manyfit/options.hpp"

namespace manyfit::host {

/// What `auto` knows about a job.
struct Workload {
  double flops = 0;
  double input_bytes = 0;
  /// Some input, or the result, is in device memory.
  bool on_device = false;
};

struct OpenEngine {
  Backend backend;
  std::unique_ptr<kernels::Engine> engine;
};

/// Throws BackendUnavailable with the reason. CUDA is touched only for a GPU back end, or if `auto` expects it to pay.
OpenEngine open_engine(Backend backend, int threads, kernels::Index memory_limit, const Workload& workload = {});

}  // namespace manyfit::host
