#pragma once

#include "kernels/common/scalar.hpp"

// The likelihood and information criteria, as R defines them. Searches and tables share these, so that they agree.
namespace manyfit::kernels {

/// The normal log-likelihood at its maximum, from the root of the weighted residual sum of squares and the sum of the
/// weights' logarithms. Infinite for an exact fit.
MF_FN double normal_log_lik(double n, double residual_norm, double log_weights) {
  constexpr double kLogTwoPiE = 2.8378770664093454836;
  return 0.5 * (log_weights - n * (2 * log(residual_norm) - log(n) + kLogTwoPiE));
}

/// What BIC, or else AIC, charges for a parameter.
MF_FN double parameter_cost(bool bayesian, double n) { return bayesian ? log(n) : 2.0; }

MF_FN double information_criterion(double log_lik, double parameters, double cost) {
  return cost * parameters - 2 * log_lik;
}

/// The criterion of a least squares fit, whose variance counts as a parameter.
MF_FN double normal_criterion(bool bayesian, double n, double rank, double residual_norm, double log_weights) {
  return information_criterion(normal_log_lik(n, residual_norm, log_weights), rank + 1, parameter_cost(bayesian, n));
}

}  // namespace manyfit::kernels
