#include "kernels/cpu/simd/entry.hpp"

#include "kernels/cpu/launch.hpp"
#include "kernels/cpu/simd/teams.hpp"

namespace manyfit::kernels {

extern "C" const SimdKernels* MANYFIT_ISA_ENTRY() {
  static constexpr SimdKernels kKernels{MANYFIT_ISA_NAME, 6e9 * kLanes, launch_on_host<VectorTeam>, cross_multiply_simd,
                                        resample_simd};
  return &kKernels;
}

}  // namespace manyfit::kernels
