#include "tests/support/columns.hpp"

#include <memory>
#include <numeric>
#include <utility>

namespace manyfit::test {
namespace {

template <class T>
std::vector<T> pick(const std::vector<T>& values, const Integers& rows) {
  std::vector<T> picked;
  picked.reserve(rows.size());
  for (const std::int64_t row : rows) picked.push_back(values.at(row));
  return picked;
}

}  // namespace

Numbers numbers(const Column& column) {
  Numbers values(column.size);
  for (std::int64_t row = 0; row < column.size; ++row) values[row] = column.number(row);
  return values;
}

Strings strings(const Column& column) {
  Strings values(column.size);
  for (std::int64_t row = 0; row < column.size; ++row) values[row] = column.string(row).value_or("NA");
  return values;
}

Numbers slice(std::span<const double> values, std::int64_t part, std::int64_t length) {
  if ((part + 1) * length > std::ssize(values)) return {};
  return {values.begin() + part * length, values.begin() + (part + 1) * length};
}

Numbers sequence(std::int64_t count, double first) {
  Numbers values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Column column_of(Numbers values) {
  auto owned = std::make_shared<const Numbers>(std::move(values));
  Column column = Column::of(owned->data(), std::ssize(*owned));
  column.owner = std::move(owned);
  return column;
}

Column text_of(const Strings& values) {
  Integers missing;
  for (std::int64_t row = 0; row < std::ssize(values); ++row) {
    if (values[row] == "NA") missing.push_back(row);
  }
  return missing.empty() ? Column::text(values) : with_missing(Column::text(values), missing);
}

Column with_missing(Column column, const Integers& rows) {
  struct Owner {
    std::shared_ptr<const void> values;
    std::vector<std::uint8_t> bitmap;
  };
  // Not a whole byte, as in a slice of an Arrow array.
  constexpr std::int64_t kOffset = 3;
  auto owner =
      std::make_shared<Owner>(Owner{column.owner, std::vector<std::uint8_t>((column.size + kOffset + 7) / 8, 0xff)});
  for (const std::int64_t row : rows) owner->bitmap.at((row + kOffset) / 8) &= ~(1U << ((row + kOffset) % 8));
  column.validity = owner->bitmap.data();
  column.validity_offset = kOffset;
  column.owner = std::move(owner);
  return column;
}

Table rows_of(const Table& table, const Integers& rows) {
  Table picked;
  for (const std::string& name : table.names()) {
    const Column& column = table[name];
    const bool text = column.type == Type::kText || column.type == Type::kCategorical;
    picked.add(name, text ? text_of(pick(strings(column), rows)) : column_of(pick(numbers(column), rows)));
  }
  return picked;
}

}  // namespace manyfit::test
