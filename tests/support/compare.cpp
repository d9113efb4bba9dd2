#include "tests/support/compare.hpp"

#include <algorithm>
#include <cmath>
#include <ostream>
#include <string>

#include "manyfit/errors.hpp"

namespace manyfit::test {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

// Counts the values that miss a tolerance and describes the worst.
class Misses {
 public:
  explicit Misses(double relative) : relative_(relative) {}

  template <class Where>
  void compare(double actual, double expected, double floor, const Where& where) {
    if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return;
    double error = std::abs(actual - expected) / (std::abs(expected) + (std::isfinite(floor) ? floor : 0));
    if (std::isnan(error)) error = kInfinity;
    if (error < relative_) return;
    ++count_;
    if (error <= worst_) return;
    worst_ = error;
    description_ = (::testing::Message() << where() << " is " << actual << ", not " << expected).GetString();
  }

  [[nodiscard]] AssertionResult verdict() const {
    if (count_ == 0) return AssertionSuccess();
    return AssertionFailure() << count_ << " values differ. The worst, by " << static_cast<float>(worst_) << ": "
                              << description_;
  }

 private:
  double relative_;
  std::int64_t count_ = 0;
  double worst_ = -1;
  std::string description_;
};

std::string place(const Results& results, std::string_view what, std::int64_t problem, std::int64_t term) {
  return std::string(what) + " of " + results.terms()[term] + " in problem " + std::to_string(problem);
}

double largest(const Numbers& values) {
  double size = 0;
  for (const double value : values) size = std::fmax(size, std::abs(value));
  return size;
}

AssertionResult compare_problem(const Results& actual, std::int64_t problem, const Results& expected,
                                std::int64_t other, Misses& misses) {
  const auto terms = std::ssize(expected.terms());
  if (std::ssize(actual.terms()) != terms)
    return AssertionFailure() << actual.terms().size() << " terms, not " << terms;
  if (actual.status(problem) != expected.status(other)) {
    return AssertionFailure() << "problem " << problem << " is " << actual.status(problem) << ", not "
                              << expected.status(other);
  }
  const Numbers estimate = slice(expected.estimate(), other, terms);
  for (std::int64_t term = 0; term < terms; ++term) {
    const double error = expected.std_error()[other * terms + term];
    misses.compare(actual.estimate()[problem * terms + term], estimate[term], error > 0 ? error : largest(estimate),
                   [&] { return place(actual, "estimate", problem, term); });
    misses.compare(actual.std_error()[problem * terms + term], error, 0,
                   [&] { return place(actual, "std_error", problem, term); });
  }
  return AssertionSuccess();
}

}  // namespace

AssertionResult all_near(std::span<const double> actual, const Numbers& expected, double relative, double floor) {
  if (actual.size() != expected.size() || expected.empty())
    return AssertionFailure() << actual.size() << " values to compare with " << expected.size();
  Misses misses(relative);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    misses.compare(actual[i], expected[i], floor, [&] { return "value " + std::to_string(i); });
  }
  return misses.verdict();
}

AssertionResult all_near(const Column& actual, const Numbers& expected, double relative, double floor) {
  return all_near(numbers(actual), expected, relative, floor);
}

AssertionResult problems_agree(const Results& actual, std::int64_t problem, const Results& expected,
                               std::int64_t expected_problem, double relative) {
  Misses misses(relative);
  const AssertionResult comparable = compare_problem(actual, problem, expected, expected_problem, misses);
  return comparable ? misses.verdict() : comparable;
}

AssertionResult estimates_agree(const Results& actual, const Results& expected, double relative) {
  if (actual.size() != expected.size())
    return AssertionFailure() << actual.size() << " problems, not " << expected.size();
  Misses misses(relative);
  for (std::int64_t problem = 0; problem < expected.size(); ++problem) {
    if (auto comparable = compare_problem(actual, problem, expected, problem, misses); !comparable) return comparable;
  }
  return misses.verdict();
}

AssertionResult fits_agree(const Results& actual, const Results& expected, double relative) {
  if (auto estimates = estimates_agree(actual, expected, relative); !estimates) return estimates;
  const Table ours = actual.models();
  const Table theirs = expected.models();
  Misses misses(relative);
  const auto status = std::ranges::find(theirs.names(), "status");
  for (const std::string& name : std::span(status + 1, theirs.names().end())) {
    // The others are sums of terms of either sign, or ratios that can be near 0.
    const double floor = name == "rss" || name == "sigma" ? 0 : 1;
    const Numbers values = numbers(ours[name]);
    const Numbers wanted = numbers(theirs[name]);
    for (std::size_t problem = 0; problem < wanted.size(); ++problem) {
      misses.compare(values.at(problem), wanted[problem], floor,
                     [&] { return name + " of problem " + std::to_string(problem); });
    }
  }
  return misses.verdict();
}

AssertionResult bootstraps_agree(const Bootstrap& actual, const Bootstrap& expected, double relative) {
  if (auto fits = fits_agree(actual, expected, relative); !fits) return fits;
  const Table ours = actual.coefficients();
  const Table theirs = expected.coefficients();
  const auto terms = std::ssize(expected.terms());
  Misses misses(relative);
  for (const std::string_view name : {"valid_replicates", "bias", "conf_low", "conf_high"}) {
    for (std::int64_t row = 0; row < theirs.rows(); ++row) {
      const double floor =
          name == "valid_replicates" ? 0 : std::abs(expected.estimate()[row]) + expected.std_error()[row];
      misses.compare(ours[name].number(row), theirs[name].number(row), floor,
                     [&] { return place(actual, name, row / terms, row % terms); });
    }
  }
  for (std::int64_t row = 0; row < theirs.rows(); ++row) {
    const std::string note = ours["note"].string(row).value_or("none");
    const std::string wanted = theirs["note"].string(row).value_or("none");
    if (note != wanted)
      return AssertionFailure() << place(actual, "note", row / terms, row % terms) << " is " << note << ", not "
                                << wanted;
  }
  return misses.verdict();
}

AssertionResult replicates_agree(const Bootstrap& actual, const Bootstrap& expected, double relative) {
  const Numbers values = numbers(actual.replicates()["estimate"]);
  const Numbers wanted = numbers(expected.replicates()["estimate"]);
  if (values.size() != wanted.size() || wanted.empty())
    return AssertionFailure() << values.size() << " replicates to compare with " << wanted.size();
  const auto terms = std::ssize(expected.terms());
  const auto count = std::ssize(wanted) / (expected.size() * terms);
  Misses misses(relative);
  for (std::int64_t i = 0; i < std::ssize(wanted); ++i) {
    const std::int64_t row = i / count;
    misses.compare(values[i], wanted[i], expected.std_error()[row],
                   [&] { return place(actual, "replicate " + std::to_string(i % count), row / terms, row % terms); });
  }
  return misses.verdict();
}

AssertionResult refuses(const std::function<void()>& request, std::string_view text) {
  try {
    request();
  } catch (const InvalidArgument& error) {
    if (std::string_view(error.what()).find(text) != std::string_view::npos) return AssertionSuccess();
    return AssertionFailure() << "the message lacks \"" << text << "\": " << error.what();
  }
  return AssertionFailure() << "the request was accepted";
}

}  // namespace manyfit::test

namespace manyfit {

std::ostream& operator<<(std::ostream& out, Status status) { return out << name_of(status); }

}  // namespace manyfit
