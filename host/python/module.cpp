// The extension manyfit._core: the public C++ API, as the package's Python code needs it. See _core.pyi.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "host/python/arrays.hpp"
#include "host/python/jobs.hpp"
#include "manyfit/manyfit.hpp"

namespace manyfit::python {
namespace {

template <class Exception>
nb::object bind_exception(nb::module_& module, const char* name, nb::handle bases, const char* doc) {
  nb::object type = nb::exception<Exception>(module, name, bases);
  type.attr("__module__") = "manyfit";
  type.attr("__doc__") = doc;
  return type;
}

void bind_exceptions(nb::module_& module) {
  const nb::object base = bind_exception<Error>(module, "Error", PyExc_Exception, "The base of manyfit's exceptions.");
  bind_exception<InvalidArgument>(module, "InvalidArgument", nb::make_tuple(base, nb::handle(PyExc_ValueError)),
                                  "The request is wrong: an unknown column, a negative weight, a malformed formula.");
  bind_exception<BackendUnavailable>(module, "BackendUnavailable", base, "The back end cannot run on this machine.");
  bind_exception<OutOfMemory>(module, "OutOfMemory", nb::make_tuple(base, nb::handle(PyExc_MemoryError)),
                              "Not even one problem fits in the device's memory.");
  bind_exception<Cancelled>(module, "Cancelled", base, "The progress callback returned False.");
}

void bind_inputs(nb::module_& module) {
  nb::class_<Column>(module, "Column")
      .def_static("numbers", &number_column)
      .def_static("dates", &date_column)
      .def_static("timestamps", &timestamp_column)
      .def_static("categorical", &categorical_column)
      .def_static("text", &text_column)
      .def("with_validity", &with_validity)
      .def("strings", [](const Column& column) {
        std::vector<std::optional<std::string>> strings(column.size);
        for (std::int64_t row = 0; row < column.size; ++row) strings[row] = column.string(row);
        return strings;
      });
  nb::class_<Table>(module, "Table").def(nb::init<>()).def("add", [](Table& table, std::string name, Column column) {
    table.add(std::move(name), std::move(column));
  });
  nb::class_<OwnedBatch>(module, "Batch")
      .def_static("of", &batch_of, nb::arg("x"), nb::arg("y"), nb::arg("weights").none(), nb::arg("frequency").none(),
                  nb::arg("offsets").none());
}

/// The binding of a method that builds a table. The package puts the keys back, in their frame's own types.
template <class Kind, auto kBuild>
nb::list table(const Kind& results) {
  Table built;
  {
    const nb::gil_scoped_release released;
    built = (Results::numbered(results).*kBuild)();
  }
  return columns_of(std::move(built));
}

template <auto kValues>
auto values(nb::pointer_and_handle<Results> results) {
  return view_of((results.p->*kValues)(), results.h);
}

void bind_results(nb::module_& module) {
  nb::enum_<Status> status(module, "Status", nb::is_arithmetic(), "What became of one problem.");
  status.value("OK", Status::kOk)
      .value("RANK_DEFICIENT", Status::kRankDeficient)
      .value("EMPTY", Status::kEmpty)
      .value("NON_FINITE", Status::kNonFinite)
      .value("NOT_CONVERGED", Status::kNotConverged)
      .value("SEPARATED", Status::kSeparated)
      .value("INVALID_RESPONSE", Status::kInvalidResponse);

  nb::class_<Results>(module, "Results")
      .def("size", &Results::size)
      .def("terms", &Results::terms)
      .def("backend", [](const Results& results) { return std::string(name_of(results.backend())); })
      .def("group_rows", &values<&Results::group_rows>)
      .def("estimate", &values<&Results::estimate>)
      .def("std_error", &values<&Results::std_error>)
      .def("status",
           [](nb::pointer_and_handle<Results> results) {
             const std::span<const Status> all = results.p->status();
             return view_of(std::span(reinterpret_cast<const std::uint8_t*>(all.data()), all.size()), results.h);
           })
      .def("models", &table<Results, &Results::models>);
  nb::class_<Fit, Results>(module, "Fit")
      .def("coefficients", &table<Fit, &Fit::coefficients>)
      .def("rows", &table<Fit, &Fit::rows>);
  nb::class_<Bootstrap, Results>(module, "Bootstrap")
      .def("coefficients", &table<Bootstrap, &Bootstrap::coefficients>)
      .def("replicates", &table<Bootstrap, &Bootstrap::replicates>)
      .def("seed", &Bootstrap::seed);
  nb::class_<Selection, Results>(module, "Selection")
      .def("coefficients", &table<Selection, &Selection::coefficients>)
      .def("path", &table<Selection, &Selection::path>);
}

template <class Options, class Kind>
void bind_formula_job(nb::module_& module, const char* name,
                      Kind (*job)(std::string_view, const Table&, const Options&)) {
  module.def(
      name,
      [job](const std::string& formula, const Table& data, const nb::dict& given, nb::handle progress) {
        return run<Options>(given, progress, [&](const Options& options) { return job(formula, data, options); });
      },
      nb::arg("formula"), nb::arg("data"), nb::arg("options"), nb::arg("progress").none());
}

template <class Options, class Kind>
void bind_batch_job(nb::module_& module, const char* name, Kind (*job)(const Batch&, const Options&)) {
  module.def(
      name,
      [job](const OwnedBatch& data, const nb::dict& given, nb::handle progress) {
        return run<Options>(given, progress, [&](const Options& options) { return job(data.batch, options); });
      },
      nb::arg("batch"), nb::arg("options"), nb::arg("progress").none());
}

void bind_jobs(nb::module_& module) {
  bind_formula_job<FitOptions, Fit>(module, "fit", &fit);
  bind_formula_job<BootstrapOptions, Bootstrap>(module, "bootstrap", &bootstrap);
  bind_formula_job<SelectOptions, Selection>(module, "select", &select);
  bind_batch_job<LstsqOptions, Fit>(module, "lstsq", &lstsq);
  bind_batch_job<BootstrapOptions, Bootstrap>(module, "bootstrap_batch", &bootstrap);
  bind_batch_job<SelectOptions, Selection>(module, "select_batch", &select);
  module.def("defaults", [] {
    nb::dict all;
    all["fit"] = defaults_of<FitOptions>();
    all["lstsq"] = defaults_of<LstsqOptions>();
    all["bootstrap"] = defaults_of<BootstrapOptions>();
    all["select"] = defaults_of<SelectOptions>();
    return all;
  });
  module.def("devices", [] {
    nb::list all;
    for (const Device& device : devices()) {
      all.append(nb::make_tuple(std::string(name_of(device.backend)), device.available, device.description));
    }
    return all;
  });
  module.def("version", &version);
}

}  // namespace
}  // namespace manyfit::python

NB_MODULE(_core, module) {
  manyfit::python::bind_exceptions(module);
  manyfit::python::bind_inputs(module);
  manyfit::python::bind_results(module);
  manyfit::python::bind_jobs(module);
}
