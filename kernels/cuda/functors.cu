#include "kernels/common/all_functors.hpp"
#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/run_functor.cuh"

namespace manyfit::kernels::gpu {

void run_functor(Stream& stream, int kind, const void* functor, Items items, Index budget) {
  Functors::visit(kind, functor, [&](const auto& typed) { run(stream, typed, items, budget); });
}

}  // namespace manyfit::kernels::gpu
