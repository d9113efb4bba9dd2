#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "manyfit/table.hpp"

// Moves values between tables and plain vectors.
namespace manyfit::test {

using Numbers = std::vector<double>;
using Integers = std::vector<std::int64_t>;
using Strings = std::vector<std::string>;

inline constexpr double kNull = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// NaN where missing.
Numbers numbers(const Column& column);
/// "NA" where missing.
Strings strings(const Column& column);
/// Values [part * length, (part + 1) * length).
Numbers slice(std::span<const double> values, std::int64_t part, std::int64_t length);
/// `count` numbers from `first` in steps of 1.
Numbers sequence(std::int64_t count, double first = 1);

/// A column that owns its values.
Column column_of(Numbers values);
/// A text column in which "NA" is missing.
Column text_of(const Strings& values);
/// `column` with a validity bitmap that clears `rows`.
Column with_missing(Column column, const Integers& rows);
/// The listed rows, which may repeat, with every column as float64 or text.
Table rows_of(const Table& table, const Integers& rows);

}  // namespace manyfit::test
