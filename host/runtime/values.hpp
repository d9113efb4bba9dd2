#pragma once

#include <memory>

#include "kernels/common/portable.hpp"
#include "manyfit/types.hpp"

namespace manyfit::host {

using kernels::Index;

/// Uninitialised host memory. Large blocks ask for huge pages, because page faults cost more than small fits do.
std::shared_ptr<void> allocate_host(Index bytes);

/// A host copy of device memory.
std::shared_ptr<void> copy_from_device(const void* device, Index bytes);

/// A shared array that belongs to a result.
template <class T>
struct Values {
  std::shared_ptr<void> owner;
  Index size = 0;
  Memory memory = Memory::kHost;

  [[nodiscard]] static Values uninitialised(Index size) { return {allocate_host(size * Index{sizeof(T)}), size}; }

  [[nodiscard]] T* data() const { return static_cast<T*>(owner.get()); }
  T& operator[](Index i) const { return data()[i]; }
  explicit operator bool() const { return owner != nullptr; }

  [[nodiscard]] Values on_host() const {
    if (memory == Memory::kHost || !owner) return *this;
    return {copy_from_device(owner.get(), size * Index{sizeof(T)}), size};
  }
};

}  // namespace manyfit::host
