#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "manyfit/export.hpp"
#include "manyfit/options.hpp"
#include "manyfit/table.hpp"

namespace manyfit {

namespace host {
struct Outcome;
}

/// What every job returns. Results are immutable, cheap to copy and independent of the input.
///
/// Tables are built when asked for. Each starts with the `by` columns, sorted by key with missing keys last, or with
/// `problem` for a Batch. Their columns are contiguous: kFloat64 with NaN for null, kInt64, or kCategorical.
class MANYFIT_API Results {
 public:
  explicit Results(std::shared_ptr<const host::Outcome> outcome);

  /// The number of problems.
  [[nodiscard]] std::int64_t size() const;
  /// The coefficients' names, as R gives them.
  [[nodiscard]] const std::vector<std::string>& terms() const;
  /// The back end that ran; never kAuto.
  [[nodiscard]] Backend backend() const;
  /// For each group, the first input row with its key. Empty without `by`.
  [[nodiscard]] std::span<const std::int64_t> group_rows() const;

  /// size() x terms().size() values, problem by problem; NaN where there is no estimate.
  [[nodiscard]] std::span<const double> estimate() const;
  [[nodiscard]] std::span<const double> std_error() const;
  [[nodiscard]] std::span<const Status> status() const;
  [[nodiscard]] Status status(std::int64_t problem) const;

  /// status n n_dropped rank df_residual rss sigma r_squared adj_r_squared f_statistic f_p_value log_lik aic bic;
  /// a logistic fit adds deviance and null_deviance, and has nulls from rss to f_p_value.
  [[nodiscard]] Table models() const;

  /// The same results, with tables that start with `problem` in place of the keys: for a caller that keeps the keys in
  /// types of its own.
  template <class Kind>
  [[nodiscard]] static Kind numbered(const Kind& results) {
    return Kind(results.numbered_outcome());
  }

 protected:
  [[nodiscard]] const host::Outcome& outcome() const { return *outcome_; }

 private:
  [[nodiscard]] std::shared_ptr<const host::Outcome> numbered_outcome() const;

  std::shared_ptr<const host::Outcome> outcome_;
};

class MANYFIT_API Fit : public Results {
 public:
  using Results::Results;

  /// term estimate std_error statistic p_value conf_low conf_high note
  [[nodiscard]] Table coefficients() const;
  /// fitted residual, for each input row in input order. Throws InvalidArgument unless the option `rows` was set.
  [[nodiscard]] Table rows() const;
};

/// Here std_error() is the standard deviation of the replicates.
class MANYFIT_API Bootstrap : public Results {
 public:
  using Results::Results;

  /// term estimate bias std_error conf_low conf_high valid_replicates note
  [[nodiscard]] Table coefficients() const;
  /// term replicate estimate, by problem, then term, then replicate from 0. Throws InvalidArgument unless the option
  /// `keep_replicates` was set.
  [[nodiscard]] Table replicates() const;
  [[nodiscard]] std::uint64_t seed() const;
};

/// Here estimate() is NaN for a term that was not chosen, and models() describes the chosen model.
class MANYFIT_API Selection : public Results {
 public:
  using Results::Results;

  /// As Fit::coefficients(), for the chosen terms only. Its p-values ignore the search, and so are too optimistic.
  [[nodiscard]] Table coefficients() const;
  /// step action term rank rss criterion. Step 0 has the action `start`; the others have `add` or `drop`.
  /// The criterion is the `aic` or `bic` of models().
  [[nodiscard]] Table path() const;
};

}  // namespace manyfit
