#pragma once

#include <string>

#include "host/data/input.hpp"

namespace manyfit::host {

enum class Weighting : std::uint8_t { kPrecision, kFrequency };

/// Throws InvalidArgument, naming `subject` and the row, for a negative weight or a frequency that is no count.
/// NaN passes: it is a missing value.
void check_weights(const Input& weights, Index rows, Weighting kind, const std::string& subject);

}  // namespace manyfit::host
