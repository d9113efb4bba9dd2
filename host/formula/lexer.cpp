#include "host/formula/lexer.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "host/data/wording.hpp"
#include "host/formula/characters.hpp"
#include "kernels/common/scalar.hpp"

namespace manyfit::host {
namespace {

using Kind = Node::Kind;

struct Keyword {
  std::string_view name;
  Kind kind;
  double number;
};

constexpr std::array<Keyword, 6> kKeywords{{{".", Kind::kDot, 0},
                                            {"TRUE", Kind::kLogical, 1},
                                            {"FALSE", Kind::kLogical, 0},
                                            {"NA", Kind::kLogical, kernels::kNaN},
                                            {"NaN", Kind::kNumber, kernels::kNaN},
                                            {"Inf", Kind::kNumber, kernels::kInfinity}}};

/// Longer ones first.
constexpr std::array<std::string_view, 23> kSymbols{"**", "<=", ">=", "==", "!=", "&&", "||", "+", "-", "*", "/", "^",
                                                    ":",  "~",  "<",  ">",  "!",  "&",  "|",  "(", ")", ",", "="};

Token atom(Node node) { return {node.place, "", std::move(node)}; }

Token word(const FormulaText& source, Place place) {
  const std::string text(source.text.substr(place.begin, place.end - place.begin));
  const auto* keyword = std::ranges::find(kKeywords, text, &Keyword::name);
  return atom(keyword != kKeywords.end() ? Node{keyword->kind, place, text, keyword->number}
                                         : Node{Kind::kName, place, text});
}

Token number(const FormulaText& source, std::size_t begin) {
  const std::string_view text = source.text;
  double value = 0;
  const auto [stop, error] = std::from_chars(text.data() + begin, text.data() + text.size(), value);
  Place place{begin, static_cast<std::size_t>(stop - text.data())};
  if (error != std::errc()) source.fail(place, "This number is beyond the range of a double.");
  const bool integer = character_at(text, place.end).code == 'L';
  const std::size_t end = place.end += integer ? 1 : 0;
  while (is_name_part(character_at(text, place.end).code)) place.end += character_at(text, place.end).bytes;
  if (place.end != end) {
    source.fail(place, "This is neither a number nor a name. Multiply with *, or put a column's name in `backquotes`.");
  }
  const bool whole = integer && value < 0x1p31 && value == std::floor(value);
  return atom({Kind::kNumber, place, whole ? std::to_string(static_cast<int>(value)) : deparse(value), value});
}

Token quoted(const FormulaText& source, std::size_t begin) {
  constexpr std::string_view kEscapes = "ntr\\'\"`";
  constexpr std::string_view kMeanings = "\n\t\r\\'\"`";
  const std::string_view text = source.text;
  const char quote = text[begin];
  std::string value;
  for (std::size_t at = begin + 1; at < text.size(); ++at) {
    if (text[at] == quote) return atom({quote == '`' ? Kind::kName : Kind::kString, {begin, at + 1}, value});
    if (text[at] != '\\' || at + 1 == text.size()) {
      value += text[at];
      continue;
    }
    const std::size_t escape = kEscapes.find(text[++at]);
    if (escape == std::string_view::npos) source.fail({at - 1, at + 1}, R"(Unknown escape. Write a backslash as \\.)");
    value += kMeanings[escape];
  }
  source.fail({begin, begin + 1}, std::string("This ") + quote + " is never closed.");
}

}  // namespace

Token next_token(const FormulaText& source, std::size_t from) {
  const std::size_t begin = source.text.find_first_not_of(" \t\r\n", from);
  if (begin == std::string_view::npos) return {{source.text.size(), source.text.size()}};
  const std::string_view rest = source.text.substr(begin);
  const auto [first, bytes] = character_at(rest, 0);
  if (const std::size_t length = name_length(rest)) return word(source, {begin, begin + length});
  if (is_digit(first) || rest.front() == '.') return number(source, begin);
  if (first == '`' || first == '"' || first == '\'') return quoted(source, begin);
  for (const std::string_view symbol : {"%%", "%/%", "%in%"}) {
    if (rest.starts_with(symbol)) return {{begin, begin + symbol.size()}, std::string(symbol)};
  }
  for (const std::string_view symbol : kSymbols) {
    if (rest.starts_with(symbol)) return {{begin, begin + symbol.size()}, std::string(symbol == "**" ? "^" : symbol)};
  }
  source.fail({begin, begin + bytes}, (first < ' ' ? "A control character" : in_quotes(rest.substr(0, bytes))) +
                                          " has no meaning here. " +
                                          (first == '%' ? "The operators with it are %%, %/% and %in%. " : "") +
                                          "If it is part of a column's name, put the name in `backquotes`.");
}

bool needs_backquotes(std::string_view name) {
  // R reserves these too. They need no backquotes here, but terms keep R's names.
  constexpr std::array<std::string_view, 10> kReserved{"if", "else", "repeat", "while",    "for",
                                                       "in", "next", "break",  "function", "NULL"};
  return name.empty() || name_length(name) != name.size() || std::ranges::count(kReserved, name) != 0 ||
         std::ranges::count(kKeywords, name, &Keyword::name) != 0;
}

}  // namespace manyfit::host
