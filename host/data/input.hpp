#pragma once

#include <memory>

#include "kernels/common/source.hpp"
#include "manyfit/table.hpp"

namespace manyfit::host {

using kernels::Index;

/// A column in the form that kernels read, wherever it lives.
struct Input {
  kernels::Source source;
  Memory memory = Memory::kHost;
  /// Set where the values are a converted copy.
  std::shared_ptr<const void> owner = nullptr;
};

}  // namespace manyfit::host
