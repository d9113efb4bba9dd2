#include "kernels/cuda/by_length.hpp"
#include "kernels/cuda/launch.cuh"

namespace manyfit::kernels::gpu {
namespace {

using Counter = unsigned long long;  // The type of CUDA's 64-bit atomics.

/// Fills `list` with short problems from the front and long ones from the back.
__global__ void deal(Rows rows, Items problems, Index limit, Index* list, Counter* counts) {
  for_grid(problems.count, [&](Index i) {
    if (rows.size(problems[i]) <= limit) {
      list[atomicAdd(counts, Counter{1})] = problems[i];
    } else {
      list[problems.count - 1 - atomicAdd(counts + 1, Counter{1})] = problems[i];
    }
  });
}

}  // namespace

ByLength::ByLength(Stream& stream, const Rows& rows, Items problems, Index limit)
    : list_(stream, rows.longest > limit && rows.offsets != nullptr ? problems.count : 0) {
  if (list_.get() == nullptr) {
    (rows.longest > limit ? long_ : short_) = problems;
    return;
  }
  const Buffer<Counter> counts(stream, 2);
  stream.zero(counts.get(), 2 * sizeof(Counter));
  launch(stream, deal, elementwise(stream, problems.count), rows, problems, limit, list_.get(), counts.get());
  stream.download(&short_.count, counts.get(), sizeof(Counter));
  short_.list = list_.get();
  long_ = {problems.count - short_.count, list_.get() + short_.count};
}

}  // namespace manyfit::kernels::gpu
