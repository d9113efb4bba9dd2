#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <optional>
#include <string>
#include <type_traits>

#include "host/python/arrays.hpp"
#include "manyfit/manyfit.hpp"

// Runs a job with options from a dict, without the GIL, and so that Ctrl-C stops it.
namespace manyfit::python {

/// Calls `visit(name, field)` for each option that Python passes by value.
template <class Options, class Visit>
void each_option(Options& options, const Visit& visit) {
#define MANYFIT_OPTION(name) \
  if constexpr (requires { options.name; }) visit(#name, options.name)
  MANYFIT_OPTION(by);
  MANYFIT_OPTION(weights);
  MANYFIT_OPTION(frequency);
  MANYFIT_OPTION(estimator);
  MANYFIT_OPTION(replicates);
  MANYFIT_OPTION(method);
  MANYFIT_OPTION(interval);
  MANYFIT_OPTION(criterion);
  MANYFIT_OPTION(start);
  MANYFIT_OPTION(forced);
  MANYFIT_OPTION(level);
  MANYFIT_OPTION(seed);
  MANYFIT_OPTION(rows);
  MANYFIT_OPTION(keep_replicates);
  MANYFIT_OPTION(backend);
  MANYFIT_OPTION(threads);
  MANYFIT_OPTION(memory_limit);
#undef MANYFIT_OPTION
}

template <class T>
const char* kind_of_value() {
  if constexpr (std::is_same_v<T, bool>) return "True or False";
  if constexpr (std::is_integral_v<T>) return "a whole number in range";
  if constexpr (std::is_floating_point_v<T>) return "a number";
  if constexpr (std::is_same_v<T, std::optional<std::uint64_t>>) return "a whole number from 0 to 2^64 - 1";
  return "a string";
}

template <class T>
void read_option(const char* name, nb::handle value, T& field) {
  if constexpr (std::is_enum_v<T>) {
    std::string text;
    read_option(name, value, text);
    field = from_name<T>(text);
  } else if (!nb::try_cast(value, field)) {
    throw InvalidArgument(std::string(name) + " must be " + kind_of_value<T>() + ", not " + nb::repr(value).c_str() +
                          ".");
  }
}

/// An option that is absent or None keeps its default. The result borrows `indices` from `given`.
template <class Options>
Options options_from(const nb::dict& given) {
  const auto find = [&](const char* name) { return given.get(name, nb::none()); };
  Options options;
  each_option(options, [&](const char* name, auto& field) {
    if (const nb::object value = find(name); !value.is_none()) read_option(name, value, field);
  });
  if constexpr (requires { options.indices; }) {
    if (const nb::object value = find("indices"); !value.is_none()) {
      const auto indices = nb::cast<Contiguous<std::int64_t>>(value, false);
      options.indices = {indices.data(), indices.size()};
    }
  }
  return options;
}

template <class Options>
nb::dict defaults_of() {
  Options options;
  nb::dict defaults;
  each_option(options, [&]<class T>(const char* name, const T& field) {
    if constexpr (std::is_enum_v<T>) {
      defaults[name] = std::string(name_of(field));
    } else {
      defaults[name] = field;
    }
  });
  return defaults;
}

/// Returns `job(options)`. An exception from a signal handler or from `progress` stops the job and is raised again
/// here.
template <class Options, class Job>
auto run(const nb::dict& given, nb::handle progress, const Job& job) {
  auto options = options_from<Options>(given);
  std::exception_ptr raised;
  options.progress = [&](double done) {
    const nb::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      return progress.is_none() || !progress(done).is(nb::bool_(false));
    } catch (...) {
      raised = std::current_exception();
      return false;
    }
  };
  std::optional<decltype(job(options))> results;
  try {
    const nb::gil_scoped_release released;
    results = job(options);
  } catch (const Cancelled&) {
    if (!raised) throw;
  }
  if (raised) std::rethrow_exception(raised);
  return *std::move(results);
}

}  // namespace manyfit::python
