#pragma once

#include "kernels/common/cholesky.hpp"
#include "kernels/common/draws.hpp"
#include "kernels/common/fits.hpp"

namespace manyfit::kernels {

/// A replicate's coefficients from its cross-product in the sample's orthonormal basis. Ends Worker::resample.
///
/// For each listed sample and each replicate in [first, first + count), the back end draws the rows' counts from the
/// stream {keys[sample], replicate}, and puts the sum of count * basis(j) * basis(k) in scratch[j * d + k] for j <= k.
struct ReplicateSolve {
  /// Beyond this d the product gains nothing over refitting each replicate, so host code does not ask.
  static constexpr Index kWidest = 64;

  /// Gives each sample's first row and size.
  Rows rows;
  Items samples;
  const std::uint64_t* keys = nullptr;
  Index first = 0;
  Index count = 0;
  /// d = dimension() columns, `basis_stride` apart: the coefficients' basis, then the residual over its norm.
  const double* basis = nullptr;
  Index basis_stride = 0;

  const double* estimate = nullptr;
  const double* residual_norm = nullptr;
  /// Samples x coefficients x coefficients: takes a step in the basis to one in the coefficients.
  const double* to_coefficients = nullptr;
  /// Out: samples x coefficients x `replicates`.
  double* values = nullptr;
  Index replicates = 0;
  /// Out, samples x `count`: set for a replicate that must be refitted from its rows.
  Flag* failed = nullptr;

  [[nodiscard]] MF_FN Index dimension() const { return rows.coefficients() + 1; }
  [[nodiscard]] MF_FN static constexpr Index scratch(Index d) { return d * d + d + inversion_work(d); }
  [[nodiscard]] MF_FN const double* column(Index sample, Index j) const {
    return basis + j * basis_stride + rows.first_row(sample);
  }

  /// The lanes' items are replicates.
  template <class Team, class Lanes, class Scratch>
  MF_FN void operator()(const Team& team, Index sample, const Lanes& lanes, Scratch a, const Index d) const {
    using Value = typename Lanes::Value;
    const Index p = d - 1;
    const auto keep = a + d * d;
    const auto work = keep + d;
    const double* sample_estimate = estimate + sample * p;
    const double norm = residual_norm[sample];
    team.each(0, d, [&](Index j) MF_INLINE { keep[j] = (j < p ? !is_nan(sample_estimate[j]) : norm > 0) ? 1.0 : 0.0; });
    cholesky(team, a, d, keep);
    invert_factor(team, a, d, work);

    // The sample's own cross-product is the identity, so no scaling: a column that shrank to rounding must fail.
    team.each(0, d, [&](Index j) MF_INLINE { work[j] = sum_of_squares<Value>(a + j * d, j, d); });
    Value trace = 0.0;
    for (Index j = 0; j < d; ++j) trace = trace + work[j];
    const Value reach = norm > 0 ? -norm / a[p * d + p] : Value(0.0);
    team.each(0, p, [&](Index j) MF_INLINE {
      const double* map = to_coefficients + (sample * p + j) * p;
      Value step = 0.0;
      for (Index k = 0; k < p; ++k) step = fma(map[k], a[k * d + p], step);
      lanes.store(values + (sample * p + j) * replicates, 1, fma(step, reach, sample_estimate[j]));
    });
    const Value refit = select(trace < gate_limit(d), 0.0, 1.0);
    team.once([&]() MF_INLINE { lanes.store(failed + (sample * count - first), 1, refit); });
  }
};

}  // namespace manyfit::kernels
