#include <cublas_v2.h>
#include <cusolverDn.h>

#include <bit>
#include <climits>
#include <map>
#include <string>
#include <vector>

#include "kernels/common/factoring.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/operations.hpp"
#include "manyfit/errors.hpp"

// Householder QR by the vendor's libraries. cuBLAS factors batches of one shape, so problems are padded with rows of
// zeros to a few heights. cuSOLVER takes one matrix at a time, and wins where they are large and few.
namespace manyfit::kernels::gpu {
namespace {

using gpu::check;

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) check(cudaErrorMemoryAllocation, doing);
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw Error(std::string("cuBLAS failed while ") + doing + ": " + cublasGetStatusString(status) + ".");
}

void check(cusolverStatus_t status, const char* doing) {
  if (status == CUSOLVER_STATUS_ALLOC_FAILED) check(cudaErrorMemoryAllocation, doing);
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  throw Error(std::string("cuSOLVER failed while ") + doing + ", with status " + std::to_string(status) + ".");
}

cublasHandle_t blas(Stream& stream) {
  if (stream.blas == nullptr) {
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle), "starting cuBLAS");
    check(cublasSetStream(handle, stream.handle()), "starting cuBLAS");
    stream.blas = handle;
  }
  return stream.blas;
}

cusolverDnHandle_t solver(Stream& stream) {
  if (stream.solver == nullptr) {
    cusolverDnHandle_t handle = nullptr;
    check(cusolverDnCreate(&handle), "starting cuSOLVER");
    check(cusolverDnSetStream(handle, stream.handle()), "starting cuSOLVER");
    stream.solver = handle;
  }
  return stream.solver;
}

/// Column-major matrices of one height, one after another.
struct Stack {
  double* values;
  Index height;
  Index columns;
  Index count;

  [[nodiscard]] MF_FN double* matrix(Index i) const { return values + i * height * columns; }
};

__global__ void list_sizes(Rows rows, Items problems, Index* problem_and_size) {
  for_grid(problems.count, [&](Index i) {
    problem_and_size[2 * i] = problems[i];
    problem_and_size[2 * i + 1] = rows.size(problems[i]);
  });
}

__global__ void fill_stack(Factoring job, const Index* problems, Stack stack) {
  for_grid(stack.count * stack.height, [&](Index position) {
    const Index i = position / stack.height;
    const ScalarCursor at{position - i * stack.height};
    const Span span(job.rows, problems[i], 0, stack.height);
    const bool present = at.index < span.count;
    const double root = present ? job.root_weight(span, problems[i], at) : 0.0;
    for (Index slot = 0; slot < stack.columns; ++slot) {
      at.store(stack.matrix(i) + slot * stack.height, present ? job.entry(span, problems[i], at, slot, root) : 0.0);
    }
  });
}

__global__ void point_at_stack(Stack stack, double* tau, double** pointers) {
  for_grid(stack.count, [&](Index i) {
    pointers[i] = stack.matrix(i);
    pointers[stack.count + i] = tau + i * stack.columns;
  });
}

__global__ void copy_triangles(Factoring job, const Index* problems, Stack stack) {
  const Index square = stack.columns * stack.columns;
  for_grid(stack.count * square, [&](Index position) {
    const Index i = position / square;
    const Index row = position % square / stack.columns;
    const Index column = position % stack.columns;
    const bool stored = row <= column && row < job.rows.size(problems[i]);
    job.factors[problems[i] * square + position % square] = stored ? stack.matrix(i)[column * stack.height + row] : 0.0;
  });
}

void factor_together(Stream& stream, const Stack& stack, double* tau) {
  const Buffer<double*> pointers(stream, 2 * stack.count);
  launch(stream, point_at_stack, elementwise(stream, stack.count), stack, tau, pointers.get());
  const auto height = static_cast<int>(stack.height);
  int bad_argument = 0;
  check(cublasDgeqrfBatched(blas(stream), height, static_cast<int>(stack.columns), pointers.get(), height,
                            pointers.get() + stack.count, &bad_argument, static_cast<int>(stack.count)),
        "factoring a batch");
  if (bad_argument != 0) check(CUBLAS_STATUS_INVALID_VALUE, "factoring a batch");
}

void factor_in_turn(Stream& stream, const Stack& stack, double* tau) {
  const auto height = static_cast<int>(stack.height);
  const auto columns = static_cast<int>(stack.columns);
  int length = 0;
  check(cusolverDnDgeqrf_bufferSize(solver(stream), height, columns, stack.values, height, &length),
        "sizing a workspace");
  const Buffer<double> workspace(stream, length);
  // It reports only bad arguments, which the status reports too.
  const Buffer<int> info(stream, 1);
  for (Index i = 0; i < stack.count; ++i) {
    check(cusolverDnDgeqrf(solver(stream), height, columns, stack.matrix(i), height, tau, workspace.get(), length,
                           info.get()),
          "factoring a problem");
  }
}

/// Rounds up to three significant bits, which pads by at most a quarter.
Index bucket_height(Index rows) {
  if (rows <= 8) return 8;
  return round_up(rows, static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(rows)) / 4));
}

void factor_bucket(Stream& stream, const Factoring& job, Index height, const std::vector<Index>& members,
                   Index budget) {
  constexpr Index kLargestBatch = 65535;
  const Index columns = job.rows.slots();
  if (height * columns > INT_MAX) {
    throw OutOfMemory("A problem of " + std::to_string(height) + " rows and " + std::to_string(columns) +
                      " columns is too large for cuSOLVER. Use the cpu back end.");
  }
  const Index count = std::ssize(members);
  const Index room = budget / ((height + 1) * columns * Index{sizeof(double)});
  const Index at_once = greater(Index{1}, lesser(count, lesser(room, kLargestBatch)));
  const Buffer<Index> problems(stream, count);
  stream.upload(problems.get(), members.data(), count * Index{sizeof(Index)});
  const Buffer<double> values(stream, at_once * height * columns);
  const Buffer<double> tau(stream, at_once * columns);
  for (Index first = 0; first < count; first += at_once) {
    const Stack stack{values.get(), height, columns, lesser(at_once, count - first)};
    launch(stream, fill_stack, elementwise(stream, stack.count * height), job, problems.get() + first, stack);
    // JAX's rule for the same choice.
    if (stack.count > 1 && greater(height, columns) <= 128 * stack.count) {
      factor_together(stream, stack, tau.get());
    } else {
      factor_in_turn(stream, stack, tau.get());
    }
    launch(stream, copy_triangles, elementwise(stream, stack.count * columns * columns), job, problems.get() + first,
           stack);
  }
}

}  // namespace

void factor_with_libraries(Stream& stream, const Factoring& job, Items problems, Index budget) {
  std::vector<Index> listed(static_cast<std::size_t>(2 * problems.count));
  {
    const Buffer<Index> on_device(stream, std::ssize(listed));
    launch(stream, list_sizes, elementwise(stream, problems.count), job.rows, problems, on_device.get());
    stream.download(listed.data(), on_device.get(), std::ssize(listed) * Index{sizeof(Index)});
  }
  std::map<Index, std::vector<Index>> buckets;
  for (std::size_t i = 0; i < listed.size(); i += 2) buckets[bucket_height(listed[i + 1])].push_back(listed[i]);
  for (const auto& [height, members] : buckets) {
    factor_bucket(stream, job, lesser(height, greater(job.rows.longest, Index{1})), members, budget);
  }
}

}  // namespace manyfit::kernels::gpu
