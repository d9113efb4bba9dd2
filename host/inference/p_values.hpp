#pragma once

namespace manyfit::host {

/// The t and F tests for one whole number of residual degrees of freedom, at least 1.
///
/// A small fit is quicker than one call of Boost.Math, so up to kMostTabulated degrees of freedom these read a curve
/// that is fitted to Boost once in a process. The relative error is below 1e-12, however far out in the tail.
class PValues {
 public:
  static constexpr int kMostTabulated = 1024;

  explicit PValues(double df_residual);

  /// Two-sided.
  [[nodiscard]] double of_t(double t) const;
  [[nodiscard]] double of_f(double f, int df_model) const;

 private:
  class Curve;

  double df_;
  const Curve* curve_ = nullptr;
};

}  // namespace manyfit::host
