#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "host/formula/graph.hpp"
#include "host/formula/syntax.hpp"

namespace manyfit::host {

using Labels = std::shared_ptr<const std::vector<std::string>>;

/// What an expression gives in each row.
struct Value {
  enum class Kind : std::uint8_t { kNumber, kLogical, kFactor };

  Graph::Id id = Graph::kNone;
  Kind kind = Kind::kNumber;
  /// Set for a factor whose values are positions in these. Any other factor's levels are its numbers.
  Labels labels = nullptr;
  /// Set if the expression is just this column.
  const Column* column = nullptr;
};

/// Turns the expressions of one formula into steps of a graph, checking names and types.
class Compiler {
 public:
  Compiler(const FormulaText& source, const Formula& formula, const Table& data, Graph& graph, int threads);

  Value value(const Node& node);
  /// Refuses a factor. Logical values count as 1 and 0.
  Graph::Id number(const Node& node);
  /// A column of the data, which exists.
  Value column(const Column& column);
  /// Levels for the distinct values of `value`.
  Value as_factor(const Value& value);

  Graph& graph() { return graph_; }
  [[noreturn]] void fail(Place place, const std::string& message) const { source_.fail(place, message); }

 private:
  Value name(const Node& node);
  Value chain(const Node& node);
  Graph::Id checked_number(const Value& value, Place place) const;
  Graph::Id comparison(const Node& left_node, const Node& right_node);
  Graph::Id equals(const Value& left, Place left_place, const Node& right_node);
  Graph::Id is_among(const Value& left, Place left_place, const Node& set);
  Graph::Id comparable(const Node& node, const Value& other);

  FormulaText source_;
  const Table& data_;
  Graph& graph_;
  int threads_;
  /// The formula's strings, sorted. They are the labels of one factor, so that ifelse can choose among them.
  Labels strings_;
  std::map<std::string_view, const Column*> columns_;
  std::map<const Column*, Value> loaded_;
};

/// The value of a call. Defined beside the list of functions.
Value compile_call(Compiler& compiler, const Node& call);

}  // namespace manyfit::host
