#include "host/formula/expressions.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numbers>
#include <set>

#include "host/data/wording.hpp"

namespace manyfit::host {
namespace {

using Kind = Value::Kind;
using Syntax = Node::Kind;

template <class Range>
Labels labels_of(const Range& texts) {
  return std::make_shared<const std::vector<std::string>>(texts.begin(), texts.end());
}

/// -1 if `label` is none of them.
double position_of(const Labels& labels, const std::string& label) {
  const auto found = std::ranges::find(*labels, label);
  return found != labels->end() ? static_cast<double>(found - labels->begin()) : -1;
}

/// Days since 1970 of a date written 2024-01-31.
std::optional<double> days_of(const std::string& text) {
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  char more = 0;
  if (std::sscanf(text.c_str(), "%4d-%2u-%2u%c", &year, &month, &day, &more) != 3) return std::nullopt;
  const std::chrono::year_month_day date{std::chrono::year(year), std::chrono::month(month), std::chrono::day(day)};
  if (!date.ok()) return std::nullopt;
  return static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

std::optional<Op> arithmetic(std::string_view symbol) {
  if (symbol == "+") return Op::kAdd;
  if (symbol == "-") return Op::kSubtract;
  if (symbol == "*") return Op::kMultiply;
  if (symbol == "/") return Op::kDivide;
  if (symbol == "%%") return Op::kModulo;
  if (symbol == "%/%") return Op::kQuotient;
  return std::nullopt;
}

bool is_comparison(std::string_view symbol) { return symbol.find_first_of("<>=") != std::string_view::npos; }

}  // namespace

Compiler::Compiler(const FormulaText& source, const Formula& formula, const Table& data, Graph& graph, int threads)
    : source_(source), data_(data), graph_(graph), threads_(threads) {
  std::set<std::string_view> strings;
  for (const Node* side : {&formula.left, &formula.right}) {
    walk(*side, [&](const Node& node) {
      if (node.kind == Syntax::kString) strings.insert(node.text);
    });
  }
  strings_ = labels_of(strings);
  for (std::size_t i = 0; i < data.names().size(); ++i) columns_.emplace(data.names()[i], &data.columns()[i]);
}

Value Compiler::value(const Node& node) {
  switch (node.kind) {
    case Syntax::kName:
      return name(node);
    case Syntax::kNumber:
      return {graph_.constant(node.number)};
    case Syntax::kLogical:
      return {graph_.constant(node.number), Kind::kLogical};
    case Syntax::kString:
      return {graph_.constant(position_of(strings_, node.text)), Kind::kFactor, strings_};
    case Syntax::kCall:
      return compile_call(*this, node);
    case Syntax::kParentheses:
      return value(node.children.front());
    case Syntax::kChain:
      return chain(node);
    case Syntax::kUnary: {
      const Graph::Id operand = number(node.children.front());
      if (node.text == "!") return {graph_.is(operand, 0), Kind::kLogical};
      return {node.text == "-" ? graph_.apply(Op::kMultiply, operand, graph_.constant(-1)) : operand};
    }
    default:
      fail(node.place, "A dot stands for the other columns only among the terms, outside any function.");
  }
}

Graph::Id Compiler::number(const Node& node) { return checked_number(value(node), node.place); }

Graph::Id Compiler::checked_number(const Value& value, Place place) const {
  if (value.kind == Kind::kFactor) {
    fail(place, "This is " +
                    (value.column != nullptr ? "a " + type_name(value.column->type) + " column"
                                             : std::string("text or a factor")) +
                    ", where a number is needed.");
  }
  return value.id;
}

Value Compiler::name(const Node& node) {
  if (const auto found = columns_.find(node.text); found != columns_.end()) return column(*found->second);
  if (node.text == "pi") return {graph_.constant(std::numbers::pi)};
  if (node.text == "T" || node.text == "F") return {graph_.constant(node.text == "T" ? 1 : 0), Kind::kLogical};
  fail(node.place, no_such_column(node.text, data_.names()));
}

Value Compiler::column(const Column& column) {
  Value& value = loaded_[&column];
  if (value.column != nullptr) return value;
  if (column.type == Type::kText) {
    CodedText coded = code_text(column, threads_);
    return value = {graph_.load(std::move(coded.codes)), Kind::kFactor, labels_of(coded.labels), &column};
  }
  value = {.id = graph_.load(input_of(column)), .column = &column};
  if (column.type == Type::kBool) value.kind = Kind::kLogical;
  if (column.type == Type::kCategorical) value = {value.id, Kind::kFactor, column.labels, &column};
  if (column.type == Type::kTimestamp && column.ticks_per_second != 1) {
    value.id = graph_.apply(Op::kDivide, value.id, graph_.constant(static_cast<double>(column.ticks_per_second)));
  }
  return value;
}

Value Compiler::as_factor(const Value& value) {
  if (value.kind == Kind::kFactor) return value;
  if (value.kind == Kind::kLogical) return {value.id, Kind::kFactor, labels_of(std::array{"FALSE", "TRUE"})};
  if (value.column == nullptr || value.column->type == Type::kFloat64) return {value.id, Kind::kFactor};
  // As doubles, 19-digit ids would merge and dates would lose their names.
  CodedValues coded = code_values(*value.column, threads_);
  return {graph_.load(std::move(coded.codes)), Kind::kFactor,
          std::make_shared<const std::vector<std::string>>(std::move(coded.labels))};
}

Value Compiler::chain(const Node& node) {
  const Node& first = node.children.front();
  if (is_comparison(node.children[1].prefix)) return {comparison(first, node.children[1]), Kind::kLogical};
  Value left = value(first);
  for (auto next = node.children.begin() + 1; next != node.children.end(); ++next) {
    const std::string& symbol = next->prefix;
    if (symbol == ":") fail(next->prefix_place, "A colon joins terms, outside any function. To multiply, write *.");
    if (symbol == "%in%") {
      left = {is_among(left, first.place, *next), Kind::kLogical};
      continue;
    }
    const Graph::Id a = checked_number(left, first.place);
    const Graph::Id b = number(*next);
    if (const std::optional<Op> op = arithmetic(symbol)) {
      left = {graph_.apply(*op, a, b)};
    } else if (symbol == "^") {
      left = {graph_.power(a, b)};
    } else if (symbol == "&") {
      left = {graph_.apply(Op::kAnd, a, b), Kind::kLogical};
    } else {
      left = {graph_.is(graph_.apply(Op::kAnd, graph_.is(a, 0), graph_.is(b, 0)), 0), Kind::kLogical};
    }
  }
  return left;
}

Graph::Id Compiler::comparison(const Node& left_node, const Node& right_node) {
  // A string goes second, where the other side says how to read it.
  const bool swapped = left_node.kind == Syntax::kString;
  const Node& first = swapped ? right_node : left_node;
  const Node& second = swapped ? left_node : right_node;
  const std::string& symbol = right_node.prefix;
  const Value known = value(first);
  if (symbol == "==") return equals(known, first.place, second);
  if (symbol == "!=") return graph_.is(equals(known, first.place, second), 0);
  Graph::Id a = checked_number(known, first.place);
  Graph::Id b = comparable(second, known);
  if (swapped != (symbol == ">" || symbol == "<=")) std::swap(a, b);
  const Graph::Id less = graph_.apply(Op::kLess, a, b);
  return symbol.ends_with('=') ? graph_.is(less, 0) : less;
}

Graph::Id Compiler::equals(const Value& left, Place left_place, const Node& right_node) {
  if (left.labels && right_node.kind == Syntax::kString) {
    return graph_.is(left.id, position_of(left.labels, right_node.text));
  }
  if (left.labels) fail(right_node.place, R"(Text and factors compare only with a string in quotes, as in f == "a".)");
  const Graph::Id a = checked_number(left, left_place);
  return graph_.apply(Op::kEqual, a, comparable(right_node, left));
}

Graph::Id Compiler::is_among(const Value& left, Place left_place, const Node& set) {
  if (set.kind != Syntax::kCall || set.text != "c" || set.children.empty()) {
    fail(set.place, R"(Inside a function, %in% takes a list of values, as in c(1, 2) or c("a", "b").)");
  }
  // Unlike ==, this is false for a missing value, unless NA is in the list.
  const Graph::Id missing = graph_.apply(Op::kIsMissing, left.id);
  const Graph::Id present = graph_.is(missing, 0);
  Graph::Id found = graph_.constant(0);
  for (const Node& member : set.children) {
    const Syntax kind = (member.kind == Syntax::kUnary ? member.children.front() : member).kind;
    if (kind != Syntax::kNumber && kind != Syntax::kString && kind != Syntax::kLogical) {
      fail(member.place, "This list holds only numbers and strings in quotes.");
    }
    const Graph::Id same =
        std::isnan(member.number) ? missing : graph_.apply(Op::kAnd, present, equals(left, left_place, member));
    found = graph_.apply(Op::kMax, found, same);
  }
  return found;
}

/// `node` as a number. Beside a date or timestamp column, a string is a date.
Graph::Id Compiler::comparable(const Node& node, const Value& other) {
  const Type type = other.column != nullptr ? other.column->type : Type::kFloat64;
  if (node.kind != Syntax::kString || (type != Type::kDate && type != Type::kTimestamp)) return number(node);
  const std::optional<double> days = days_of(node.text);
  if (!days) fail(node.place, R"(Expected a date, written as "2024-01-31".)");
  return graph_.constant(type == Type::kDate ? *days : *days * 86'400);
}

}  // namespace manyfit::host
