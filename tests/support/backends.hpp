#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>

#include "manyfit/manyfit.hpp"

namespace manyfit::test {

/// A back end and, for kCpu, the instruction set that it is held to.
struct Variant {
  const char* name;
  Backend backend;
  const char* isa = nullptr;
};

std::ostream& operator<<(std::ostream& out, const Variant& variant);

/// eigen, cpu_baseline, cpu_avx2, cpu_avx512, cusolver and cuda.
std::span<const Variant> variants();

/// Sets an environment variable, or unsets it if `value` is null, until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

/// Skips a variant that cannot run here. With MANYFIT_REQUIRE_GPU=1, a GPU back end that cannot run fails instead.
class EveryBackend : public ::testing::TestWithParam<Variant> {
 protected:
  void SetUp() override;

  static Backend backend() { return GetParam().backend; }
  static bool on_gpu() { return backend() == Backend::kCuda || backend() == Backend::kCusolver; }
  /// Whether this variant runs on a simulated GPU (GPUSIM=1), which affords only small problems.
  static bool simulated();
  static std::int64_t sized(std::int64_t full, std::int64_t small) { return simulated() ? small : full; }
  /// The relative difference allowed where the same bits are promised: none, except through cuBLAS and cuSOLVER.
  static double repeatability() { return backend() == Backend::kCusolver ? 1e-11 : 0; }

 private:
  ScopedVariable isa_{"MANYFIT_ISA", GetParam().isa};
};

}  // namespace manyfit::test

/// Runs each TEST_P(Suite, Name) as Suite.Name/eigen, Suite.Name/cpu_avx2, ... `Suite` is EveryBackend under another
/// name, or a class derived from it.
#define MANYFIT_ON_EVERY_BACKEND(Suite)                                                                     \
  INSTANTIATE_TEST_SUITE_P(                                                                                 \
      , Suite, ::testing::ValuesIn(::manyfit::test::variants().begin(), ::manyfit::test::variants().end()), \
      ::testing::PrintToStringParamName())
