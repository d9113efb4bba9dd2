#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/backend.hpp"

namespace manyfit::kernels {

/// Typed scratch from a worker, released when the scope ends.
class Scope {
 public:
  explicit Scope(Worker& worker) : worker_(worker) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    for (void* block : blocks_) {
      if (block != nullptr) worker_.release(block);
    }
  }

  [[nodiscard]] Worker& worker() const { return worker_; }

  template <class T>
  [[nodiscard]] T* make(Index count) {
    blocks_.push_back(nullptr);
    blocks_.back() = worker_.allocate(std::max<Index>(count, 1) * Index{sizeof(T)});
    return static_cast<T*>(blocks_.back());
  }

  template <class T>
  [[nodiscard]] T* zeros(Index count) {
    T* values = make<T>(count);
    if (count > 0) worker_.zero(values, count * Index{sizeof(T)});
    return values;
  }

  /// A copy of host values.
  template <class T>
  [[nodiscard]] T* upload(const T* values, Index count) {
    T* copy = make<T>(count);
    if (count > 0) worker_.upload(copy, values, count * Index{sizeof(T)});
    return copy;
  }

  template <class T>
  [[nodiscard]] T* upload(const std::vector<T>& values) {
    return upload(values.data(), std::ssize(values));
  }

  /// A host copy of the back end's values.
  template <class T>
  [[nodiscard]] std::vector<T> download(const T* values, Index count) const {
    std::vector<T> copy(static_cast<std::size_t>(count));
    worker_.download(copy.data(), values, count * Index{sizeof(T)});
    return copy;
  }

  /// The items whose flags[item] is set.
  [[nodiscard]] Items compact(const Flag* flags, Items items) {
    if (items.count == 0) return {};
    auto* kept = make<Index>(items.count);
    return {worker_.compact(flags, items, kept), kept};
  }

 private:
  Worker& worker_;
  std::vector<void*> blocks_;
};

}  // namespace manyfit::kernels
