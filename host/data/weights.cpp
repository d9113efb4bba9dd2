#include "host/data/weights.hpp"

#include "host/runtime/host_access.hpp"
#include "manyfit/errors.hpp"

namespace manyfit::host {

void check_weights(const Input& weights, Index rows, Weighting kind, const std::string& subject) {
  const Input readable = on_host(weights, rows);
  const kernels::Source source = readable.source;
  const bool counts = kind == Weighting::kFrequency;
  kernels::visit_values(source.type, source.data, [&](const auto* values) {
    for (Index row = 0; row < rows; ++row) {
      const auto* stored = values + source.position(row);
      const auto value = static_cast<double>(*stored);
      if (value < 0 || (counts && (value > 0x1p53 || value > std::floor(value)))) {
        throw InvalidArgument(
            subject + " has " + Column::of(stored, 1).string(0).value_or("") + " in row " + std::to_string(row) +
            " (from 0). " +
            (counts ? "A frequency is a count of rows: 0, 1, 2 and so on. For precision weights, use weights."
                    : "A weight cannot be negative. To leave a row out, give it weight 0."));
      }
    }
  });
}

}  // namespace manyfit::host
