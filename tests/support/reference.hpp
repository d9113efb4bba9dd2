#pragma once

#include <gtest/gtest.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "manyfit/table.hpp"
#include "tests/support/columns.hpp"

// R's and NIST's answers, read from the folder MANYFIT_REFERENCE, by default ../shared/reference. Null reads as NaN.
namespace manyfit::test {

struct Series {
  Strings names;
  Numbers values;
};

struct Grid {
  Strings rows;
  Strings cols;
  /// One for each row.
  std::vector<Numbers> values;

  // These throw std::out_of_range for an unknown name.
  [[nodiscard]] const Numbers& row(std::string_view name) const;
  [[nodiscard]] Numbers column(std::string_view name) const;
  [[nodiscard]] double at(std::string_view row, std::string_view column) const;
};

/// Named values by kind. A boolean is a scalar, a lone string is a list of one, and a list of numbers has no names.
struct Entries {
  std::map<std::string, double> scalars;
  std::map<std::string, Series> vectors;
  std::map<std::string, Grid> tables;
  std::map<std::string, Strings> strings;

  [[nodiscard]] double scalar_or(const std::string& name, double fallback) const;
  /// Empty if absent.
  [[nodiscard]] Strings list(const std::string& name) const;
  [[nodiscard]] std::string text(const std::string& name) const;
};

struct Case {
  std::string name;
  std::string method;
  std::string data;
  std::string formula;
  double rtol = 0;
  Entries options;
  Entries expected;

  /// The case's data, cut to the option `rows`. Columns are float64 or text.
  [[nodiscard]] Table table() const;
};

/// Why the reference folder cannot be read; nothing if it can.
std::optional<std::string> reference_unavailable();
/// The cases in a file such as "cases/ols.json" or "nist/linear.json".
const std::vector<Case>& reference_cases(const std::string& file);
/// A CSV file such as "data/cars.csv".
const Table& reference_data(const std::string& file);

}  // namespace manyfit::test

#define MANYFIT_SKIP_WITHOUT_REFERENCE() \
  if (const auto why = ::manyfit::test::reference_unavailable()) GTEST_SKIP() << *why
