#include <array>
#include <charconv>
#include <chrono>
#include <cstdio>

#include "host/data/input.hpp"
#include "host/data/wording.hpp"
#include "manyfit/errors.hpp"

namespace manyfit {
namespace {

using host::Index;

void check_readable(const Column& column, Index row) {
  if (column.memory != Memory::kHost) throw InvalidArgument("A column in device memory cannot be read row by row.");
  if (row < 0 || row >= column.size) {
    throw InvalidArgument("There is no row " + std::to_string(row) + " in a column of " + std::to_string(column.size) +
                          " rows, which count from 0.");
  }
}

/// Calls `body` with the stored value of a row.
template <class Body>
auto with_value(const Column& column, Index row, Body body) {
  return kernels::visit_values(column.type, column.data,
                               [&](const auto* values) { return body(values[row * column.stride]); });
}

double stored_number(const Column& column, Index row) {
  return with_value(column, row, [](auto value) { return static_cast<double>(value); });
}

/// The shortest text that reads back as `value`, with whole numbers written as the integer types write them.
template <class T>
std::string number_text(T value) {
  std::array<char, 32> text{};
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isinf(value)) return value > 0 ? "Inf" : "-Inf";
    if (value == std::trunc(value) && std::abs(value) < 0x1p63) return std::to_string(static_cast<Index>(value));
    // A float32 that reads 0.1 must not become 0.10000000149011612.
    return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
  } else {
    return std::to_string(value);
  }
}

/// Floor division, and a remainder that is not negative.
std::pair<Index, Index> split(Index count, Index unit) {
  const Index rest = count % unit;
  return rest < 0 ? std::pair(count / unit - 1, rest + unit) : std::pair(count / unit, rest);
}

std::string date_text(Index days) {
  // The calendar repeats every 400 years, which takes std::chrono beyond its 32,767.
  const auto [cycles, day] = split(days, 146'097);
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day))};
  std::array<char, 48> text{};
  std::snprintf(text.data(), text.size(), "%04lld-%02u-%02u", static_cast<int>(date.year()) + 400LL * cycles,
                static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  return text.data();
}

/// The same text for one instant in any unit, and for midnight that of its date.
std::string timestamp_text(Index ticks, Index ticks_per_second) {
  const auto [seconds, fraction] = split(ticks, ticks_per_second);
  const auto [days, second] = split(seconds, 86'400);
  std::string text = date_text(days);
  if (second == 0 && fraction == 0) return text;
  const auto two_digits = [](Index number) { return std::to_string(100 + number).substr(1); };
  text += ' ' + two_digits(second / 3600) + ':' + two_digits(second / 60 % 60) + ':' + two_digits(second % 60);
  if (fraction == 0) return text;
  text += '.' + std::to_string(ticks_per_second + fraction).substr(1);
  return text.erase(text.find_last_not_of('0') + 1);
}

}  // namespace

Column Column::text(std::span<const std::string> values) {
  auto owned = std::make_shared<std::pair<std::string, std::vector<std::int64_t>>>();
  auto& [bytes, offsets] = *owned;
  offsets.reserve(values.size() + 1);
  offsets.push_back(0);
  for (const std::string& value : values) offsets.push_back(std::ssize(bytes += value));
  return {.type = Type::kText,
          .data = bytes.data(),
          .size = std::ssize(values),
          .text_offsets = offsets.data(),
          .owner = std::move(owned)};
}

Column Column::categorical(std::span<const std::int32_t> codes, std::vector<std::string> labels) {
  return {.type = Type::kCategorical,
          .data = codes.data(),
          .size = std::ssize(codes),
          .labels = std::make_shared<const std::vector<std::string>>(std::move(labels))};
}

bool Column::is_missing(std::int64_t row) const {
  check_readable(*this, row);
  if (!host::is_valid(*this, row)) return true;
  if (type == Type::kText) return false;
  const double value = stored_number(*this, row);
  return type == Type::kCategorical ? value < 0 : std::isnan(value);
}

double Column::number(std::int64_t row) const {
  if (type == Type::kText || type == Type::kCategorical) {
    throw InvalidArgument("A " + host::type_name(type) + " column holds no numbers. Read it with Column::string.");
  }
  if (is_missing(row)) return kernels::kNaN;
  const double value = stored_number(*this, row);
  if (type == Type::kBool) return value != 0 ? 1 : 0;
  return type == Type::kTimestamp ? value / static_cast<double>(ticks_per_second) : value;
}

std::optional<std::string> Column::string(std::int64_t row) const {
  if (is_missing(row)) return std::nullopt;
  switch (type) {
    case Type::kText:
      return std::string(host::text_at(*this, row));
    case Type::kCategorical:
      return labels->at(static_cast<const std::int32_t*>(data)[row * stride]);
    case Type::kBool:
      return number(row) != 0 ? "TRUE" : "FALSE";
    case Type::kDate:
      return date_text(static_cast<const std::int32_t*>(data)[row * stride]);
    case Type::kTimestamp:
      return timestamp_text(static_cast<const std::int64_t*>(data)[row * stride], ticks_per_second);
    default:
      return with_value(*this, row, [](auto value) { return number_text(value); });
  }
}

}  // namespace manyfit
