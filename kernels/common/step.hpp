#pragma once

#include <cstdint>

namespace manyfit::kernels {

enum class Action : std::uint8_t { kStart, kAdd, kDrop };

/// One move of a stepwise search, and the model that it leads to.
struct Step {
  double residual_norm = 0;
  std::int32_t rank = 0;
  /// -1 at the start.
  std::int32_t term = -1;
  Action action = Action::kStart;
};

}  // namespace manyfit::kernels
