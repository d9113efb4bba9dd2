#pragma once

#include <string>
#include <vector>

#include "host/runtime/values.hpp"
#include "kernels/common/notes.hpp"
#include "kernels/common/step.hpp"
#include "manyfit/options.hpp"
#include "manyfit/table.hpp"

namespace manyfit::host {

/// What a job computed, from which its tables are built. An optional array is null where it would be all zeros or was
/// not asked for. Only lstsq leaves arrays on the device.
struct Outcome {
  Backend backend = Backend::kCpu;
  Estimator estimator = Estimator::kOls;
  double level = 0;
  int threads = 1;
  Index problems = 0;
  std::vector<std::string> terms;
  /// One row for each group. No columns without `by`, or for a Batch, which sets `numbered` instead.
  Table keys;
  bool numbered = false;
  std::vector<Index> group_rows;

  // Problems x terms. With status kRankDeficient, a NaN estimate without a note is aliased.
  Values<double> estimate;
  Values<double> std_error;
  Values<kernels::Note> notes;  ///< Optional.

  // One for each problem. All but `status`, `n` and `dropped` are undefined unless the status is kOk or kRankDeficient.
  Values<Status> status;
  Values<double> n;  ///< Rows used, each counted `frequency` times.
  Values<std::int32_t> rank;
  Values<std::int32_t> intercept;  ///< The coefficient that serves as one, or -1.
  /// Roots of the weighted residual and model sums of squares, the latter about the mean if there is an intercept.
  /// Both are exactly 0 for a constant response, and the first for an exact fit.
  Values<double> residual_norm;
  Values<double> model_norm;
  Values<double> dropped;      ///< Optional: rows with a missing value.
  Values<double> log_weights;  ///< Optional: the sum of frequency x log(weight).
  // Logistic only, in place of the two norms.
  Values<double> deviance;
  Values<double> null_deviance;
  Values<double> log_lik;

  // Optional, for each input row.
  Values<double> fitted;
  Values<double> residual;

  // Bootstrap only; problems x terms.
  std::uint64_t seed = 0;
  Index replicate_count = 0;
  Values<double> bias;
  Values<double> conf_low;
  Values<double> conf_high;
  Values<Index> valid_replicates;
  Values<double> replicates;  ///< Optional: problems x terms x replicate_count.

  // Selection only. Problem i took steps [path_offsets[i], path_offsets[i + 1]), whose terms are among `candidates`.
  Criterion criterion = Criterion::kAic;
  std::vector<std::string> candidates;
  std::vector<Index> path_offsets;
  std::vector<kernels::Step> path;
};

}  // namespace manyfit::host
