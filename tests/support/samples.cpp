#include "tests/support/samples.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace manyfit::test {

std::uint64_t Random::next() {
  std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

double Random::uniform() { return (static_cast<double>(next() >> 12) + 0.5) * 0x1p-52; }

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

std::int64_t Random::below(std::int64_t bound) { return static_cast<std::int64_t>(next() >> 1) % bound; }

Integers Random::integers(std::int64_t count, std::int64_t low, std::int64_t high) {
  Integers values(count);
  for (std::int64_t& value : values) value = low + below(high - low + 1);
  return values;
}

Integers Random::permutation(std::int64_t count) {
  Integers order(count);
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t last = count - 1; last > 0; --last) std::swap(order[last], order[below(last + 1)]);
  return order;
}

Batch Sample::batch() const {
  Batch view = Batch::ragged(x.data(), y.data(), offsets, columns);
  if (!weights.empty()) view.weights = {.data = weights.data()};
  if (!frequency.empty()) view.frequency = {.data = frequency.data()};
  return view;
}

Numbers Sample::column_major(std::int64_t height) const {
  Numbers values(x.size());
  for (std::int64_t row = 0; row < rows(); ++row) {
    for (std::int64_t column = 0; column < columns; ++column) {
      values[(row / height * columns + column) * height + row % height] = at(row, column);
    }
  }
  return values;
}

Table Sample::table() const {
  Table data;
  data.add("y", column_of(y));
  for (std::int64_t column = 0; column < columns; ++column) {
    if (column == constant) continue;
    Numbers values(rows());
    for (std::int64_t row = 0; row < rows(); ++row) values[row] = at(row, column);
    data.add("x" + std::to_string(column), column_of(std::move(values)));
  }
  Integers keys;
  for (std::int64_t problem = 0; problem < problems(); ++problem) keys.resize(offsets[problem + 1], problem);
  data.add("g", std::move(keys));
  if (!weights.empty()) data.add("w", column_of(weights));
  if (!frequency.empty()) data.add("f", column_of(frequency));
  return data;
}

std::string Sample::formula() const {
  std::string text = constant < 0 ? "y ~ 0" : "y ~ 1";
  for (std::int64_t column = 0; column < columns; ++column) {
    if (column != constant) text += " + x" + std::to_string(column);
  }
  return text;
}

Sample Sample::pick_rows(const Integers& picked) const {
  Sample sample{.columns = columns, .constant = constant, .offsets = {0, std::ssize(picked)}};
  for (const std::int64_t row : picked) {
    sample.y.push_back(y.at(row));
    for (std::int64_t column = 0; column < columns; ++column) sample.x.push_back(at(row, column));
    if (!weights.empty()) sample.weights.push_back(weights[row]);
    if (!frequency.empty()) sample.frequency.push_back(frequency[row]);
  }
  return sample;
}

Sample Sample::pick_problems(const Integers& picked) const {
  Sample sample{.columns = columns, .constant = constant};
  for (const std::int64_t problem : picked) {
    Integers own(offsets.at(problem + 1) - offsets[problem]);
    std::iota(own.begin(), own.end(), offsets[problem]);
    sample.append(pick_rows(own));
  }
  return sample;
}

Sample Sample::repeated() const {
  Sample sample{.columns = columns, .constant = constant};
  for (std::int64_t problem = 0; problem < problems(); ++problem) {
    Integers copies;
    for (std::int64_t row = offsets[problem]; row < offsets[problem + 1]; ++row) {
      copies.insert(copies.end(), static_cast<std::size_t>(frequency.at(row)), row);
    }
    sample.append(pick_rows(copies));
  }
  sample.frequency.clear();
  return sample;
}

void Sample::append(const Sample& other) {
  const std::int64_t first = rows();
  for (std::int64_t problem = 1; problem <= other.problems(); ++problem)
    offsets.push_back(first + other.offsets[problem]);
  for (const auto member : {&Sample::x, &Sample::y, &Sample::weights, &Sample::frequency}) {
    (this->*member).insert((this->*member).end(), (other.*member).begin(), (other.*member).end());
  }
}

Sample random_sample(const Recipe& recipe) {
  Random random(recipe.seed);
  Sample sample{.columns = recipe.columns, .constant = recipe.constant};
  Numbers coefficients(recipe.columns);
  for (const std::int64_t size : recipe.sizes) {
    for (double& coefficient : coefficients) coefficient = random.normal() / std::sqrt(recipe.columns);
    for (std::int64_t row = 0; row < size; ++row) {
      double signal = 0;
      for (std::int64_t column = 0; column < recipe.columns; ++column) {
        sample.x.push_back(column == recipe.constant ? 1 : random.normal());
        signal += coefficients[column] * sample.x.back();
      }
      sample.y.push_back(recipe.binary ? static_cast<double>(random.uniform() * (1 + std::exp(-signal)) < 1)
                                       : signal + recipe.noise * random.normal());
      if (recipe.weights) sample.weights.push_back(0.25 + 2 * random.uniform());
      if (recipe.frequency) sample.frequency.push_back(static_cast<double>(random.below(4)));
    }
    sample.offsets.push_back(sample.rows() + size);
  }
  return sample;
}

}  // namespace manyfit::test
