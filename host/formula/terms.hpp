#pragma once

#include <functional>
#include <vector>

#include "host/formula/syntax.hpp"

namespace manyfit::host {

/// A term: the sorted numbers of the variables that it multiplies.
using Product = std::vector<int>;

/// What the leaves of a right side mean. Called from left to right.
struct Vocabulary {
  /// The number of a name, a call or any other expression that is no operation on terms.
  std::function<int(const Node&)> variable;
  std::function<std::vector<Product>(const Node&)> dot;
};

struct Expansion {
  /// In R's order: by the number of variables, then as written.
  std::vector<Product> terms;
  bool intercept = true;
};

/// Applies the operators on terms (Wilkinson and Rogers, 1973) as R does.
Expansion expand_terms(const FormulaText& source, const Node& right_side, const Vocabulary& vocabulary);

/// The variables' names, joined by colons.
std::string term_name(const Product& term, const std::vector<std::string>& variables);

}  // namespace manyfit::host
