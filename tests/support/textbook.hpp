#pragma once

#include <gtest/gtest.h>

#include <cstdint>

#include "manyfit/results.hpp"
#include "tests/support/samples.hpp"

// The definitions, computed slowly in long double. The back ends share their last steps, so agreeing with `eigen` does
// not show those to be right; nothing here shares code with any of them.
namespace manyfit::test {

struct TextbookFit {
  /// NaN for a column that the earlier ones span.
  Numbers estimate;
  Numbers std_error;
  Numbers fitted;
  /// For a logistic fit, the deviance.
  double rss = 0;
};

// These take all rows of `sample` as one problem, with its weights. For frequencies, pass Sample::repeated().

/// Modified Gram-Schmidt.
TextbookFit textbook_fit(const Sample& sample);
/// Newton's method, for data that are not separated.
TextbookFit textbook_logistic(const Sample& sample);
/// BCa's acceleration for each coefficient, from a least-squares refit without each row in turn.
Numbers textbook_acceleration(const Sample& sample);

// Both ends of an interval from the replicates that are not NaN, interpolated as by R's boot.ci.
Numbers textbook_percentile(Numbers replicates, double level);
Numbers textbook_bca(Numbers replicates, double level, double estimate, double acceleration);

/// Each problem's estimates and standard errors are within `relative` of the textbook's, measured as by
/// estimates_agree.
::testing::AssertionResult matches_textbook(const Results& actual, const Sample& sample, double relative,
                                            Estimator estimator = Estimator::kOls);

}  // namespace manyfit::test
