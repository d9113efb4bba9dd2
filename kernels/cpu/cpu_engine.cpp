#include <cstdlib>
#include <string_view>

#include "kernels/cpu/host_worker.hpp"
#include "kernels/cpu/simd/entry.hpp"
#include "kernels/tiled_factor.hpp"
#include "manyfit/errors.hpp"

namespace manyfit::kernels {
namespace {

/// The widest kernels that the processor runs and the environment variable MANYFIT_ISA allows.
const SimdKernels& choose_kernels() {
  const char* variable = std::getenv("MANYFIT_ISA");  // NOLINT(concurrency-mt-unsafe)
  const std::string_view cap = variable != nullptr && *variable != '\0' ? variable : "avx512";
  if (cap != "avx512" && cap != "avx2" && cap != "baseline") {
    throw InvalidArgument("MANYFIT_ISA is \"" + std::string(cap) + "\". Use baseline, avx2 or avx512.");
  }
#ifdef __x86_64__
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  if (avx512 && cap == "avx512") return *manyfit_kernels_avx512();
  if (avx2 && cap != "baseline") return *manyfit_kernels_avx2();
#endif
  return *manyfit_kernels_baseline();
}

class CpuWorker final : public HostWorker {
 public:
  CpuWorker(int threads, const SimdKernels& simd) : HostWorker(threads), simd_(simd) {}

  void factor(const Factoring& job, Items problems) override { factor_by_tiles(*this, job, problems); }
  void cross_multiply(const GatedSolve& solve, Items problems) override {
    simd_.cross_multiply(crew(), solve, problems);
  }
  void resample(const ReplicateSolve& solve) override { simd_.resample(crew(), solve); }

 private:
  void launch(int kind, const void* functor, Items items) override { simd_.launch(crew(), kind, functor, items); }

  const SimdKernels& simd_;
};

class CpuEngine final : public HostEngine {
 public:
  CpuEngine(const EngineRequest& request, const SimdKernels& simd) : HostEngine(request, simd.flops), simd_(simd) {}

  [[nodiscard]] std::string description() const override { return thread_count() + ", " + simd_.name; }
  [[nodiscard]] std::unique_ptr<Worker> worker(int threads) override {
    return std::make_unique<CpuWorker>(threads, simd_);
  }

 private:
  const SimdKernels& simd_;
};

}  // namespace

std::unique_ptr<Engine> open_cpu(const EngineRequest& request) {
  return std::make_unique<CpuEngine>(request, choose_kernels());
}

}  // namespace manyfit::kernels
