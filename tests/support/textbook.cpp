#include "tests/support/textbook.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "tests/support/compare.hpp"

namespace manyfit::test {
namespace {

using Vector = std::vector<long double>;

long double dot(const Vector& left, const Vector& right) {
  return std::inner_product(left.begin(), left.end(), right.begin(), 0.0L);
}

void subtract(Vector& from, long double times, const Vector& what) {
  for (std::size_t i = 0; i < from.size(); ++i) from[i] -= times * what[i];
}

double weight_of(const Sample& sample, std::int64_t row) { return sample.weights.empty() ? 1 : sample.weights[row]; }

// Column `sample.columns` is the response.
Vector weighted_column(const Sample& sample, std::int64_t column) {
  Vector values(sample.rows());
  for (std::int64_t row = 0; row < sample.rows(); ++row) {
    values[row] = std::sqrt(static_cast<long double>(weight_of(sample, row))) *
                  (column < sample.columns ? sample.at(row, column) : sample.y[row]);
  }
  return values;
}

// A combination of the columns, and the amount of each in it.
struct Direction {
  Vector values;
  Vector amounts;
  long double square = 0;
};

Direction orthogonal_part(const Sample& sample, std::int64_t column, const std::vector<Direction>& basis) {
  Direction part{weighted_column(sample, column), Vector(sample.columns + 1)};
  part.amounts[column] = 1;
  for (const Direction& earlier : basis) {
    const long double times = dot(earlier.values, part.values) / earlier.square;
    subtract(part.values, times, earlier.values);
    subtract(part.amounts, times, earlier.amounts);
  }
  part.square = dot(part.values, part.values);
  return part;
}

// Its standard errors are those for an error variance of 1.
TextbookFit unscaled_fit(const Sample& sample) {
  std::vector<Direction> basis;
  Integers kept;
  for (std::int64_t column = 0; column < sample.columns; ++column) {
    const Vector whole = weighted_column(sample, column);
    Direction part = orthogonal_part(sample, column, basis);
    if (part.square <= 1e-26L * dot(whole, whole)) continue;
    basis.push_back(std::move(part));
    kept.push_back(column);
  }
  const Direction residual = orthogonal_part(sample, sample.columns, basis);
  TextbookFit result{Numbers(sample.columns, kNull), Numbers(sample.columns, kNull), Numbers(sample.rows()),
                     static_cast<double>(residual.square)};
  for (const std::int64_t column : kept) {
    long double variance = 0;
    for (const Direction& part : basis) variance += part.amounts[column] * part.amounts[column] / part.square;
    result.estimate[column] = static_cast<double>(-residual.amounts[column]);
    result.std_error[column] = static_cast<double>(std::sqrt(variance));
    for (std::int64_t row = 0; row < sample.rows(); ++row)
      result.fitted[row] += result.estimate[column] * sample.at(row, column);
  }
  return result;
}

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

double normal_quantile(double probability) {
  double z = 0;
  for (int halvings = 0; halvings < 64; ++halvings)
    z += std::ldexp(normal_cdf(z) < probability ? 8.0 : -8.0, -halvings);
  return z;
}

double order_statistic(const Numbers& sorted, double probability) {
  const auto places = static_cast<double>(sorted.size() + 1);
  const double rank = std::floor(places * probability);
  if (rank < 1) return sorted.front();
  if (rank >= places - 1) return sorted.back();
  const double from = normal_quantile(rank / places);
  const double share = (normal_quantile(probability) - from) / (normal_quantile((rank + 1) / places) - from);
  return std::lerp(sorted[static_cast<std::size_t>(rank) - 1], sorted[static_cast<std::size_t>(rank)], share);
}

void sort_valid(Numbers& replicates) {
  std::erase_if(replicates, [](double value) { return std::isnan(value); });
  std::ranges::sort(replicates);
}

}  // namespace

TextbookFit textbook_fit(const Sample& sample) {
  TextbookFit result = unscaled_fit(sample);
  double freedom = 0;
  for (std::int64_t row = 0; row < sample.rows(); ++row) freedom += weight_of(sample, row) > 0 ? 1 : 0;
  for (const double estimate : result.estimate) freedom -= std::isnan(estimate) ? 0 : 1;
  for (double& error : result.std_error) error *= freedom > 0 ? std::sqrt(result.rss / freedom) : kNull;
  return result;
}

TextbookFit textbook_logistic(const Sample& sample) {
  Sample working = sample;
  working.weights.resize(sample.rows());
  TextbookFit result{{}, {}, Numbers(sample.rows())};
  for (int step = 0; step < 12; ++step) {
    for (std::int64_t row = 0; row < sample.rows(); ++row) {
      const double mean = 1 / (1 + std::exp(-result.fitted[row]));
      working.weights[row] = weight_of(sample, row) * mean * (1 - mean);
      working.y[row] = result.fitted[row] + (sample.y[row] - mean) / (mean * (1 - mean));
    }
    result = unscaled_fit(working);
  }
  result.rss = 0;
  for (std::int64_t row = 0; row < sample.rows(); ++row) {
    const double mean = result.fitted[row] = 1 / (1 + std::exp(-result.fitted[row]));
    result.rss -= 2 * weight_of(sample, row) * std::log(sample.y[row] > 0 ? mean : 1 - mean);
  }
  return result;
}

Numbers textbook_acceleration(const Sample& sample) {
  const Numbers estimate = textbook_fit(sample).estimate;
  Numbers squares(sample.columns);
  Numbers cubes(sample.columns);
  for (std::int64_t row = 0; row < sample.rows(); ++row) {
    Integers others(sample.rows());
    std::iota(others.begin(), others.end(), 0);
    others.erase(others.begin() + row);
    const Numbers without = textbook_fit(sample.pick_rows(others)).estimate;
    for (std::int64_t column = 0; column < sample.columns; ++column) {
      squares[column] += std::pow(estimate[column] - without[column], 2);
      cubes[column] += std::pow(estimate[column] - without[column], 3);
    }
  }
  for (std::int64_t column = 0; column < sample.columns; ++column) cubes[column] /= 6 * std::pow(squares[column], 1.5);
  return cubes;
}

Numbers textbook_percentile(Numbers replicates, double level) {
  sort_valid(replicates);
  return {order_statistic(replicates, (1 - level) / 2), order_statistic(replicates, (1 + level) / 2)};
}

Numbers textbook_bca(Numbers replicates, double level, double estimate, double acceleration) {
  sort_valid(replicates);
  const auto count = static_cast<double>(replicates.size());
  const double mean = std::reduce(replicates.begin(), replicates.end()) / count;
  double squares = 0;
  for (const double value : replicates) squares += (value - mean) * (value - mean);
  const double tie = 1e-9 * std::sqrt(squares / (count - 1));
  double below = 0;
  for (const double value : replicates)
    below += (value < estimate - tie ? 0.5 : 0) + (value <= estimate + tie ? 0.5 : 0);
  const double bias = normal_quantile(below / count);
  Numbers ends = {(1 - level) / 2, (1 + level) / 2};
  for (double& end : ends) {
    const double z = bias + normal_quantile(end);
    end = order_statistic(replicates, normal_cdf(bias + z / (1 - acceleration * z)));
  }
  return ends;
}

::testing::AssertionResult matches_textbook(const Results& actual, const Sample& sample, double relative,
                                            Estimator estimator) {
  if (actual.size() != sample.problems())
    return ::testing::AssertionFailure() << actual.size() << " problems, not " << sample.problems();
  for (std::int64_t problem = 0; problem < sample.problems(); ++problem) {
    const Sample own = sample.pick_problems({problem});
    const TextbookFit expected = estimator == Estimator::kOls ? textbook_fit(own) : textbook_logistic(own);
    const Numbers estimate = slice(actual.estimate(), problem, sample.columns);
    double largest = 0;
    for (const double value : expected.estimate) largest = std::fmax(largest, std::abs(value));
    for (std::int64_t term = 0; term < sample.columns; ++term) {
      const double floor = expected.std_error[term] > 0 ? expected.std_error[term] : largest;
      if (auto near = all_near(slice(estimate, term, 1), {expected.estimate[term]}, relative, floor); !near) {
        return near << ", the estimate of term " << term << " in problem " << problem;
      }
    }
    if (auto near = all_near(slice(actual.std_error(), problem, sample.columns), expected.std_error, relative); !near) {
      return near << ", among the standard errors of problem " << problem;
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace manyfit::test
