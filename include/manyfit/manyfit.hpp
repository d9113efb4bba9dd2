#pragma once

#include <string_view>

#include "manyfit/batch.hpp"
#include "manyfit/devices.hpp"
#include "manyfit/errors.hpp"
#include "manyfit/options.hpp"
#include "manyfit/results.hpp"
#include "manyfit/table.hpp"

// Every function here is thread-safe and borrows its data only for the call. A problem that cannot be estimated gets a
// Status and NaN, and leaves the others alone. A malformed request throws InvalidArgument before any work.
namespace manyfit {

/// Fits `formula`, written as in R, to each group of `data`.
[[nodiscard]] MANYFIT_API Fit fit(std::string_view formula, const Table& data, const FitOptions& options = {});

/// Fits every regression in `batch` by least squares. Adds no intercept, but recognises a constant column as one.
[[nodiscard]] MANYFIT_API Fit lstsq(const Batch& batch, const LstsqOptions& options = {});

/// Fits `formula` to each group and to resamples of its rows, and gives bootstrap intervals.
[[nodiscard]] MANYFIT_API Bootstrap bootstrap(std::string_view formula, const Table& data,
                                              const BootstrapOptions& options = {});

/// The same for plain matrices. A problem's random stream is that of a group whose key is its position, from 0.
[[nodiscard]] MANYFIT_API Bootstrap bootstrap(const Batch& batch, const BootstrapOptions& options = {});

/// Chooses among the terms of `formula`, the largest model, in each group.
[[nodiscard]] MANYFIT_API Selection select(std::string_view formula, const Table& data,
                                           const SelectOptions& options = {});

/// The same for plain matrices. The terms are the columns, named x0, x1, ...; a constant column always stays.
[[nodiscard]] MANYFIT_API Selection select(const Batch& batch, const SelectOptions& options = {});

}  // namespace manyfit
