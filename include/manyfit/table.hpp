#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "manyfit/export.hpp"
#include "manyfit/types.hpp"

namespace manyfit {

/// A view of one column. A value is missing if it is NaN, a negative categorical code, or cleared in `validity`.
struct MANYFIT_API Column {
  Type type = Type::kFloat64;
  const void* data = nullptr;
  std::int64_t size = 0;
  /// Distance between neighbouring values, in values. Text ignores it.
  std::int64_t stride = 1;
  /// Text and columns with `validity` must be in host memory.
  Memory memory = Memory::kHost;
  /// Arrow's bitmap: row i is present if bit `validity_offset + i` is set. Null means that all are.
  const std::uint8_t* validity = nullptr;
  std::int64_t validity_offset = 0;
  /// kText: row i is bytes [text_offsets[i], text_offsets[i + 1]) of `data`.
  const std::int64_t* text_offsets = nullptr;
  /// kCategorical: the distinct levels. Their order is the order of groups, and the first one used is the baseline.
  std::shared_ptr<const std::vector<std::string>> labels = nullptr;
  /// kTimestamp: 1, 1000, 1000000 or 1000000000.
  std::int64_t ticks_per_second = 1;
  /// Keeps the arrays alive. Null for a borrowed column.
  std::shared_ptr<const void> owner = nullptr;

  /// Borrows `size` numbers or booleans.
  template <class T>
  [[nodiscard]] static Column of(const T* values, std::int64_t size, Memory memory = Memory::kHost) {
    return {.type = type_of<T>(), .data = values, .size = size, .memory = memory};
  }
  /// Copies `values` into a text column.
  [[nodiscard]] static Column text(std::span<const std::string> values);
  /// Borrows `codes`, which are positions in `labels`.
  [[nodiscard]] static Column categorical(std::span<const std::int32_t> codes, std::vector<std::string> labels);

  // These read one value of a column in host memory.
  [[nodiscard]] bool is_missing(std::int64_t row) const;
  /// NaN where missing. Throws InvalidArgument for text and categorical columns.
  [[nodiscard]] double number(std::int64_t row) const;
  /// The value as text: a label, `7` for both 7 and 7.0, `TRUE`, `2024-01-31`. Nothing where missing.
  [[nodiscard]] std::optional<std::string> string(std::int64_t row) const;
};

/// Named columns of one length. Input tables borrow the caller's columns; result tables own theirs.
class MANYFIT_API Table {
 public:
  /// Throws InvalidArgument if the name is taken, the length differs from the others' or the column is malformed.
  Table& add(std::string name, Column column);

  /// Borrows a contiguous range of numbers, such as a std::vector<double>, or copies a range of std::string.
  template <std::ranges::contiguous_range Range>
  Table& add(std::string name, const Range& values) {
    if constexpr (std::is_same_v<std::ranges::range_value_t<Range>, std::string>) {
      return add(std::move(name), Column::text(values));
    } else {
      return add(std::move(name), Column::of(std::ranges::data(values), std::ranges::ssize(values)));
    }
  }

  /// Takes over a temporary vector of numbers, which could not be borrowed.
  template <class T>
    requires std::is_arithmetic_v<T>
  Table& add(std::string name, std::vector<T>&& values) {
    auto owned = std::make_shared<const std::vector<T>>(std::move(values));
    Column column = Column::of(owned->data(), std::ranges::ssize(*owned));
    column.owner = std::move(owned);
    return add(std::move(name), std::move(column));
  }

  [[nodiscard]] std::int64_t rows() const { return columns_.empty() ? 0 : columns_.front().size; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  [[nodiscard]] bool contains(std::string_view name) const;
  /// Throws InvalidArgument, suggesting the nearest name, if there is no such column.
  [[nodiscard]] const Column& operator[](std::string_view name) const;

 private:
  std::vector<std::string> names_;
  std::vector<Column> columns_;
};

}  // namespace manyfit
