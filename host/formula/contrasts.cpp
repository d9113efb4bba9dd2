#include "host/formula/contrasts.hpp"

#include <algorithm>
#include <map>

namespace manyfit::host {

std::vector<std::vector<Coding>> choose_codings(const Expansion& model, const std::vector<bool>& has_levels) {
  std::vector<std::vector<Coding>> codings;
  std::map<Product, int> earlier;
  // Without an intercept, the first factor has a dummy for every level, and stands in for it.
  int constant = model.intercept ? Coding::kIntercept : Coding::kFull;

  const auto margin_of = [&](const Product& rest) {
    if (rest.empty()) return constant;
    if (const auto found = earlier.find(rest); found != earlier.end()) return found->second;
    for (int t = 0; t < std::ssize(earlier); ++t) {
      if (std::ranges::includes(model.terms[t], rest)) return t;
    }
    return Coding::kFull;
  };

  for (const Product& term : model.terms) {
    const auto position = static_cast<int>(codings.size());
    std::vector<Coding>& parts = codings.emplace_back(term.size());
    for (std::size_t i = 0; i < term.size(); ++i) {
      if (!has_levels[term[i]]) continue;
      Product rest = term;
      std::erase(rest, term[i]);
      if (constant == Coding::kFull) {
        constant = position;
      } else {
        parts[i].margin = margin_of(rest);
      }
    }
    earlier.emplace(term, position);
  }
  return codings;
}

}  // namespace manyfit::host
