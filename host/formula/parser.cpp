#include <algorithm>
#include <array>
#include <utility>

#include "host/formula/lexer.hpp"

namespace manyfit::host {
namespace {

using Kind = Node::Kind;

/// R's precedence, weakest first.
enum Level : std::uint8_t { kNone, kOr, kAnd, kNot, kCompare, kSum, kProduct, kSpecial, kColon, kSign, kPower };

constexpr std::array<std::pair<std::string_view, Level>, 17> kInfix{{{"|", kOr},
                                                                     {"&", kAnd},
                                                                     {"<", kCompare},
                                                                     {">", kCompare},
                                                                     {"<=", kCompare},
                                                                     {">=", kCompare},
                                                                     {"==", kCompare},
                                                                     {"!=", kCompare},
                                                                     {"+", kSum},
                                                                     {"-", kSum},
                                                                     {"*", kProduct},
                                                                     {"/", kProduct},
                                                                     {"%%", kSpecial},
                                                                     {"%/%", kSpecial},
                                                                     {"%in%", kSpecial},
                                                                     {":", kColon},
                                                                     {"^", kPower}}};

/// Everything that reads a tree recurses, so this bounds the stack that they need.
constexpr int kDeepest = 100;

class Parser {
 public:
  explicit Parser(const FormulaText& source) : source_(source), next_(next_token(source, 0)) {}

  Formula formula() {
    constexpr const char* kForm = " A formula looks like y ~ x + z.";
    if (next_.is_end() || at("~")) source_.fail(next_.place, std::string("The response is missing.") + kForm);
    Node left = expression(kOr);
    if (next_.is_end() || at("=")) source_.fail(next_.place, std::string("Expected ~ here.") + kForm);
    if (!at("~")) unexpected();
    return {std::move(left), right_side()};
  }

  Node right_side() {
    if (at("~")) take();
    Node right = expression(kOr);
    if (!next_.is_end()) unexpected();
    return right;
  }

 private:
  [[nodiscard]] bool at(std::string_view symbol) const { return next_.symbol == symbol; }
  Token take() { return std::exchange(next_, next_token(source_, next_.place.end)); }

  [[nodiscard]] Level infix_level() const {
    const auto* found = std::ranges::find_if(kInfix, [&](const auto& entry) { return at(entry.first); });
    return found != kInfix.end() ? found->second : kNone;
  }

  /// The next token follows a whole expression, but does not continue it.
  [[noreturn]] void unexpected() const {
    const auto fail = [&](const char* message) { source_.fail(next_.place, message); };
    if (at(")")) fail("This ) closes nothing.");
    if (at("~")) fail("A ~ cannot stand here: a formula has one, after the response.");
    if (at(",")) fail("A comma belongs between a function's arguments. Join terms with +.");
    if (at("=")) fail("A single = names a function's argument. Compare with ==.");
    if (at("&&") || at("||")) fail("Write & or |, which work row by row.");
    source_.fail(next_.place, "Expected an operator, such as +, before this. A name with spaces needs `backquotes`.");
  }

  /// Precedence climbing: reads operators no weaker than `weakest`.
  Node expression(int weakest) {
    if (++depth_ > kDeepest) {
      source_.fail(next_.place, "This is nested more than " + std::to_string(kDeepest) +
                                    " levels deep. Compute part of it as a column of the data.");
    }
    Node left = operand();
    while (infix_level() >= weakest) left = chain(std::move(left), infix_level());
    --depth_;
    return left;
  }

  Node chain(Node first, Level level) {
    Node node{Kind::kChain, first.place};
    node.children.push_back(std::move(first));
    while (infix_level() == level) {
      if (level == kCompare && node.children.size() == 2) {
        source_.fail(next_.place, "Comparisons do not chain. Write a < b & b < c.");
      }
      Token symbol = take();
      // A power groups from the right.
      Node& next = node.children.emplace_back(expression(level == kPower ? level : level + 1));
      next.prefix = std::move(symbol.symbol);
      next.prefix_place = symbol.place;
      node.place.end = next.place.end;
    }
    return node;
  }

  Node operand() {
    if (!next_.atom && !at("(") && !at("+") && !at("-") && !at("!")) {
      source_.fail(next_.place, next_.is_end() ? "The text ends where a name, a number or ( should follow."
                                               : "Expected a name, a number or ( here.");
    }
    Token token = take();
    if (token.atom) return token.atom->kind == Kind::kName && at("(") ? call(std::move(*token.atom)) : *token.atom;
    const bool parentheses = token.symbol == "(";
    Node node{parentheses ? Kind::kParentheses : Kind::kUnary, token.place, token.symbol};
    node.children.push_back(expression(parentheses ? kOr : token.symbol == "!" ? kNot : kSign));
    node.place.end = parentheses ? close(token.place) : node.children.back().place.end;
    return node;
  }

  Node call(Node node) {
    node.kind = Kind::kCall;
    const Place open = take().place;
    for (bool more = !at(")"); more;) {
      Node argument = expression(kOr);
      if (argument.kind == Kind::kName && at("=")) {
        take();
        const Node name = std::exchange(argument, expression(kOr));
        argument.prefix = name.text;
        argument.prefix_place = name.place;
      }
      node.children.push_back(std::move(argument));
      more = at(",");
      if (more) take();
    }
    node.place.end = close(open);
    return node;
  }

  std::size_t close(Place open) {
    if (next_.is_end()) source_.fail(open, "This ( is never closed.");
    if (!at(")")) unexpected();
    return take().place.end;
  }

  FormulaText source_;
  Token next_;
  int depth_ = 0;
};

}  // namespace

Formula parse_formula(const FormulaText& source) { return Parser(source).formula(); }

Node parse_right_side(const FormulaText& source) { return Parser(source).right_side(); }

}  // namespace manyfit::host
