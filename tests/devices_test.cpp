#include <tuple>

#include "kernels/backend.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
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

TEST_P(Devices, CpuUsesTheInstructionSetAskedFor) {
  if (GetParam().isa == nullptr) GTEST_SKIP() << "Only cpu has a choice.";
  const std::string description = kernels::open_cpu({})->description();
  EXPECT_NE(description.find(GetParam().isa), std::string::npos) << description;
}

TEST(InstructionSet, UnknownNameIsRefused) {
  const ScopedVariable isa("MANYFIT_ISA", "avx3");
  EXPECT_TRUE(refuses([] { std::ignore = lstsq(random_sample({.sizes = {9}}).batch()); }, "avx512"));
}

TEST(AutomaticBackend, KeepsASmallJobOnTheCpu) {
  EXPECT_EQ(lstsq(random_sample({.sizes = {20, 30}}).batch()).backend(), Backend::kCpu);
}

}  // namespace
}  // namespace manyfit::test
