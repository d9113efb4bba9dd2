#pragma once

#include <functional>
#include <span>

#include "host/formula/design.hpp"

// For the few steps that prepare a job on the host, whichever back end then runs it.
namespace manyfit::host {

/// `input` itself if it is in host memory, else a copy there of its first `rows` rows.
Input on_host(const Input& input, Index rows);

/// Given a block's first row and row count, one column of values for each output, and a flag for each complete row.
using BlockVisitor = std::function<void(Index, Index, std::span<const double* const>, const kernels::Flag*)>;

/// Runs `program` over rows [0, rows) on the CPU, and shows `visit` each block in order.
void evaluate_on_host(const Program& program, Index rows, const BlockVisitor& visit);

}  // namespace manyfit::host
