#include "kernels/cpu/crew.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

namespace manyfit::kernels {

std::shared_ptr<void> allocate_aligned(Index bytes) {
  constexpr Index kLine = 64;
  constexpr Index kHugePage = Index{2} << 20U;
  const Index alignment = bytes >= kHugePage / 2 ? kHugePage : kLine;
  const auto size = static_cast<std::size_t>(round_up(greater(bytes, Index{1}), alignment));
  void* memory = std::aligned_alloc(static_cast<std::size_t>(alignment), size);
  if (memory == nullptr) throw std::bad_alloc();
  if (alignment == kHugePage) madvise(memory, size, MADV_HUGEPAGE);  // Only advice: a refusal costs speed alone.
  return {memory, [](void* block) { std::free(block); }};
}

double* Crew::scratch(int thread, Index doubles) {
  Block& block = blocks_[static_cast<std::size_t>(thread)];
  if (doubles > block.doubles) {
    block = {};
    block = {allocate_aligned(doubles * Index{sizeof(double)}), doubles};
  }
  return static_cast<double*>(block.memory.get());
}

}  // namespace manyfit::kernels
