#include <algorithm>
#include <string>
#include <vector>

#include "manyfit/errors.hpp"
#include "manyfit/options.hpp"

namespace manyfit {
namespace {

/// The names of an enum's values, in order from the value `first`.
struct Names {
  std::string_view option;
  std::vector<std::string_view> values;
  int first = 0;
};

Names names(Backend /*tag*/) { return {"backend", {"auto", "cpu", "cuda", "eigen", "cusolver"}}; }
Names names(Estimator /*tag*/) { return {"estimator", {"ols", "logistic"}}; }
Names names(BootstrapMethod /*tag*/) { return {"method", {"pairs"}}; }
Names names(Interval /*tag*/) { return {"interval", {"bca", "percentile"}}; }
Names names(SelectMethod /*tag*/) { return {"method", {"both", "forward", "backward"}}; }
Names names(Criterion /*tag*/) { return {"criterion", {"aic", "bic"}}; }
Names names(Status /*tag*/) {
  return {"status",
          {"ok", "rank_deficient", "empty", "non_finite", "not_converged", "separated", "invalid_response"},
          static_cast<int>(Status::kOk)};
}

[[noreturn]] void reject(const Names& known, const std::string& found) {
  std::string message = std::string(known.option) + " is " + found + ", but must be one of: ";
  for (const std::string_view name : known.values)
    message.append(name).append(name == known.values.back() ? "." : ", ");
  throw InvalidArgument(message);
}

}  // namespace

template <class Enum>
std::string_view name_of(Enum value) {
  static const Names known = names(value);
  const int position = static_cast<int>(value) - known.first;
  if (position < 0 || position >= std::ssize(known.values)) reject(known, std::to_string(static_cast<int>(value)));
  return known.values[position];
}

template <class Enum>
Enum from_name(std::string_view name) {
  static const Names known = names(Enum{});
  const auto found = std::ranges::find(known.values, name);
  if (found == known.values.end()) reject(known, '"' + std::string(name) + '"');
  return static_cast<Enum>(known.first + (found - known.values.begin()));
}

#define MANYFIT_NAMED(Enum)                            \
  template MANYFIT_API std::string_view name_of(Enum); \
  template MANYFIT_API Enum from_name<Enum>(std::string_view)

MANYFIT_NAMED(Backend);
MANYFIT_NAMED(Estimator);
MANYFIT_NAMED(BootstrapMethod);
MANYFIT_NAMED(Interval);
MANYFIT_NAMED(SelectMethod);
MANYFIT_NAMED(Criterion);
MANYFIT_NAMED(Status);

}  // namespace manyfit
