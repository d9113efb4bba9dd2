#pragma once

#include "host/formula/terms.hpp"

namespace manyfit::host {

/// A factor's part in a term.
struct Coding {
  /// Values of `margin` that are no term's position.
  static constexpr int kIntercept = -1;
  static constexpr int kFull = -2;

  /// The term that spans the rest of this one, so that the factor can leave out its baseline. With kFull there is
  /// none, and the factor has a dummy for every level; a numeric variable has kFull too.
  int margin = kFull;

  [[nodiscard]] bool by_contrasts() const { return margin != kFull; }
};

/// R's rule, for each variable of each term. `has_levels` tells which variables are factors or logical.
std::vector<std::vector<Coding>> choose_codings(const Expansion& model, const std::vector<bool>& has_levels);

}  // namespace manyfit::host
