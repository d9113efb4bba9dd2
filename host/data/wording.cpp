#include "host/data/wording.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace manyfit::host {
namespace {

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Insertions, deletions, changes and swaps of neighbours, ignoring ASCII case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (lower(a[i - 1]) == lower(b[j - 1]) ? 0 : 1)});
      if (i > 1 && j > 1 && lower(a[i - 1]) == lower(b[j - 2]) && lower(a[i - 2]) == lower(b[j - 1])) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string in_quotes(std::string_view name) { return '"' + std::string(name) + '"'; }

std::string type_name(Type type) {
  static constexpr std::array kNames{"float64", "float32", "int8",      "int16",  "int32",
                                     "int64",   "uint8",   "uint16",    "uint32", "uint64",
                                     "boolean", "date",    "timestamp", "text",   "categorical"};
  const auto position = static_cast<std::size_t>(type);
  return position < kNames.size() ? kNames[position] : "of unknown type";
}

std::string suggestion(std::string_view wanted, std::span<const std::string> names) {
  const std::string* nearest = nullptr;
  std::size_t least = (wanted.size() + 1) / 3 + 1;
  for (const std::string& name : names) {
    if (std::max(name.size(), wanted.size()) - std::min(name.size(), wanted.size()) >= least) continue;
    const std::size_t distance = edit_distance(wanted, name);
    if (distance < least) {
      least = distance;
      nearest = &name;
    }
  }
  return nearest != nullptr ? " Did you mean " + in_quotes(*nearest) + "?" : "";
}

std::string no_such_column(std::string_view wanted, std::span<const std::string> names) {
  constexpr std::size_t kListed = 12;
  std::string message = "There is no column " + in_quotes(wanted) + ".";
  if (const std::string nearest = suggestion(wanted, names); !nearest.empty()) return message + nearest;
  if (names.empty()) return message + " The table has no columns.";
  for (std::size_t i = 0; i < std::min(names.size(), kListed); ++i) {
    message += (i == 0 ? " The columns are " : ", ") + in_quotes(names[i]);
  }
  return message + (names.size() > kListed ? " and " + std::to_string(names.size() - kListed) + " more." : ".");
}

}  // namespace manyfit::host
