#pragma once

#include "host/inference/outcome.hpp"

namespace manyfit::host {

[[nodiscard]] inline bool has_estimates(Status status) {
  return status == Status::kOk || status == Status::kRankDeficient;
}

/// An outcome's figures for each problem, in host memory.
struct Summaries {
  explicit Summaries(const Outcome& outcome)
      : logistic(outcome.estimator == Estimator::kLogistic),
        status(outcome.status.on_host()),
        n(outcome.n.on_host()),
        rank(outcome.rank.on_host()),
        intercept(outcome.intercept.on_host()),
        residual_norm(outcome.residual_norm.on_host()),
        model_norm(outcome.model_norm.on_host()),
        dropped(outcome.dropped.on_host()),
        log_weights(outcome.log_weights.on_host()) {}

  [[nodiscard]] double df_residual(Index problem) const { return n[problem] - rank[problem]; }
  [[nodiscard]] double log_weight(Index problem) const { return log_weights ? log_weights[problem] : 0.0; }

  bool logistic;
  Values<Status> status;
  Values<double> n;
  Values<std::int32_t> rank;
  Values<std::int32_t> intercept;
  Values<double> residual_norm;
  Values<double> model_norm;
  Values<double> dropped;
  Values<double> log_weights;
};

}  // namespace manyfit::host
