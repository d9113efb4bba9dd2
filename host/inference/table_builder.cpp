#include "host/inference/table_builder.hpp"

#include <span>
#include <string_view>

#include "host/data/keys.hpp"

namespace manyfit::host {
namespace {

Column categorical(const Values<std::int32_t>& codes, std::vector<std::string> labels) {
  Column column = TableBuilder::column_of(codes);
  column.type = Type::kCategorical;
  column.labels = std::make_shared<const std::vector<std::string>>(std::move(labels));
  return column;
}

/// The same values with levels in byte order, so that repeating a row copies no text.
Column text_as_categorical(const Column& text) {
  const auto value = [&](Index row) {
    return std::string_view(static_cast<const char*>(text.data) + text.text_offsets[row],
                            text.text_offsets[row + 1] - text.text_offsets[row]);
  };
  const auto codes = Values<std::int32_t>::uninitialised(text.size);
  std::vector<Index> present;
  for (Index row = 0; row < text.size; ++row) {
    codes[row] = -1;
    if (!text.is_missing(row)) present.push_back(row);
  }
  if (!std::ranges::is_sorted(present, {}, value)) std::ranges::sort(present, {}, value);
  std::vector<std::string> labels;
  for (const Index row : present) {
    if (labels.empty() || labels.back() != value(row)) labels.emplace_back(value(row));
    codes[row] = static_cast<std::int32_t>(labels.size() - 1);
  }
  return categorical(codes, std::move(labels));
}

}  // namespace

TableBuilder::TableBuilder(const Outcome& outcome, Index rows_each)
    : outcome_(outcome), rows_each_(rows_each), pool_(outcome.threads) {}

TableBuilder::TableBuilder(const Outcome& outcome, std::vector<Index> offsets)
    : outcome_(outcome), offsets_(std::move(offsets)), pool_(outcome.threads) {}

std::int32_t* TableBuilder::categories(std::string name, std::vector<std::string> labels) {
  const auto codes = Values<std::int32_t>::uninitialised(rows());
  columns_.emplace_back(std::move(name), categorical(codes, std::move(labels)));
  return codes.data();
}

std::string TableBuilder::key_name(std::string name, const Table& earlier) const {
  const auto is_result = [&] {
    return std::ranges::any_of(columns_, [&](const auto& column) { return column.first == name; });
  };
  if (!is_result()) return name;
  while (is_result() || outcome_.keys.contains(name) || earlier.contains(name)) name += "_key";
  return name;
}

Table TableBuilder::finish() {
  Table table;
  const Table& keys = outcome_.keys;
  if (outcome_.numbered || !keys.columns().empty()) {
    const auto problems = Values<Index>::uninitialised(rows());
    for_each_problem([&](Index problem, int /*thread*/) {
      std::fill(problems.data() + first_row(problem), problems.data() + first_row(problem + 1), problem);
    });
    if (outcome_.numbered) table.add("problem", column_of(problems));
    for (std::size_t i = 0; i < keys.columns().size(); ++i) {
      const Column& key = keys.columns()[i];
      table.add(key_name(keys.names()[i], table),
                take(key.type == Type::kText ? text_as_categorical(key) : key, std::span(problems.data(), rows())));
    }
  }
  for (auto& [name, column] : columns_) table.add(std::move(name), std::move(column));
  return table;
}

}  // namespace manyfit::host
