#pragma once

#include "kernels/backend.hpp"
#include "kernels/cuda/stream.hpp"

// Worker's operations on a stream; backend.hpp has their contracts. `budget` is the scratch, in bytes, that an
// operation should stay within by working in passes.
namespace manyfit::kernels::gpu {

/// Whether the module holds code for the current device.
cudaError_t probe_kernels();

void run_functor(Stream& stream, int kind, const void* functor, Items items, Index budget);

Index compact(Stream& stream, const Flag* flags, Items items, Index* kept);
Grouping group(Stream& stream, std::span<const Source> keys, Index rows);
void order_statistics(Stream& stream, double* values, Index segments, Index length, const Index* ranks, Index picks,
                      double* picked, Index budget);

/// With cuBLAS and cuSOLVER.
void factor_with_libraries(Stream& stream, const Factoring& job, Items problems, Index budget);

void cross_multiply(Stream& stream, const GatedSolve& solve, Items problems, Index budget);
void resample(Stream& stream, const ReplicateSolve& solve, Index budget);

}  // namespace manyfit::kernels::gpu
