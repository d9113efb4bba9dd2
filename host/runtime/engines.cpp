#include "host/runtime/engines.hpp"

#include <dlfcn.h>

#include <atomic>
#include <filesystem>
#include <string>

#include "manyfit/errors.hpp"

namespace manyfit::host {
namespace {

struct Module {
  kernels::OpenGpu open = nullptr;
  std::string failure;
};

/// Looks beside the binary that holds this code, then in ../lib; never in the working directory.
Module load_module() {
  namespace fs = std::filesystem;
  constexpr const char* kName = "libmanyfit_cuda.so";
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&load_module), &self);
  // For a program, as against a library, dladdr gives only the name by which it was called.
  const bool program = self.dli_fname == nullptr || std::string_view(self.dli_fname).find(".so") == std::string::npos;
  std::error_code ignored;
  const fs::path folder = fs::canonical(program ? "/proc/self/exe" : self.dli_fname, ignored).parent_path();
  for (const fs::path& path : {folder / kName, folder.parent_path() / "lib" / kName}) {
    if (!path.is_absolute() || !fs::exists(path, ignored)) continue;
    void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = handle != nullptr ? dlsym(handle, "manyfit_open_gpu") : nullptr;
    if (entry != nullptr) return {reinterpret_cast<kernels::OpenGpu>(entry), ""};
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    return {nullptr, "The CUDA module did not load: " + std::string(dlerror()) + ". It needs the CUDA 13 libraries."};
  }
  return {nullptr,
          "There is no " + std::string(kName) + " in " + folder.string() + ". Build manyfit where nvcc is found."};
}

std::atomic<bool> gpu_started = false;

OpenEngine open_gpu(Backend backend, const kernels::EngineRequest& request) {
  static const Module module = load_module();
  if (module.open == nullptr) throw BackendUnavailable(module.failure);
  OpenEngine opened{backend, nullptr};
  module.open(request, opened.engine);
  gpu_started = true;
  return opened;
}

/// Jobs reach about this share of a device's peak.
constexpr double kCpuEfficiency = 0.3;
constexpr double kGpuEfficiency = 0.1;

double gpu_seconds(const Workload& workload, double peak) {
  constexpr double kUploadRate = 10e9;
  const double start_up = gpu_started ? 2e-3 : 0.7;
  return start_up + workload.input_bytes / kUploadRate + workload.flops / (kGpuEfficiency * peak);
}

OpenEngine open_cheaper(const kernels::EngineRequest& request, const Workload& workload) {
  constexpr double kFastestGpu = 34e12;
  if (workload.on_device) return open_gpu(Backend::kCuda, request);
  OpenEngine cpu{Backend::kCpu, kernels::open_cpu(request)};
  const double cpu_seconds = workload.flops / (kCpuEfficiency * cpu.engine->traits().flops);
  if (cpu_seconds <= gpu_seconds(workload, kFastestGpu)) return cpu;
  try {
    OpenEngine gpu = open_gpu(Backend::kCuda, request);
    const kernels::Traits traits = gpu.engine->traits();
    // The CPU can always take a job whose largest problem might not fit on the card.
    const bool fits = 4 * workload.input_bytes <= static_cast<double>(traits.resident_bytes);
    return fits && gpu_seconds(workload, traits.flops) < cpu_seconds ? std::move(gpu) : std::move(cpu);
  } catch (const BackendUnavailable&) {
    return cpu;
  }
}

}  // namespace

OpenEngine open_engine(Backend backend, int threads, kernels::Index memory_limit, const Workload& workload) {
  const bool plain = backend == Backend::kEigen || backend == Backend::kCusolver;
  const kernels::EngineRequest request{.tuned = !plain, .threads = threads, .memory_limit = memory_limit};
  switch (backend) {
    case Backend::kAuto:
      return open_cheaper(request, workload);
    case Backend::kCpu:
      return {backend, kernels::open_cpu(request)};
    case Backend::kEigen:
      return {backend, kernels::open_eigen(request)};
    case Backend::kCuda:
    case Backend::kCusolver:
      return open_gpu(backend, request);
  }
  throw InvalidArgument("The option backend holds no value of manyfit::Backend.");
}

}  // namespace manyfit::host
