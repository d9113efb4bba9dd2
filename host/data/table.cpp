#include "manyfit/table.hpp"

#include <algorithm>

#include "host/data/input.hpp"
#include "host/data/wording.hpp"
#include "manyfit/errors.hpp"

namespace manyfit {
namespace {

using host::Index;

// Each of these says what is wrong with a column, or nothing.

std::string text_fault(const Column& column) {
  if (column.size == 0) return {};
  const std::int64_t* offsets = column.text_offsets;
  if (offsets == nullptr) return "is text but has no text_offsets";
  if (offsets[0] < 0 || !std::is_sorted(offsets, offsets + column.size + 1)) {
    return "has text_offsets that are negative or decrease";
  }
  return column.data == nullptr && offsets[column.size] > 0 ? "has a null data pointer" : "";
}

std::string categorical_fault(const Column& column) {
  if (!column.labels) return "is categorical but has no labels";
  std::vector<std::string_view> labels(column.labels->begin(), column.labels->end());
  std::ranges::sort(labels);
  if (const auto twice = std::ranges::adjacent_find(labels); twice != labels.end()) {
    return "has the label " + host::in_quotes(*twice) + " twice";
  }
  // Reading codes on a device would start CUDA.
  if (column.memory != Memory::kHost) return {};
  const auto* codes = static_cast<const std::int32_t*>(column.data);
  for (Index row = 0; row < column.size; ++row) {
    const std::int32_t code = codes[row * column.stride];
    if (code >= std::ssize(labels) && host::is_valid(column, row)) {
      return "has code " + std::to_string(code) + " in row " + std::to_string(row) + " (from 0), but only " +
             std::to_string(labels.size()) + " labels";
    }
  }
  return {};
}

std::string fault(const Column& column) {
  if (column.type > Type::kCategorical) return "is of unknown type";
  if (column.size < 0) return "has a negative size";
  if (column.validity_offset < 0) return "has a negative validity_offset";
  if (column.memory != Memory::kHost && (column.type == Type::kText || column.validity != nullptr)) {
    return "is in device memory, where text and validity bitmaps cannot be. Use codes for text and NaN for gaps";
  }
  if (column.type == Type::kText) return text_fault(column);
  if (column.size > 0 && column.data == nullptr) return "has a null data pointer";
  if (reinterpret_cast<std::uintptr_t>(column.data) % kernels::value_bytes(column.type) != 0) {
    return "is not aligned for " + host::type_name(column.type) + " values. Pass a copy";
  }
  const Index ticks = column.ticks_per_second;
  if (column.type == Type::kTimestamp && ticks != 1 && ticks != 1'000 && ticks != 1'000'000 && ticks != 1'000'000'000) {
    return "has " + std::to_string(ticks) + " ticks a second, not 1, 1000, 1000000 or 1000000000";
  }
  return column.type == Type::kCategorical ? categorical_fault(column) : "";
}

}  // namespace

Table& Table::add(std::string name, Column column) {
  const auto refuse = [&](const std::string& why) {
    throw InvalidArgument("Column " + host::in_quotes(name) + " " + why + ".");
  };
  if (contains(name)) refuse("is in the table already. Give each column its own name");
  if (const std::string why = fault(column); !why.empty()) refuse(why);
  if (!columns_.empty() && column.size != rows()) {
    refuse("has " + std::to_string(column.size) + " rows, but " + host::in_quotes(names_.front()) + " has " +
           std::to_string(rows()));
  }
  columns_.push_back(std::move(column));
  names_.push_back(std::move(name));
  return *this;
}

bool Table::contains(std::string_view name) const { return std::ranges::find(names_, name) != names_.end(); }

const Column& Table::operator[](std::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  if (found == names_.end()) throw InvalidArgument(host::no_such_column(name, names_));
  return columns_[found - names_.begin()];
}

}  // namespace manyfit
