#include "host/inference/p_values.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "host/inference/distributions.hpp"
#include "tests/support/columns.hpp"

namespace manyfit::test {
namespace {

using host::PValues;

/// Relative, down to where doubles lose digits.
double tolerance(double expected) { return 1e-12 * expected + 1e-305; }

TEST(PValues, TTailsMatchBoostForEveryTabulatedDf) {
  for (int df = 1; df <= PValues::kMostTabulated + 1; ++df) {
    const PValues tests(df);
    for (double t = 1e-3 * (1 + 1e-3 * df); t < 1e150; t *= t < 100 ? 1.3 : std::sqrt(t)) {
      const double expected = host::student_tails(t, df);
      ASSERT_NEAR(tests.of_t(t), expected, tolerance(expected)) << "t " << t << ", df " << df;
      ASSERT_EQ(tests.of_t(-t), tests.of_t(t));
    }
  }
}

TEST(PValues, FTailsMatchBoost) {
  for (const int df : {1, 2, 3, 10, 57, 300, 1024, 5000}) {
    for (const int df_model : {1, 2, 3, 4, 9, 50, 501}) {
      for (double f = 1e-4; f < 1e100; f *= f < 100 ? 1.3 : std::sqrt(f)) {
        const double expected = host::fisher_tail(f, df_model, df);
        ASSERT_NEAR(PValues(df).of_f(f, df_model), expected, tolerance(expected))
            << "F " << f << ", df " << df_model << " and " << df;
      }
    }
  }
}

TEST(PValues, MatchClosedForms) {
  for (const double t : {0.01, 1.0, 7.0, 1e9}) {
    const double cauchy = std::atan(1 / t) / std::atan2(1, 0);
    EXPECT_NEAR(PValues(1).of_t(t), cauchy, tolerance(cauchy));
    const double power = std::pow(1 + t / 5, -5);
    EXPECT_NEAR(PValues(10).of_f(t, 2), power, tolerance(power));
  }
}

TEST(PValues, HandleTheEndsOfTheRange) {
  for (const double df : {1.0, 2.0, 17.0, 1000.0, 1e9}) {
    const PValues tests(df);
    EXPECT_EQ(tests.of_t(0), 1);
    EXPECT_LE(tests.of_t(1e-20), 1);
    EXPECT_EQ(tests.of_t(kInfinity), 0);
    EXPECT_TRUE(std::isnan(tests.of_t(kNull)));
    for (const int df_model : {1, 4}) {
      EXPECT_EQ(tests.of_f(0, df_model), 1);
      EXPECT_EQ(tests.of_f(kInfinity, df_model), 0);
      EXPECT_TRUE(std::isnan(tests.of_f(kNull, df_model)));
    }
  }
}

}  // namespace
}  // namespace manyfit::test
