#pragma once

#include "manyfit/results.hpp"
#include "tests/support/columns.hpp"

namespace manyfit::test {

/// Every step of every problem, as "start", "+ a" or "- a".
inline Strings moves_of(const Selection& selection) {
  const Table path = selection.path();
  Strings moves = strings(path["action"]);
  const Strings terms = strings(path["term"]);
  for (std::size_t i = 0; i < moves.size(); ++i) {
    if (moves[i] != "start") moves[i] = (moves[i] == "add" ? "+ " : "- ") + terms[i];
  }
  return moves;
}

inline Strings chosen_in(const Selection& selection) { return strings(selection.coefficients()["term"]); }

}  // namespace manyfit::test
