#pragma once

#include <optional>
#include <string>
#include <vector>

#include "manyfit/export.hpp"
#include "manyfit/options.hpp"

// Asking about a GPU back end starts CUDA, after which CUDA fails in any child that this process forks.
namespace manyfit {

struct Device {
  Backend backend;
  bool available;
  /// The hardware that the back end would use, or why it cannot run.
  std::string description;
};

/// One entry for each of the four back ends.
[[nodiscard]] MANYFIT_API std::vector<Device> devices();

/// Why `backend` cannot run here; nothing if it can.
[[nodiscard]] MANYFIT_API std::optional<std::string> unavailable_reason(Backend backend);

[[nodiscard]] MANYFIT_API std::string version();

}  // namespace manyfit
