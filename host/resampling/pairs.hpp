#pragma once

#include <span>

#include "host/estimators/estimator.hpp"
#include "kernels/common/influence.hpp"

namespace manyfit::host {

/// The pairs bootstrap and the jackknife of a chunk's fitted samples.
class PairsResampler {
 public:
  /// `fits` and `linearised` are what `fit_samples` took and gave, with the centre and the inverse.
  PairsResampler(Chunk& chunk, const Samples& samples, const kernels::Fits& fits, const Problems& linearised,
                 std::span<const Index> indices, bool with_jackknife);

  /// Fills samples x coefficients x replicates `values`, for the fitted samples, as CollectViews describes.
  void replicate(double* values);

  /// Samples x coefficients, for the fitted samples. Needs `with_jackknife`.
  [[nodiscard]] const double* acceleration();

 private:
  [[nodiscard]] const std::uint64_t* upload_keys() const;

  /// Fits the views that `entries` stand for, as many at a time as a chunk holds. weigh(views) makes the functor.
  template <class Weigh>
  void refit(kernels::Items entries, Weigh weigh, double* values, Index stride);

  Chunk& chunk_;
  const Samples& samples_;
  std::span<const Index> indices_;
  kernels::ProjectRows projection_;
  kernels::Items fitted_;
  /// What one replicate draws: in all samples, and in the largest.
  double total_draws_;
  double most_draws_;
};

}  // namespace manyfit::host
