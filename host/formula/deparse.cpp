#include <array>
#include <charconv>
#include <cmath>

#include "host/formula/lexer.hpp"

namespace manyfit::host {
namespace {

using Kind = Node::Kind;

std::string enclosed(std::string_view text, char quote) {
  constexpr std::string_view kControls = "\n\t\r";
  std::string result(1, quote);
  for (const char c : text) {
    const std::size_t control = kControls.find(c);
    if (c == quote || c == '\\' || control != std::string_view::npos) result += '\\';
    result += control != std::string_view::npos ? "ntr"[control] : c;
  }
  return result + quote;
}

std::string name_text(const std::string& name) { return needs_backquotes(name) ? enclosed(name, '`') : name; }

std::string infix_text(const std::string& symbol) {
  const bool tight = symbol == "/" || symbol == "^" || symbol == ":" || symbol == "%%" || symbol == "%/%";
  return tight ? symbol : ' ' + symbol + ' ';
}

std::string formatted(double number, std::chars_format format, int decimals) {
  std::array<char, 400> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), number, format, decimals).ptr};
}

}  // namespace

std::string deparse(double number) {
  if (std::isnan(number)) return "NaN";
  if (number < 0) return '-' + deparse(-number);
  if (std::isinf(number)) return "Inf";
  if (number == 0) return "0";
  // d.dddddddddddddde+xx, less the zeros that end its digits. R prefers fixed notation unless that is longer.
  const std::string full = formatted(number, std::chars_format::scientific, 14);
  const std::size_t mark = full.find('e');
  const std::size_t last = full.find_last_not_of("0.", mark - 1);
  const std::string scientific = full.substr(0, last + 1) + full.substr(mark);
  const int decimals = std::max(static_cast<int>(last) - 1, 0) - std::stoi(full.substr(mark + 1));
  const std::string fixed = formatted(number, std::chars_format::fixed, std::max(decimals, 0));
  return fixed.size() <= scientific.size() ? fixed : scientific;
}

std::string deparse(const Node& node) {
  std::string text;
  switch (node.kind) {
    case Kind::kName:
      return name_text(node.text);
    case Kind::kString:
      return enclosed(node.text, '"');
    case Kind::kParentheses:
      return '(' + deparse(node.children.front()) + ')';
    case Kind::kUnary:
      return node.text + deparse(node.children.front());
    case Kind::kChain:
      for (const Node& child : node.children) text += (text.empty() ? "" : infix_text(child.prefix)) + deparse(child);
      return text;
    case Kind::kCall:
      for (const Node& child : node.children) {
        text += (text.empty() ? "" : ", ") + (child.prefix.empty() ? "" : name_text(child.prefix) + " = ");
        text += deparse(child);
      }
      return name_text(node.text) + '(' + text + ')';
    default:
      return node.text;
  }
}

}  // namespace manyfit::host
