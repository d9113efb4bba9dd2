#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <functional>
#include <iostream>
#include <sstream>

#include "tests/cuda/on_device.hpp"
#include "tests/support/samples.hpp"

// What starting CUDA, or not starting it, does to a process. Each job runs in a fresh one.
namespace manyfit::test {
namespace {

class FreshProcess : public ::testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

bool fits_on(Backend backend) {
  const Sample sample = random_sample({.sizes = {30, 40}});
  return lstsq(sample.batch(), {.backend = backend}).status(1) == Status::kOk;
}

/// Prints the reason.
bool is_refused(Backend backend) {
  try {
    static_cast<void>(fits_on(backend));
  } catch (const BackendUnavailable& error) {
    std::cerr << error.what() << '\n';
    return true;
  }
  return false;
}

bool holds_in_forked_child(const std::function<bool()>& claim) {
  const pid_t child = fork();
  if (child == 0) std::_Exit(claim() ? 0 : 1);
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

bool module_is_loaded() {
  std::stringstream mappings;
  mappings << std::ifstream("/proc/self/maps").rdbuf();
  return mappings.str().find("libmanyfit_cuda.so") != std::string::npos;
}

/// Asks in a child, which leaves CUDA unstarted in a process that has not used it.
bool gpu_is_present() {
  return holds_in_forked_child([] { return !unavailable_reason(Backend::kCuda); });
}

[[noreturn]] void exit_with(bool success) { std::_Exit(success ? 0 : 1); }

TEST_F(FreshProcess, SmallAutoJobDoesNotLoadTheModule) {
  EXPECT_EXIT(exit_with(fits_on(Backend::kAuto) && !module_is_loaded()), ::testing::ExitedWithCode(0), "");
}

TEST_F(FreshProcess, WithoutADeviceTheGpuBackEndsSayWhyAndAutoRuns) {
  const ScopedVariable hidden("CUDA_VISIBLE_DEVICES", "");
  EXPECT_EXIT(exit_with(is_refused(Backend::kCuda) && is_refused(Backend::kCusolver) && fits_on(Backend::kAuto)),
              ::testing::ExitedWithCode(0), "no CUDA device|no NVIDIA driver|cannot open shared object");
}

// GoogleTest runs suites named *DeathTest first, before any other test has started CUDA in this process.
class ForkDeathTest : public FreshProcess {
 protected:
  void SetUp() override {
    FreshProcess::SetUp();
    if (gpu_is_present()) return;
    ASSERT_EQ(std::getenv("MANYFIT_REQUIRE_GPU"), nullptr) << "The cuda back end cannot run.";
    GTEST_SKIP() << "The cuda back end cannot run.";
  }
};

TEST_F(ForkDeathTest, ChildCanUseTheGpuAfterASmallAutoJob) {
  EXPECT_EXIT(exit_with(fits_on(Backend::kAuto) && holds_in_forked_child([] { return fits_on(Backend::kCuda); })),
              ::testing::ExitedWithCode(0), "");
}

TEST_F(ForkDeathTest, ChildOfAProcessThatUsedTheGpuIsToldWhyAndHasTheCpu) {
  const auto in_child = [] { return is_refused(Backend::kCuda) && fits_on(Backend::kAuto); };
  EXPECT_EXIT(exit_with(fits_on(Backend::kCuda) && holds_in_forked_child(in_child) && fits_on(Backend::kCuda)),
              ::testing::ExitedWithCode(0), "forked after CUDA");
}

}  // namespace
}  // namespace manyfit::test
