#pragma once

#include "host/runtime/chunk.hpp"
#include "kernels/common/fits.hpp"

namespace manyfit::host {

enum class Screening : std::uint8_t {
  /// Drop rows that are incomplete or have no weight.
  kUsableRows,
  /// The same, unless the columns can be read where they lie. Then nothing is checked, and `unchecked` is set: a
  /// missing
  /// value will make its problem look non-finite.
  kIfCopied,
  /// Keep every row, and flag the complete ones.
  kAllRows,
};

/// A chunk's design columns in the back end's memory, with one sample for each problem.
struct Samples {
  /// Its weights are the product of `weights` and `frequency`.
  kernels::Rows rows;
  kernels::Rules rules;
  Index count = 0;
  Index total_rows = 0;
  bool unchecked = false;
  /// Optional columns.
  const double* weights = nullptr;
  const double* frequency = nullptr;
  const kernels::Flag* complete = nullptr;
  /// For each of the design's baselines, its rows in each sample.
  const double* const* baseline_rows = nullptr;
};

/// Screening rows also fills the outcome's `dropped` and `log_weights`.
Samples load_samples(Chunk& chunk, Screening screening);

}  // namespace manyfit::host
