#pragma once

#include <optional>

#include "host/formula/syntax.hpp"

namespace manyfit::host {

struct Token {
  Place place;
  /// An operator, bracket or comma. Empty for an atom and at the end.
  std::string symbol = {};
  /// A name, a dot or a literal.
  std::optional<Node> atom = std::nullopt;

  [[nodiscard]] bool is_end() const { return symbol.empty() && !atom; }
};

/// The first token at or after byte `from`.
Token next_token(const FormulaText& source, std::size_t from);

/// Whether `name` must be in backquotes to be read as a name.
bool needs_backquotes(std::string_view name);

}  // namespace manyfit::host
