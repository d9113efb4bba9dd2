#include "host/data/keys.hpp"

#include <algorithm>

#include "host/data/wording.hpp"
#include "host/runtime/host_access.hpp"
#include "host/runtime/values.hpp"
#include "manyfit/errors.hpp"

namespace manyfit::host {
namespace {

/// Appends a column that has cleared rows, as sort keys: NaN in a double would merge neighbouring 19-digit ids.
void append_with_gaps(const Column& column, std::vector<Input>& keys) {
  constexpr std::uint64_t kLast = ~std::uint64_t{0};
  const auto words = Values<std::uint64_t>::uninitialised(column.size);
  bool ties_with_missing = false;
  kernels::visit_values(column.type, column.data, [&](const auto* values) {
    for (Index row = 0; row < column.size; ++row) {
      const bool valid = is_valid(column, row);
      words[row] = valid ? kernels::sort_key(values[row * column.stride], column.type) : kLast;
      ties_with_missing |= valid && words[row] == kLast && !column.is_missing(row);
    }
  });
  keys.push_back({{words.data(), Type::kUInt64}, Memory::kHost, words.owner});
  if (!ties_with_missing) return;
  // The largest 64-bit integer has the last sort key too, so a second key tells it from a gap.
  const auto gaps = Values<bool>::uninitialised(column.size);
  for (Index row = 0; row < column.size; ++row) gaps[row] = !is_valid(column, row);
  keys.push_back({{gaps.data(), Type::kBool}, Memory::kHost, gaps.owner});
}

struct Storage {
  std::shared_ptr<void> values;
  std::string bytes;
  std::vector<std::int64_t> text_offsets;
  std::vector<std::uint8_t> validity;
};

void take_text(const Column& column, std::span<const Index> rows, Storage& storage) {
  storage.text_offsets.reserve(rows.size() + 1);
  storage.text_offsets.push_back(0);
  for (const Index row : rows) storage.text_offsets.push_back(std::ssize(storage.bytes += text_at(column, row)));
}

void take_values(const Column& column, std::span<const Index> rows, Storage& storage) {
  const Input input = on_host(view_of(column), column.size);
  storage.values = allocate_host(std::ssize(rows) * kernels::value_bytes(column.type));
  kernels::visit_values(column.type, input.source.data, [&]<class T>(const T* values) {
    auto* taken = static_cast<T*>(storage.values.get());
    for (const Index row : rows) *taken++ = values[input.source.position(row)];
  });
}

}  // namespace

std::vector<Input> sortable_keys(const Table& data, std::span<const std::string> by, int threads) {
  for (const std::string& name : by) {
    if (!data.contains(name)) throw InvalidArgument("by: " + no_such_column(name, data.names()));
    if (std::ranges::count(by, name) > 1) throw InvalidArgument("by: " + in_quotes(name) + " is named twice.");
  }
  std::vector<Input> keys;
  for (const std::string& name : by) {
    const Column& column = data[name];
    if (column.type == Type::kText) {
      keys.push_back(code_text(column, threads).codes);
    } else if (has_cleared_rows(column)) {
      append_with_gaps(column, keys);
    } else {
      keys.push_back(view_of(column));
    }
  }
  return keys;
}

Column take(const Column& column, std::span<const Index> rows) {
  const auto storage = std::make_shared<Storage>();
  Column taken{.type = column.type,
               .size = std::ssize(rows),
               .labels = column.labels,
               .ticks_per_second = column.ticks_per_second,
               .owner = storage};
  if (column.type == Type::kText) {
    take_text(column, rows, *storage);
    taken.data = storage->bytes.data();
    taken.text_offsets = storage->text_offsets.data();
  } else {
    take_values(column, rows, *storage);
    taken.data = storage->values.get();
  }
  if (column.validity != nullptr && !std::ranges::all_of(rows, [&](Index row) { return is_valid(column, row); })) {
    storage->validity.resize((rows.size() + 7) / 8);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (is_valid(column, rows[i])) storage->validity[i / 8] |= 1U << (i % 8);
    }
    taken.validity = storage->validity.data();
  }
  return taken;
}

std::string canonical_key(const Table& keys, Index group) {
  std::string text;
  for (const Column& key : keys.columns()) {
    text += key.string(group).value_or(std::string(1, '\0'));
    text += '\x1F';
  }
  return text;
}

}  // namespace manyfit::host
