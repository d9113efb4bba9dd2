#include "tests/support/backends.hpp"
#include "tests/support/samples.hpp"

namespace manyfit::test {
namespace {

using Devices = EveryBackend;
MANYFIT_ON_EVERY_BACKEND(Devices);

TEST_P(Devices, EachJobRunsOnTheBackEndAskedFor) {
  const Sample sample = random_sample({.sizes = {20, 30}});
  const Table data = sample.table();
  EXPECT_EQ(lstsq(sample.batch(), {.backend = backend()}).backend(), backend());
  EXPECT_EQ(fit("y ~ x1", data, {.backend = backend()}).backend(), backend());
  EXPECT_EQ(bootstrap("y ~ x1", data, {.replicates = 9, .backend = backend()}).backend(), backend());
}

TEST(AutomaticBackend, KeepsASmallJobOnTheCpu) {
  EXPECT_EQ(lstsq(random_sample({.sizes = {20, 30}}).batch()).backend(), Backend::kCpu);
}

}  // namespace
}  // namespace manyfit::test
