#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <span>
#include <string_view>

#include "manyfit/results.hpp"
#include "tests/support/columns.hpp"

// Comparisons for EXPECT_TRUE, which name the worst value. NaN matches only NaN. A tolerance of 0 asks for equality.
namespace manyfit::test {

/// Each value is within `relative` x (|expected| + `floor`).
::testing::AssertionResult all_near(std::span<const double> actual, const Numbers& expected, double relative,
                                    double floor = 0);
::testing::AssertionResult all_near(const Column& actual, const Numbers& expected, double relative, double floor = 0);

/// The same statuses, and estimates and standard errors within `relative`. An estimate near 0 is measured against its
/// standard error or, without one, against its problem's largest estimate.
::testing::AssertionResult estimates_agree(const Results& actual, const Results& expected, double relative);
/// The same for one problem of each.
::testing::AssertionResult problems_agree(const Results& actual, std::int64_t problem, const Results& expected,
                                          std::int64_t expected_problem, double relative);
/// estimates_agree, and the models tables too, keys aside.
::testing::AssertionResult fits_agree(const Results& actual, const Results& expected, double relative);
/// fits_agree, and the biases, intervals, valid replicates and notes too.
::testing::AssertionResult bootstraps_agree(const Bootstrap& actual, const Bootstrap& expected, double relative);
/// Every kept replicate, measured like an estimate, against the standard deviation of the replicates.
::testing::AssertionResult replicates_agree(const Bootstrap& actual, const Bootstrap& expected, double relative);

/// `request` throws InvalidArgument, whose message contains `text`.
::testing::AssertionResult refuses(const std::function<void()>& request, std::string_view text);

}  // namespace manyfit::test

namespace manyfit {

/// Lets GoogleTest print a status by name.
std::ostream& operator<<(std::ostream& out, Status status);

}  // namespace manyfit
