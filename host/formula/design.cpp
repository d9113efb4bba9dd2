#include "host/formula/design.hpp"

#include <algorithm>
#include <set>

#include "host/data/weights.hpp"
#include "host/data/wording.hpp"
#include "host/formula/contrasts.hpp"
#include "host/formula/levels.hpp"
#include "manyfit/errors.hpp"

namespace manyfit::host {
namespace {

using Kind = Value::Kind;

struct Variable {
  Value value;
  Place place;
  /// For a factor or logical variable that the model uses.
  Levels levels = {};
};

/// A column of the design, or one of those that a variable brings to a term.
struct Part {
  Graph::Id id = Graph::kNone;
  Coefficient coefficient;
};

/// Text to terms to columns. Variable 0 is the response, as in R.
class DesignBuilder {
 public:
  DesignBuilder(std::string_view text, const Table& data, const DesignRequest& request)
      : source_{text, "formula"},
        formula_(parse_formula(source_)),
        data_(data),
        request_(request),
        compiler_(source_, formula_, data, graph_, request.threads) {}

  Design build() && {
    design_.rows = data_.rows();
    read_terms();
    const Graph::Id weights = read_weights(request_.weights, "weights", Weighting::kPrecision);
    const Graph::Id frequency = read_weights(request_.frequency, "frequency", Weighting::kFrequency);
    read_levels();

    std::vector<bool> has_levels;
    for (const Variable& variable : variables_) has_levels.push_back(variable.value.kind != Kind::kNumber);
    codings_ = choose_codings(model_, has_levels);
    if (model_.intercept) {
      design_.intercept = kernels::Intercept::kImplicit;
      design_.coefficients.push_back({"(Intercept)"});
    }
    for (std::size_t term = 0; term < model_.terms.size(); ++term) add_term(model_.terms[term], codings_[term]);
    add_output(response());
    if (weights != Graph::kNone) design_.weights = add_output(weights);
    if (frequency != Graph::kNone) design_.frequency = add_output(frequency);
    add_baselines();
    design_.program = graph_.compile(outputs_, required());
    return std::move(design_);
  }

 private:
  int variable(const Node& node) {
    const auto [entry, added] = numbers_.try_emplace(deparse(node), static_cast<int>(variables_.size()));
    if (added) {
      const Value value = compiler_.value(node);
      if (!graph_.reads_data(value.id)) source_.fail(node.place, "This is a constant: it uses no column of the data.");
      variables_.push_back({value, node.place});
      design_.variables.push_back(entry->first);
    }
    return entry->second;
  }

  std::vector<Product> other_columns(const Node& dot) {
    std::set<std::string_view> taken(request_.by.begin(), request_.by.end());
    for (const std::string* option : {&request_.weights, &request_.frequency}) {
      if (!option->empty()) taken.insert(*option);
    }
    walk(formula_.left, [&](const Node& node) {
      if (node.kind == Node::Kind::kName) taken.insert(node.text);
    });
    std::vector<Product> terms;
    for (const std::string& name : data_.names()) {
      if (!taken.contains(name)) terms.push_back({variable({Node::Kind::kName, dot.place, name})});
    }
    return terms;
  }

  void read_terms() {
    variable(formula_.left);
    if (variables_[0].value.kind == Kind::kFactor && !request_.binary_response) {
      source_.fail(formula_.left.place,
                   "The response is text or a factor, but least squares needs numbers. "
                   "For a response of two levels, use the logistic estimator.");
    }
    model_ = expand_terms(source_, formula_.right,
                          {[this](const Node& node) { return variable(node); },
                           [this](const Node& node) { return other_columns(node); }});
    if (std::ranges::count(model_.terms, Product{0}) != 0) {
      source_.fail(formula_.left.place, "The response is also one of the terms. Remove it from the right side.");
    }
    if (model_.terms.empty() && !model_.intercept) {
      source_.fail(formula_.right.place, "This leaves nothing to estimate. For a mean alone, write ~ 1.");
    }
  }

  Graph::Id read_weights(const std::string& name, const std::string& option, Weighting kind) {
    if (name.empty()) return Graph::kNone;
    if (!data_.contains(name)) throw InvalidArgument(option + ": " + no_such_column(name, data_.names()));
    const Column& column = data_[name];
    const std::string subject = option + ": Column " + in_quotes(name);
    if (column.type > Type::kBool) throw InvalidArgument(subject + " is " + type_name(column.type) + ", not numbers.");
    check_weights(input_of(column), column.size, kind, subject);
    return weights_.emplace_back(compiler_.column(column).id);
  }

  /// As in R, a variable that was removed with a minus still drops its incomplete rows.
  [[nodiscard]] std::vector<Graph::Id> required() const {
    std::vector<Graph::Id> ids = weights_;
    for (const Variable& variable : variables_) {
      ids.push_back(variable.levels.presence != Graph::kNone ? variable.levels.presence : variable.value.id);
    }
    return ids;
  }

  void read_levels() {
    std::set<int> used{0};
    for (const Product& term : model_.terms) used.insert(term.begin(), term.end());
    std::vector<int> numbers;
    std::vector<Value> factors;
    for (const int number : used) {
      Variable& variable = variables_[number];
      if (variable.value.kind == Kind::kLogical) variable.levels = {{"FALSE", "TRUE"}, variable.value.id};
      if (variable.value.kind != Kind::kFactor) continue;
      numbers.push_back(number);
      factors.push_back(variable.value);
    }
    std::vector<Levels> found = find_levels(graph_, factors, required(), weights_, design_.rows);
    for (std::size_t i = 0; i < found.size(); ++i) {
      variables_[numbers[i]].levels = std::move(found[i]);
      check_levels(numbers[i]);
    }
  }

