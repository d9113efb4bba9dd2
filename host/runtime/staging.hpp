#pragma once

#include <span>
#include <vector>

#include "host/data/input.hpp"
#include "kernels/scope.hpp"

// Brings input columns to a back end whose memory they are not in.
namespace manyfit::host {

/// The bytes that some rows of a source lie in.
struct Extent {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
};

/// For rows [first, first + count), which are at least one and, in a stack of matrices, whole matrices.
Extent extent_of(const kernels::Source& source, Index first, Index count);

/// `source`, reading from a copy at `copy` of the bytes from `original` on.
kernels::Source moved(kernels::Source source, std::uintptr_t original, const void* copy);

/// Sources in the worker's memory that are valid for rows [first, first + count), under the same row numbers.
/// Columns that interleave, as in a row-major matrix, are uploaded together and once.
std::vector<kernels::Source> upload_rows(kernels::Scope& scope, std::span<const Input> inputs, Index first,
                                         Index count);

/// Sources in the worker's memory whose row i is rows[i] of the inputs, all of which are on the host.
std::vector<kernels::Source> upload_gathered(kernels::Scope& scope, std::span<const Input> inputs,
                                             std::span<const Index> rows);

}  // namespace manyfit::host
