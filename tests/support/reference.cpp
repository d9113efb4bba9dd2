#include "tests/support/reference.hpp"

#include <algorithm>
#include <boost/tokenizer.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

namespace manyfit::test {
namespace {

using Json = nlohmann::json;

std::filesystem::path folder() {
  const char* chosen = std::getenv("MANYFIT_REFERENCE");
  return chosen != nullptr ? chosen : MANYFIT_REFERENCE;
}

std::ifstream open(const std::string& file) {
  std::ifstream stream(folder() / file);
  if (!stream) throw std::runtime_error("Cannot read " + (folder() / file).string());
  return stream;
}

std::size_t position(const Strings& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw std::out_of_range("The reference table has no " + std::string(name));
  return found - names.begin();
}

double number_in(const Json& value) {
  if (value.is_string()) return std::stod(value.get<std::string>());  // Inf and -Inf.
  if (value.is_boolean()) return value.get<bool>() ? 1 : 0;
  return value.is_null() ? kNull : value.get<double>();
}

Numbers numbers_in(const Json& list) {
  Numbers values;
  for (const Json& value : list) values.push_back(number_in(value));
  return values;
}

std::string text_in(const Json& value) { return value.is_null() ? "" : value.get<std::string>(); }

Strings strings_in(const Json& list) {
  Strings values;
  for (const Json& value : list) values.push_back(text_in(value));
  return values;
}

Series series_in(const Json& value) { return {strings_in(value.at("names")), numbers_in(value.at("values"))}; }

Grid grid_in(const Json& value) {
  Grid grid{strings_in(value.at("rows")), strings_in(value.at("cols")), {}};
  for (const Json& row : value.at("values")) grid.values.push_back(numbers_in(row));
  return grid;
}

Entries options_in(const Json& options) {
  Entries entries;
  for (const auto& option : options.items()) {
    const Json& value = option.value();
    if (value.contains("cols")) {
      entries.tables[option.key()] = grid_in(value);
    } else if (value.contains("names")) {
      entries.vectors[option.key()] = series_in(value);
    } else if (value.is_string() || (value.is_array() && !value.empty() && value.front().is_string())) {
      entries.strings[option.key()] = strings_in(value);
    } else if (value.is_array()) {
      entries.vectors[option.key()].values = numbers_in(value);
    } else if (!value.is_object()) {
      entries.scalars[option.key()] = number_in(value);
    }
  }
  return entries;
}

Entries answers_in(const Json& expected) {
  Entries entries;
  for (const auto& item : expected.at("scalars").items()) entries.scalars[item.key()] = number_in(item.value());
  for (const auto& item : expected.at("vectors").items()) entries.vectors[item.key()] = series_in(item.value());
  for (const auto& item : expected.at("tables").items()) entries.tables[item.key()] = grid_in(item.value());
  for (const auto& item : expected.at("strings").items()) entries.strings[item.key()] = strings_in(item.value());
  return entries;
}

std::vector<Case> read_cases(const std::string& file) {
  const Json topic = Json::parse(open(file));
  std::vector<Case> cases;
  for (const Json& entry : topic.at("cases")) {
    cases.push_back({.name = text_in(entry.at("name")),
                     .method = text_in(entry.at("method")),
                     .data = text_in(entry.at("data")),
                     .formula = text_in(entry.at("formula")),
                     .rtol = number_in(entry.at("rtol")),
                     .options = options_in(entry.at("options")),
                     .expected = answers_in(entry.at("expected"))});
  }
  return cases;
}

Column column_from(const Strings& fields) {
  Numbers values;
  for (const std::string& field : fields) {
    char* end = nullptr;
    const double value = std::strtod(field.c_str(), &end);
    if (field != "NA" && *end != '\0') return text_of(fields);
    values.push_back(field == "NA" ? kNull : value);
  }
  return column_of(std::move(values));
}

Table read_csv(const std::string& file) {
  using Fields = boost::tokenizer<boost::escaped_list_separator<char>>;
  std::ifstream stream = open(file);
  std::string line;
  std::getline(stream, line);
  const Fields header(line);
  const Strings names(header.begin(), header.end());
  std::vector<Strings> columns(names.size());
  while (std::getline(stream, line)) {
    std::size_t column = 0;
    for (const std::string& field : Fields(line)) columns.at(column++).push_back(field);
  }
  Table table;
  for (std::size_t column = 0; column < names.size(); ++column) table.add(names[column], column_from(columns[column]));
  return table;
}

}  // namespace

const Numbers& Grid::row(std::string_view name) const { return values[position(rows, name)]; }

Numbers Grid::column(std::string_view name) const {
  const std::size_t index = position(cols, name);
  Numbers picked;
  for (const Numbers& line : values) picked.push_back(line[index]);
  return picked;
}

double Grid::at(std::string_view row, std::string_view column) const {
  return values[position(rows, row)][position(cols, column)];
}

double Entries::scalar_or(const std::string& name, double fallback) const {
  return scalars.contains(name) ? scalars.at(name) : fallback;
}

Strings Entries::list(const std::string& name) const { return strings.contains(name) ? strings.at(name) : Strings{}; }

std::string Entries::text(const std::string& name) const { return list(name).empty() ? "" : list(name).front(); }

Table Case::table() const {
  if (!options.vectors.contains("rows")) return reference_data(data);
  Integers rows;
  for (const double number : options.vectors.at("rows").values) rows.push_back(static_cast<std::int64_t>(number) - 1);
  return rows_of(reference_data(data), rows);
}

std::optional<std::string> reference_unavailable() {
  if (std::filesystem::is_directory(folder() / "cases")) return std::nullopt;
  return "There is no reference corpus in " + folder().string() + ". Set MANYFIT_REFERENCE to its folder.";
}

const std::vector<Case>& reference_cases(const std::string& file) {
  static std::map<std::string, std::vector<Case>> cache;
  if (!cache.contains(file)) cache[file] = read_cases(file);
  return cache.at(file);
}

const Table& reference_data(const std::string& file) {
  static std::map<std::string, Table> cache;
  if (!cache.contains(file)) cache[file] = read_csv(file);
  return cache.at(file);
}

}  // namespace manyfit::test
