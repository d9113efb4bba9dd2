#pragma once

#include <string_view>
#include <vector>

#include "host/runtime/host_access.hpp"
#include "tests/support/columns.hpp"

namespace manyfit::test {

/// A design with all that its tape computes.
struct ModelMatrix {
  host::Design design;
  /// The tape's outputs, in every row.
  std::vector<Numbers> outputs;
  Integers complete_rows;

  explicit ModelMatrix(host::Design built) : design(std::move(built)), outputs(design.program.copies.size()) {
    host::evaluate_on_host(design.program, design.rows, [&](auto first, auto count, auto values, const auto* complete) {
      for (std::size_t j = 0; j < outputs.size(); ++j)
        outputs[j].insert(outputs[j].end(), values[j], values[j] + count);
      for (std::int64_t i = 0; i < count; ++i) {
        if (complete[i] != 0) complete_rows.push_back(first + i);
      }
    });
  }
  ModelMatrix(std::string_view formula, const Table& data, const host::DesignRequest& request = {})
      : ModelMatrix(host::design_of(formula, data, request)) {}

  [[nodiscard]] const Numbers& response() const { return outputs[design.predictors()]; }
  /// The column of a coefficient, the intercept included.
  [[nodiscard]] Numbers column(std::int64_t coefficient) const {
    const std::int64_t output = coefficient - (std::ssize(design.coefficients) - design.predictors());
    return output < 0 ? Numbers(design.rows, 1) : outputs[output];
  }
};

template <class Named>
Strings names_of(const std::vector<Named>& items) {
  Strings names;
  for (const Named& item : items) names.push_back(item.name);
  return names;
}

/// Six rows of numbers (y, x, z, w) and text (f with a, b, c; g with u, v).
inline Table small_table() {
  Table data;
  data.add("y", Numbers{2, 1, 4, 3, 7, 5})
      .add("x", Numbers{1, 2, 3, 4, 5, 6})
      .add("z", Numbers{3, 1, 4, 1, 5, 9})
      .add("w", Numbers{1, 1, 0, 2, 2, 0})
      .add("f", text_of({"b", "a", "c", "a", "b", "c"}))
      .add("g", text_of({"u", "u", "u", "v", "v", "v"}));
  return data;
}

}  // namespace manyfit::test
