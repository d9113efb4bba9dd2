#include "host/formula/levels.hpp"

#include <bit>

#include "host/runtime/host_access.hpp"
#include "host/runtime/values.hpp"
#include "kernels/cpu/dictionary.hpp"
#include "manyfit/errors.hpp"

namespace manyfit::host {
namespace {

using kernels::Flag;

/// Numbers one factor's values as they come, and then renumbers them as levels.
class Census {
 public:
  Census(Labels labels, Index rows)
      : labels_(std::move(labels)),
        codes_(Values<std::int32_t>::uninitialised(rows)),
        used_(labels_ ? labels_->size() : 0) {}

  void count(Index first, Index rows, const double* values, const Flag* in_use) {
    for (Index i = 0; i < rows; ++i) {
      const std::int32_t code = codes_[first + i] = std::isnan(values[i]) ? -1 : code_of(values[i]);
      if (code >= 0 && in_use[i] != 0) used_[code] = 1;
    }
  }

  Levels finish(Graph& graph) {
    std::vector<std::int32_t> order;
    for (std::int32_t code = 0; code < std::ssize(used_); ++code) {
      if (used_[code] != 0) order.push_back(code);
    }
    if (!labels_) std::ranges::sort(order, {}, [&](std::int32_t code) { return number_of(code); });

    Levels levels;
    const auto unused = static_cast<std::int32_t>(order.size());
    std::vector<std::int32_t> position(used_.size(), unused);
    for (const std::int32_t code : order) {
      // As in R, numbers that print alike, such as 0.1 + 0.2 and 0.3, are one level.
      std::string name = labels_ ? (*labels_)[code] : deparse(number_of(code));
      if (levels.names.empty() || levels.names.back() != name) levels.names.push_back(std::move(name));
      position[code] = static_cast<std::int32_t>(levels.names.size()) - 1;
    }
    bool any_unused = false;
    for (std::int32_t& code : std::span(codes_.data(), codes_.size)) {
      code = code < 0 ? -1 : position[code];
      any_unused |= code == unused;
    }
    levels.code = levels.presence = graph.load({{codes_.data(), Type::kCategorical}, Memory::kHost, codes_.owner});
    if (any_unused) {
      const Graph::Id stray = graph.is(levels.presence, unused);
      levels.code = graph.apply(Op::kIfElse, stray, graph.constant(kernels::kNaN), levels.presence);
    }
    return levels;
  }

 private:
  std::int32_t code_of(double value) {
    if (!labels_) {
      const std::int32_t code = numbers_.number({std::bit_cast<std::uint64_t>(value + 0.0)});
      if (code == std::ssize(used_)) used_.push_back(0);
      return code;
    }
    const auto code = static_cast<std::int32_t>(value);
    if (code >= std::ssize(used_)) {
      throw InvalidArgument("A categorical column has code " + std::to_string(code) + ", but only " +
                            std::to_string(used_.size()) + " labels.");
    }
    return code;
  }

  [[nodiscard]] double number_of(std::int32_t code) const { return std::bit_cast<double>(numbers_.keys()[code].word); }

  Labels labels_;
  Values<std::int32_t> codes_;
  std::vector<Flag> used_;
  kernels::Dictionary<kernels::WordKey> numbers_;
};

}  // namespace

std::vector<Levels> find_levels(Graph& graph, std::span<const Value> factors, std::span<const Graph::Id> required,
                                std::span<const Graph::Id> weights, Index rows) {
  if (factors.empty()) return {};
  std::vector<Graph::Id> outputs;
  std::vector<Census> censuses;
  for (const Value& factor : factors) {
    outputs.push_back(factor.id);
    censuses.emplace_back(factor.labels, rows);
  }
  // A weight of zero becomes a missing value.
  std::vector<Graph::Id> needed(required.begin(), required.end());
  for (const Graph::Id weight : weights) {
    needed.push_back(graph.apply(Op::kIfElse, weight, weight, graph.constant(kernels::kNaN)));
  }
  evaluate_on_host(graph.compile(outputs, needed), rows,
                   [&](Index first, Index count, std::span<const double* const> values, const Flag* complete) {
                     for (std::size_t i = 0; i < censuses.size(); ++i) {
                       censuses[i].count(first, count, values[i], complete);
                     }
                   });
  std::vector<Levels> levels;
  levels.reserve(censuses.size());
  for (Census& census : censuses) levels.push_back(census.finish(graph));
  return levels;
}

}  // namespace manyfit::host