  void check_levels(int number) const {
    const std::vector<std::string>& names = variables_[number].levels.names;
    if (number == 0 ? names.size() == 2 : names.size() >= 2) return;
    const std::string count =
        names.size() == 1 ? "only the level " + in_quotes(names.front()) : std::to_string(names.size()) + " levels";
    source_.fail(variables_[number].place,
                 in_quotes(design_.variables[number]) + " has " + count + " in the complete rows. " +
                     (number == 0 ? R"(A binary response needs two. To choose what counts as 1, write y == "level".)"
                                  : "A factor needs two or more: remove it from the formula."));
  }

  /// The columns that a variable brings to a term.
  std::vector<Part> parts_of(int number, Coding coding) {
    const auto& [value, place, levels] = variables_[number];
    const std::string& name = design_.variables[number];
    if (value.kind == Kind::kNumber)
      return {{value.id, {name, graph_.reads_float32(value.id), graph_.is_load(value.id)}}};
    std::vector<Part> dummies;
    for (std::size_t level = coding.by_contrasts() ? 1 : 0; level < levels.names.size(); ++level) {
      dummies.push_back({graph_.is(levels.code, static_cast<double>(level)), {name + levels.names[level]}});
      check_width(dummies.size(), number);
    }
    return dummies;
  }

  /// Refuses `more` columns, which variable `number` would bring about, if they do not fit.
  void check_width(std::size_t more, int number) const {
    if (design_.coefficients.size() + more <= kMostColumns) return;
    const std::size_t levels = variables_[number].levels.names.size();
    std::string message = "The model would have more than " + std::to_string(kMostColumns) + " columns.";
    if (levels > 2) {
      message += ' ' + in_quotes(design_.variables[number]) + " has " + std::to_string(levels) +
                 " levels. Leave it out, or name it in by for a fit at each level.";
    }
    source_.fail(variables_[number].place, message);
  }

  void add_term(const Product& term, const std::vector<Coding>& codings) {
    std::vector<Part> columns = parts_of(term[0], codings[0]);
    check_width(columns.size(), term[0]);
    for (std::size_t i = 1; i < term.size(); ++i) {
      const std::vector<Part> parts = parts_of(term[i], codings[i]);
      check_width(columns.size() * parts.size(), term[i]);
      // The first variable varies fastest.
      std::vector<Part> products;
      for (const auto& [b, second] : parts) {
        for (const auto& [a, first] : columns) {
          products.push_back({graph_.apply(Op::kMultiply, a, b),
                              {first.name + ':' + second.name, first.single_precision || second.single_precision}});
        }
      }
      columns = std::move(products);
    }
    design_.terms.push_back(
        {term_name(term, design_.variables), std::ssize(design_.coefficients), std::ssize(columns), term});
    for (const Coding& coding : codings) {
      if (coding.margin >= 0) design_.terms.back().margins.push_back(coding.margin);
    }
    for (Part& column : columns) {
      add_output(column.id);
      design_.coefficients.push_back(std::move(column.coefficient));
    }
  }

  Graph::Id response() {
    const Variable& variable = variables_[0];
    return variable.value.kind == Kind::kFactor ? graph_.is(variable.levels.code, 1) : variable.value.id;
  }

  /// Adds term `t` and whatever its contrasts are measured against, down to the intercept.
  void add_with_margins(int t, std::set<int>& terms) const {
    if (!terms.insert(t).second || t == Coding::kIntercept) return;
    for (const Coding& coding : codings_[t]) {
      if (coding.by_contrasts()) add_with_margins(coding.margin, terms);
    }
  }

  void add_baselines() {
    std::map<int, std::set<int>> measured_terms;
    for (int t = 0; t < std::ssize(model_.terms); ++t) {
      for (std::size_t i = 0; i < codings_[t].size(); ++i) {
        if (!codings_[t][i].by_contrasts()) continue;
        std::set<int> terms;
        add_with_margins(codings_[t][i].margin, terms);
        terms.insert(t);
        measured_terms[model_.terms[t][i]].merge(terms);
      }
    }
    for (const auto& [number, terms] : measured_terms) {
      Baseline baseline{add_output(graph_.is(variables_[number].levels.code, 0)), {}};
      for (const int t : terms) {
        const Term term = t == Coding::kIntercept ? Term{"", 0, 1, {}} : design_.terms[t];
        for (Index j = 0; j < term.count; ++j) baseline.coefficients.push_back(term.first + j);
      }
      design_.baselines.push_back(std::move(baseline));
    }
  }

  int add_output(Graph::Id id) {
    outputs_.push_back(id);
    return static_cast<int>(outputs_.size()) - 1;
  }

  FormulaText source_;
  Formula formula_;
  const Table& data_;
  const DesignRequest& request_;
  Graph graph_;
  Compiler compiler_;

  std::map<std::string, int> numbers_;
  std::vector<Variable> variables_;
  Expansion model_;
  std::vector<std::vector<Coding>> codings_;
  std::vector<Graph::Id> weights_;
  std::vector<Graph::Id> outputs_;
  Design design_;
};

}  // namespace

Design design_of(std::string_view formula, const Table& data, const DesignRequest& request) {
  return DesignBuilder(formula, data, request).build();
}

}  // namespace manyfit::host
