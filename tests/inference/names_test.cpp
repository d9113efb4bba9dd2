#include <gtest/gtest.h>

#include "manyfit/options.hpp"
#include "tests/support/compare.hpp"

namespace manyfit::test {
namespace {

template <class Enum>
void expect_name(Enum value, std::string_view name) {
  EXPECT_EQ(name_of(value), name);
  EXPECT_TRUE(from_name<Enum>(name) == value) << name;
}

TEST(Names, GoBothWays) {
  expect_name(Backend::kAuto, "auto");
  expect_name(Backend::kCuda, "cuda");
  expect_name(Backend::kCusolver, "cusolver");
  expect_name(Estimator::kLogistic, "logistic");
  expect_name(BootstrapMethod::kPairs, "pairs");
  expect_name(Interval::kPercentile, "percentile");
  expect_name(SelectMethod::kBackward, "backward");
  expect_name(Criterion::kBic, "bic");
  expect_name(Status::kOk, "ok");
  expect_name(Status::kNonFinite, "non_finite");
  expect_name(Status::kInvalidResponse, "invalid_response");
}

TEST(Names, AnUnknownOneIsRefusedWithTheChoices) {
  EXPECT_TRUE(refuses([] { static_cast<void>(from_name<Criterion>("cp")); },
                      "criterion is \"cp\", but must be one of: aic, bic."));
  EXPECT_TRUE(refuses([] { static_cast<void>(name_of(Status{})); }, "status is 0"));
}

}  // namespace
}  // namespace manyfit::test
