#include "tests/support/backends.hpp"

#include <array>
#include <cstdlib>
#include <ostream>
#include <string_view>

namespace manyfit::test {
namespace {

bool is_set(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::string_view(value) == "1";
}

void assign(const char* variable, const char* value) {
  if (value != nullptr) {
    setenv(variable, value, 1);
  } else {
    unsetenv(variable);
  }
}

bool processor_has(std::string_view isa) {
#ifdef __x86_64__
  if (isa == "avx2") return __builtin_cpu_supports("x86-64-v3") != 0;
  if (isa == "avx512") return __builtin_cpu_supports("x86-64-v4") != 0;
#endif
  return isa == "baseline";
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Variant& variant) { return out << variant.name; }

std::span<const Variant> variants() {
  static constexpr std::array kVariants = {
      Variant{"eigen", Backend::kEigen},          Variant{"cpu_baseline", Backend::kCpu, "baseline"},
      Variant{"cpu_avx2", Backend::kCpu, "avx2"}, Variant{"cpu_avx512", Backend::kCpu, "avx512"},
      Variant{"cusolver", Backend::kCusolver},    Variant{"cuda", Backend::kCuda}};
  return kVariants;
}

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  if (const char* before = std::getenv(name)) before_ = before;
  assign(name, value);
}

ScopedVariable::~ScopedVariable() { assign(name_, before_ ? before_->c_str() : nullptr); }

void EveryBackend::SetUp() {
  const char* isa = GetParam().isa;
  if (isa != nullptr && !processor_has(isa)) GTEST_SKIP() << "This processor lacks " << isa << ".";
  if (const auto why = unavailable_reason(backend())) {
    if (!on_gpu() || is_set("MANYFIT_REQUIRE_GPU")) GTEST_FAIL() << *why;
    GTEST_SKIP() << *why;
  }
}

bool EveryBackend::simulated() { return on_gpu() && is_set("GPUSIM"); }

}  // namespace manyfit::test
