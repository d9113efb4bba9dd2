#include "host/formula/terms.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "host/data/wording.hpp"
#include "host/formula/design.hpp"

namespace manyfit::host {
namespace {

using Kind = Node::Kind;

/// Distinct terms in order of arrival.
class TermSet {
 public:
  [[nodiscard]] const std::vector<Product>& list() const { return list_; }

  void add(Product term) {
    if (members_.insert(term).second) list_.push_back(std::move(term));
  }
  void add(const std::vector<Product>& terms) {
    for (const Product& term : terms) add(term);
  }
  void remove(const TermSet& others) {
    for (const Product& term : others.list_) members_.erase(term);
    std::erase_if(list_, [&](const Product& term) { return others.members_.contains(term); });
  }

  /// One term of all the variables here.
  [[nodiscard]] TermSet merged() const {
    std::set<int> variables;
    for (const Product& term : list_) variables.insert(term.begin(), term.end());
    TermSet one;
    one.add(Product(variables.begin(), variables.end()));
    return one;
  }

 private:
  std::vector<Product> list_;
  std::set<Product> members_;
};

class Expander {
 public:
  Expander(const FormulaText& source, const Vocabulary& vocabulary) : source_(source), vocabulary_(vocabulary) {}

  [[nodiscard]] bool intercept() const { return intercept_; }

  /// `adding` is false under an odd number of minus signs, where 0 and 1 swap their meanings.
  TermSet expand(const Node& node, bool adding) {
    TermSet terms;
    if (node.kind == Kind::kParentheses) return expand(node.children.front(), adding);
    if (node.kind == Kind::kUnary && node.text == "+") return expand(node.children.front(), adding);
    if (node.kind == Kind::kChain && acts_on_terms(node)) return chain(node, adding);
    if (node.kind == Kind::kUnary && node.text == "-") {
      expand(node.children.front(), !adding);
    } else if (node.kind == Kind::kDot) {
      terms.add(vocabulary_.dot(node));
      check_size(terms, node.place);
    } else if (node.kind == Kind::kNumber || node.kind == Kind::kLogical) {
      if (node.number != 0 && node.number != 1) {
        source_.fail(node.place,
                     "The only numbers among terms are 1 and 0, for the intercept. "
                     "Put arithmetic inside I(), as in I(2 * x).");
      }
      intercept_ = (node.number == 1) == adding;
    } else if (node.kind == Kind::kString) {
      source_.fail(node.place, "A string is not a term. Put a column's name in `backquotes`.");
    } else {
      terms.add(Product{vocabulary_.variable(node)});
    }
    return terms;
  }

 private:
  /// Other chains, such as x > 3, are variables.
  [[nodiscard]] bool acts_on_terms(const Node& chain) const {
    const auto has = [&](std::initializer_list<std::string_view> symbols) {
      return std::ranges::any_of(chain.children,
                                 [&](const Node& child) { return std::ranges::count(symbols, child.prefix) != 0; });
    };
    if (has({"|"})) {
      source_.fail(chain.children[1].prefix_place,
                   "A | among terms is not supported. Use by for a fit in each group, factor() for a group's own "
                   "intercept, or I(a | b) for \"or\".");
    }
    return has({"+", "-", "*", "/", ":", "^", "%in%"});
  }

  TermSet chain(const Node& node, bool adding) {
    TermSet left = expand(node.children.front(), adding);
    for (auto next = node.children.begin() + 1; next != node.children.end(); ++next) {
      const std::string& symbol = next->prefix;
      const Place place = next->prefix_place;
      if (symbol == "^") return power(left, *next);
      const TermSet right = expand(*next, symbol == "-" ? !adding : adding);
      if (symbol == "+") {
        left.add(right.list());
      } else if (symbol == "-") {
        left.remove(right);
      } else if (symbol == "%%" || symbol == "%/%") {
        source_.fail(place, "Put arithmetic inside I().");
      } else if (left.list().empty() || right.list().empty()) {
        source_.fail(place, "Among terms, " + symbol + " needs a term on each side. Put arithmetic inside I().");
      } else if (symbol == ":" || symbol == "%in%") {
        left = interact(left, symbol == ":" ? right : right.merged(), place);
      } else {
        const TermSet products = interact(symbol == "*" ? left : left.merged(), right, place);
        if (symbol == "*") left.add(right.list());
        left.add(products.list());
      }
      check_size(left, place);
    }
    return left;
  }

