#pragma once

#include "host/formula/expressions.hpp"

namespace manyfit::host {

struct Levels {
  /// In order; the first is the baseline.
  std::vector<std::string> names;
  /// In each row, a position in `names`: NaN for a missing value, and for a level that only unused rows have.
  Graph::Id code = Graph::kNone;
  /// NaN just where the factor is missing.
  Graph::Id presence = Graph::kNone;
};

/// The levels of each of `factors` in the rows that have all of `required`, and in which all of `weights` are positive.
/// Codes the rows on the host, once: a device whose log differs in the last bit could not match levels by value.
std::vector<Levels> find_levels(Graph& graph, std::span<const Value> factors, std::span<const Graph::Id> required,
                                std::span<const Graph::Id> weights, Index rows);

}  // namespace manyfit::host
