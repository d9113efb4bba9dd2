#include <algorithm>
#include <array>

#include "host/data/wording.hpp"
#include "host/formula/expressions.hpp"

// The functions that a formula may call. A new one is a row of kFunctions.
namespace manyfit::host {
namespace {

using Kind = Value::Kind;

/// One for each parameter, in the function's order; null where an optional one is left out.
using Arguments = std::vector<const Node*>;

struct Function {
  std::string_view name;
  Value (*compile)(Compiler&, const Arguments&);
  /// As R names them. "..." takes any number of arguments without names.
  std::array<std::string_view, 3> parameters = {"x"};
  std::size_t required = 1;
};

template <Op kOp>
Value elementwise(Compiler& compiler, const Arguments& arguments) {
  return {compiler.graph().apply(kOp, compiler.number(*arguments[0]))};
}

template <Op kOp>
Value folded(Compiler& compiler, const Arguments& arguments) {
  Graph::Id result = compiler.number(*arguments[0]);
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    result = compiler.graph().apply(kOp, result, compiler.number(*arguments[i]));
  }
  return {result};
}

Value identity(Compiler& compiler, const Arguments& arguments) { return compiler.value(*arguments[0]); }

Value as_numeric(Compiler& compiler, const Arguments& arguments) { return {compiler.number(*arguments[0])}; }

Value as_logical(Compiler& compiler, const Arguments& arguments) {
  Graph& graph = compiler.graph();
  return {graph.is(graph.is(compiler.number(*arguments[0]), 0), 0), Kind::kLogical};
}

Value as_factor(Compiler& compiler, const Arguments& arguments) {
  return compiler.as_factor(compiler.value(*arguments[0]));
}

Value factor(Compiler& compiler, const Arguments& arguments) {
  for (const Node* option : {arguments[1], arguments[2]}) {
    if (option == nullptr) continue;
    compiler.fail(option->place,
                  "factor() with levels or labels is not supported. "
                  "To choose the levels and their order, pass a categorical column.");
  }
  return as_factor(compiler, arguments);
}

Value is_na(Compiler& compiler, const Arguments& arguments) {
  return {compiler.graph().apply(Op::kIsMissing, compiler.value(*arguments[0]).id), Kind::kLogical};
}

Value logarithm(Compiler& compiler, const Arguments& arguments) {
  Graph& graph = compiler.graph();
  const Graph::Id x = compiler.number(*arguments[0]);
  if (arguments[1] == nullptr) return {graph.apply(Op::kLog, x)};
  const Graph::Id base = compiler.number(*arguments[1]);
  if (graph.constant_value(base) == 2) return {graph.apply(Op::kLog2, x)};
  if (graph.constant_value(base) == 10) return {graph.apply(Op::kLog10, x)};
  const Graph::Id natural = graph.apply(Op::kLog, x);
  return {graph.apply(Op::kDivide, natural, graph.apply(Op::kLog, base))};
}

Value rounded(Compiler& compiler, const Arguments& arguments) {
  Graph& graph = compiler.graph();
  const Graph::Id x = compiler.number(*arguments[0]);
  double digits = 0;
  if (const Node* given = arguments[1]) {
    digits = graph.constant_value(compiler.number(*given)).value_or(kernels::kNaN);
    if (!(std::abs(digits) <= 300) || digits != std::floor(digits)) {
      compiler.fail(given->place, "round() takes a whole number of digits, from -300 to 300.");
    }
  }
  return {graph.apply(Op::kRound, x, graph.constant(std::pow(10.0, digits)))};
}

Value if_else(Compiler& compiler, const Arguments& arguments) {
  Graph& graph = compiler.graph();
  const Graph::Id test = compiler.number(*arguments[0]);
  Value yes = compiler.value(*arguments[1]);
  Value no = compiler.value(*arguments[2]);
  // NA takes the type of the other branch.
  const auto is_missing = [&](const Value& value) { return std::isnan(graph.constant_value(value.id).value_or(0)); };
  if (is_missing(yes)) yes = {yes.id, no.kind, no.labels};
  if (is_missing(no)) no = {no.id, yes.kind, yes.labels};
  if ((yes.kind == Kind::kFactor) != (no.kind == Kind::kFactor) || yes.labels != no.labels) {
    compiler.fail(arguments[2]->place, "ifelse() chooses between two numbers, or between two strings in quotes.");
  }
  return {graph.apply(Op::kIfElse, test, yes.id, no.id), yes.kind == no.kind ? yes.kind : Kind::kNumber, yes.labels};
}

constexpr auto kFunctions = std::to_array<Function>({
    {"I", identity},
    {"factor", factor, {"x", "levels", "labels"}},
    {"as.factor", as_factor},
    {"as.numeric", as_numeric},
    {"as.double", as_numeric},
    {"as.integer", elementwise<Op::kTrunc>},
    {"as.logical", as_logical},
    {"is.na", is_na},
    {"ifelse", if_else, {"test", "yes", "no"}, 3},
    {"pmin", folded<Op::kMin>, {"..."}},
    {"pmax", folded<Op::kMax>, {"..."}},
    {"log", logarithm, {"x", "base"}},
    {"round", rounded, {"x", "digits"}},
    {"atan2", folded<Op::kAtan2>, {"y", "x"}, 2},
    {"abs", elementwise<Op::kAbs>},
    {"sqrt", elementwise<Op::kSqrt>},
    {"exp", elementwise<Op::kExp>},
    {"expm1", elementwise<Op::kExpm1>},
    {"log2", elementwise<Op::kLog2>},
    {"log10", elementwise<Op::kLog10>},
    {"log1p", elementwise<Op::kLog1p>},
    {"floor", elementwise<Op::kFloor>},
    {"ceiling", elementwise<Op::kCeiling>},
    {"trunc", elementwise<Op::kTrunc>},
    {"sign", elementwise<Op::kSign>},
    {"sin", elementwise<Op::kSin>},
    {"cos", elementwise<Op::kCos>},
    {"tan", elementwise<Op::kTan>},
    {"asin", elementwise<Op::kAsin>},
    {"acos", elementwise<Op::kAcos>},
    {"atan", elementwise<Op::kAtan>},
    {"sinh", elementwise<Op::kSinh>},
    {"cosh", elementwise<Op::kCosh>},
    {"tanh", elementwise<Op::kTanh>},
    {"asinh", elementwise<Op::kAsinh>},
    {"acosh", elementwise<Op::kAcosh>},
    {"atanh", elementwise<Op::kAtanh>},
});

constexpr std::string_view kMakeColumn = "Compute it as a column of the data.";
constexpr std::string_view kMakeFactor = "Pass a categorical column, whose first level is the baseline.";

/// Functions that R users will try, with what to do instead.
constexpr auto kUnsupported = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"poly", "Write the powers out, as in x + I(x^2)."},
    {"offset", "In least squares, subtract it from the response, as in I(y - z) ~ x."},
    {"cbind", "Fit each response in turn, and join predictors with +."},
    {"min", "For the least in each row, use pmin()."},
    {"max", "For the greatest in each row, use pmax()."},
    {"c", "A list of values can only follow %in%."},
    {"C", "For dummies, use factor()."},
    {"relevel", kMakeFactor},
    {"ordered", kMakeFactor},
    {"interaction", kMakeFactor},
    {"cut", kMakeFactor},
    {"scale", kMakeColumn},
    {"mean", kMakeColumn},
    {"median", kMakeColumn},
    {"sd", kMakeColumn},
    {"var", kMakeColumn},
    {"sum", kMakeColumn},
    {"lag", kMakeColumn},
    {"diff", kMakeColumn},
    {"bs", kMakeColumn},
    {"ns", kMakeColumn},
});

