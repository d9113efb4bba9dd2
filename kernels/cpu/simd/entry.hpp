#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/crew.hpp"

// This folder is compiled once for each instruction set, into objects that each export one function. Any other shared
// symbol could make baseline code call the AVX-512 copy of an inline function.
namespace manyfit::kernels {

struct SimdKernels {
  const char* name;
  /// Rough peak of one core.
  double flops;
  void (*launch)(Crew& crew, int kind, const void* functor, Items items);
  void (*cross_multiply)(Crew& crew, const GatedSolve& solve, Items problems);
  void (*resample)(Crew& crew, const ReplicateSolve& solve);
};

extern "C" {
const SimdKernels* manyfit_kernels_baseline();
const SimdKernels* manyfit_kernels_avx2();
const SimdKernels* manyfit_kernels_avx512();
}

// Local to each object.
void cross_multiply_simd(Crew& crew, const GatedSolve& solve, Items problems);
void resample_simd(Crew& crew, const ReplicateSolve& solve);

}  // namespace manyfit::kernels
