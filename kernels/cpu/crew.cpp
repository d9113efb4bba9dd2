#include "kernels/cpu/crew.hpp"

#include <sys/mman.h>

#include <new>

namespace manyfit::kernels {

std::shared_ptr<void> allocate_aligned(Index bytes) {
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  // Aligned by hand, because glibc keeps freed blocks for malloc but seldom finds them again for aligned_alloc.
  const auto wanted = static_cast<std::size_t>(bytes);
  const std::size_t alignment = wanted >= kHugePage / 2 ? kHugePage : kLine;
  const std::size_t size = (wanted / alignment + 1) * alignment;
  std::size_t room = size + alignment;
  const std::shared_ptr<void> block(::operator new(room), [](void* memory) { ::operator delete(memory); });
  void* start = block.get();
  std::align(alignment, size, start, room);
  if (alignment == kHugePage) madvise(start, size, MADV_HUGEPAGE);  // Only advice: a refusal costs speed alone.
  return {block, start};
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