const Function& find_function(const Compiler& compiler, const Node& call) {
  const auto* found = std::ranges::find(kFunctions, call.text, &Function::name);
  if (found != kFunctions.end()) return *found;
  const Place place{call.place.begin, call.place.begin + call.text.size()};
  for (const auto& [name, advice] : kUnsupported) {
    if (name == call.text) compiler.fail(place, call.text + "() is not supported. " + std::string(advice));
  }
  std::vector<std::string> names;
  for (const Function& function : kFunctions) names.emplace_back(function.name);
  // patsy and formulaic write np.log.
  const std::string nearest = suggestion(call.text.substr(call.text.starts_with("np.") ? 3 : 0), names);
  compiler.fail(place, "There is no function " + in_quotes(call.text) + "." +
                           (nearest.empty() ? ' ' + std::string(kMakeColumn) : nearest));
}

/// As R does: first by name, then by position.
Arguments match_arguments(const Compiler& compiler, const Function& function, const Node& call) {
  const std::span parameters(function.parameters.begin(), std::ranges::find(function.parameters, ""));
  const auto fail = [&](Place place, const std::string& fault) {
    std::string usage;
    for (const std::string_view parameter : parameters) (usage += usage.empty() ? "" : ", ") += parameter;
    compiler.fail(place, fault + " Write " + call.text + "(" + usage + ").");
  };
  const bool open_ended = parameters.front() == "...";
  Arguments arguments(open_ended ? std::max(call.children.size(), function.required) : parameters.size());
  for (const Node& given : call.children) {
    if (given.prefix.empty()) continue;
    const auto found = std::ranges::find(parameters, given.prefix);
    if (found == parameters.end()) fail(given.prefix_place, "There is no argument " + in_quotes(given.prefix) + ".");
    const Node*& slot = arguments[found - parameters.begin()];
    if (slot != nullptr) fail(given.prefix_place, "This argument is given twice.");
    slot = &given;
  }
  auto slot = arguments.begin();
  for (const Node& given : call.children) {
    if (!given.prefix.empty()) continue;
    slot = std::find(slot, arguments.end(), nullptr);
    if (slot == arguments.end()) fail(given.place, "This is one argument too many.");
    *slot = &given;
  }
  for (std::size_t i = 0; i < function.required; ++i) {
    if (arguments[i] == nullptr) fail(call.place, "An argument is missing.");
  }
  return arguments;
}

}  // namespace

Value compile_call(Compiler& compiler, const Node& call) {
  const Function& function = find_function(compiler, call);
  return function.compile(compiler, match_arguments(compiler, function, call));
}

}  // namespace manyfit::host
