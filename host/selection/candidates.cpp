#include "host/selection/candidates.hpp"

#include <algorithm>

namespace manyfit::host {
namespace {

/// The earlier terms that must be in any model with `term`: those marginal to it, and those without which its factors
/// would be coded by other columns.
std::vector<Index> needs_of(const Design& design, Index term) {
  const Term& whole = design.terms[term];
  std::vector<Index> needs = whole.margins;
  for (Index part = 0; part < term && design.terms[part].variables.size() < whole.variables.size(); ++part) {
    if (std::ranges::includes(whole.variables, design.terms[part].variables)) needs.push_back(part);
  }
  return needs;
}

}  // namespace

Candidates candidates_of(const Design& design, const SelectOptions& options) {
  const Index count = std::ssize(design.terms);
  std::vector<std::vector<Index>> needs(count);
  std::vector<std::vector<Index>> needed_by(count);
  for (Index term = 0; term < count; ++term) {
    needs[term] = needs_of(design, term);
    for (const Index need : needs[term]) needed_by[need].push_back(term);
  }

  Candidates out;
  const auto append = [&](const std::vector<Index>& terms) {
    out.relatives.insert(out.relatives.end(), terms.begin(), terms.end());
    return std::ssize(out.relatives);
  };
  for (Index term = 0; term < count; ++term) {
    out.terms.push_back({.first = design.terms[term].first,
                         .count = design.terms[term].count,
                         .needs = std::ssize(out.relatives),
                         .needed_by = append(needs[term]),
                         .end = append(needed_by[term]),
                         .starts = !options.start && options.method != SelectMethod::kForward});
  }
  for (const Index term : find_terms(design, options.start.value_or(""), "start")) out.terms[term].starts = true;
  for (const Index term : find_terms(design, options.forced, "forced")) out.terms[term].forced = true;
  for (Index term = count - 1; term >= 0; --term) {
    kernels::Candidate& candidate = out.terms[term];
    candidate.starts |= candidate.forced;
    for (const Index need : needs[term]) {
      out.terms[need].starts |= candidate.starts;
      out.terms[need].forced |= candidate.forced;
    }
  }
  return out;
}

}  // namespace manyfit::host