  TermSet power(const TermSet& base, const Node& exponent) {
    if (exponent.kind != Kind::kNumber || !(exponent.number >= 1) || exponent.number != std::floor(exponent.number)) {
      source_.fail(exponent.place,
                   "Among terms, ^ takes a whole number from 1: the highest order of interaction. "
                   "For a power, write I(x^p).");
    }
    TermSet terms = base;
    for (int order = 1; order < exponent.number; ++order) {
      TermSet next = interact(base, terms, exponent.prefix_place);
      if (next.list() == terms.list()) break;
      terms = std::move(next);
    }
    return terms;
  }

  TermSet interact(const TermSet& left, const TermSet& right, Place place) {
    TermSet products;
    for (const Product& a : left.list()) {
      for (const Product& b : right.list()) {
        Product both;
        std::ranges::set_union(a, b, std::back_inserter(both));
        work_ += std::ssize(both);
        products.add(std::move(both));
      }
      check_size(products, place);
    }
    return products;
  }

  void check_size(const TermSet& terms, Place place) const {
    // Products that repeat add no terms, so the work has its own limit.
    if (std::ssize(terms.list()) > kMostColumns || work_ > 500 * kMostColumns) {
      source_.fail(place, "This expands to too many terms. The limit is " + std::to_string(kMostColumns) + ".");
    }
  }

  FormulaText source_;
  const Vocabulary& vocabulary_;
  bool intercept_ = true;
  Index work_ = 0;
};

}  // namespace

Expansion expand_terms(const FormulaText& source, const Node& right_side, const Vocabulary& vocabulary) {
  Expander expander(source, vocabulary);
  std::vector<Product> terms = expander.expand(right_side, true).list();
  std::ranges::stable_sort(terms, {}, &Product::size);
  return {std::move(terms), expander.intercept()};
}

std::string term_name(const Product& term, const std::vector<std::string>& variables) {
  std::string name;
  for (const int variable : term) name += (name.empty() ? "" : ":") + variables[variable];
  return name;
}

std::vector<Index> find_terms(const Design& design, std::string_view text, std::string_view option) {
  if (text.find_first_not_of(" \t\r\n") == std::string_view::npos) return {};
  const FormulaText source{text, option};
  const Node right_side = parse_right_side(source);
  std::map<Product, Index> positions;
  std::vector<Product> all;
  for (const Term& term : design.terms) positions.emplace(all.emplace_back(term.variables), positions.size());

  const auto variable = [&](const Node& node) {
    const std::string name = deparse(node);
    const auto found = std::ranges::find(design.variables, name);
    if (found == design.variables.end()) {
      source.fail(node.place, "The model has no term " + in_quotes(name) + "." + suggestion(name, design.variables));
    }
    return static_cast<int>(found - design.variables.begin());
  };
  const Expansion expansion = expand_terms(source, right_side, {variable, [&](const Node&) { return all; }});
  if (!expansion.intercept && design.intercept == kernels::Intercept::kImplicit) {
    source.fail(right_side.place, "The intercept always stays. To do without one, remove it from the formula.");
  }
  std::vector<Index> found;
  for (const Product& term : expansion.terms) {
    if (!positions.contains(term)) {
      source.fail(right_side.place, "The model has no term " + in_quotes(term_name(term, design.variables)) +
                                        ". Add it to the formula, or leave it out here.");
    }
    found.push_back(positions[term]);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace manyfit::host
