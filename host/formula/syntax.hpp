#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace manyfit::host {

/// Bytes [begin, end) of a formula.
struct Place {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// What the user typed, and the option that it was given as.
struct FormulaText {
  std::string_view text;
  std::string_view option;

  /// Throws InvalidArgument with `message`, the text, and a caret under `place`.
  [[noreturn]] void fail(Place place, const std::string& message) const;
};

/// A parsed expression. Operators of one precedence form one flat chain, so a long sum is not a deep tree.
struct Node {
  enum class Kind : std::uint8_t {
    kName,         ///< `text`
    kDot,          ///< `.`
    kNumber,       ///< `number`, spelt `text` in names; also Inf and NaN
    kLogical,      ///< TRUE, FALSE or NA, likewise
    kString,       ///< `text`
    kCall,         ///< The function `text` of `children`.
    kParentheses,  ///< Around one child.
    kUnary,        ///< The operator `text` before one child.
    kChain,        ///< `children` with operators between them, from left to right.
  };

  Kind kind = Kind::kName;
  Place place = {};
  std::string text = {};
  double number = 0;
  std::vector<Node> children = {};
  /// In a chain, the operator before this child. In a call, the name of this argument, if it has one.
  std::string prefix = {};
  Place prefix_place = {};
};

struct Formula {
  Node left;
  Node right;
};

// These follow R's grammar, and throw InvalidArgument at the first fault.
Formula parse_formula(const FormulaText& source);
/// An expression, with or without `~` before it.
Node parse_right_side(const FormulaText& source);

/// The text that R gives an expression, which names its term.
std::string deparse(const Node& node);

/// A number as R prints it, with at most 15 significant digits.
std::string deparse(double number);

/// Calls `visit` with `node` and all that it holds.
template <class Visit>
void walk(const Node& node, const Visit& visit) {
  visit(node);
  for (const Node& child : node.children) walk(child, visit);
}

}  // namespace manyfit::host
