#include "host/runtime/values.hpp"

#include "host/runtime/engines.hpp"
#include "kernels/cpu/crew.hpp"

namespace manyfit::host {

std::shared_ptr<void> allocate_host(Index bytes) { return kernels::allocate_aligned(bytes); }

std::shared_ptr<void> copy_from_device(const void* device, Index bytes) {
  std::shared_ptr<void> copy = allocate_host(bytes);
  if (bytes > 0) open_engine(Backend::kCuda, 1, 0).engine->worker(1)->download(copy.get(), device, bytes);
  return copy;
}

}  // namespace manyfit::host
