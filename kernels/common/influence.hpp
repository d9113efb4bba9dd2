#pragma once

#include "kernels/common/fits.hpp"

// A fitted sample's orthonormal basis, and the jackknife that follows from it in closed form.
namespace manyfit::kernels {

/// What resampling needs to know about each sample's fit.
struct Geometry {
  /// The estimator's own fits, and the least-squares problems and fits that have the same influence.
  Fits fits;
  Rows rows;
  Fits linear;

  Flag* fitted = nullptr;
  /// For each coefficient: not aliased.
  Flag* kept = nullptr;
  /// ReplicateSolve::to_coefficients.
  double* to_coefficients = nullptr;
  /// For each coefficient, a factor that keeps the cubes of its influence values in range.
  double* unit = nullptr;
};

struct DescribeSample {
  static constexpr Shape kShape = Shape::kProblem;

  Geometry geometry;

  [[nodiscard]] MF_FN Index width() const { return geometry.rows.coefficients(); }
  [[nodiscard]] MF_FN static Index scratch() { return 0; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index sample, Scratch /*unused*/) const {
    const bool fitted = is_fitted(geometry.fits.status[sample]);
    team.once([&] { geometry.fitted[sample] = Flag{fitted}; });
    if (!fitted) return;
    const Index p = width();
    const double* inverse = geometry.linear.inverse + sample * p * p;
    const double* centre = geometry.linear.centre + sample * p;
    team.each(0, p, [&](Index j) {
      double largest = 0;
      for (Index k = 0; k < p; ++k) {
        double entry = inverse[j * p + k];
        if (j == geometry.linear.intercept[sample]) {
          for (Index i = 0; i < p; ++i) entry = i == j ? entry : fma(-centre[i], inverse[i * p + k], entry);
          entry /= centre[j];
        }
        geometry.to_coefficients[(sample * p + j) * p + k] = entry;
        largest = max(abs(entry), largest);
      }
      const double size = largest * geometry.linear.residual_norm[sample];
      geometry.unit[sample * p + j] = size > 0 ? 1 / size : 0;
      geometry.kept[sample * p + j] = Flag{!is_nan(geometry.fits.estimate[sample * p + j])};
    });
  }
};

/// Puts each row in its sample's orthonormal basis, and sums the squares and cubes of the changes in the estimates
/// that leaving out one observation would make.
struct ProjectRows {
  static constexpr Shape kShape = Shape::kRows;
  /// The closed form divides by 1 - leverage. Below this, the row is left to a refit.
  static constexpr double kLeastSlack = 1e-5;

  Geometry geometry;
  /// Optional column.
  const double* frequency = nullptr;
  /// Optional out: ReplicateSolve::basis.
  double* basis = nullptr;
  Index basis_stride = 0;
  /// Optional out, together: samples x parts() x coefficients x 2, and a flag for each row that needs a refit.
  double* moments = nullptr;
  Flag* pivotal = nullptr;

  /// A part is one tile, so that a single sample of modest length still fills a GPU.
  [[nodiscard]] MF_FN Index parts() const { return greater(Index{1}, ceil_div(geometry.rows.longest, kTileRows)); }
  [[nodiscard]] MF_FN double* moments_of(Index sample, Index part) const {
    return moments + (sample * parts() + part) * 2 * geometry.rows.coefficients();
  }
  [[nodiscard]] MF_FN Index scratch() const { return (2 * geometry.rows.coefficients() + 4) * kTileRows; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index sample, Index part, Scratch scratch) const {
    const Index p = geometry.rows.coefficients();
    const Span span(geometry.rows, sample, part * kTileRows, kTileRows);
    if (span.count == 0) return;
    const auto projected = scratch + (p + 3) * kTileRows;
    const Index first = geometry.rows.first_row(sample) + span.begin;
    project(team, sample, span, scratch, projected);
    for (Index k = 0; k <= p && basis != nullptr; ++k) {
      team.across(0, span.count, [&](auto at) MF_INLINE {
        at.store(basis + k * basis_stride + first, at.load(projected + k * kTileRows));
      });
    }
    if (moments != nullptr) add_moments(team, sample, first, span.count, projected, scratch, moments_of(sample, part));
  }

 private:
  /// Fills p + 1 columns of `projected`, using p + 1 of `centred`.
  template <class Team, class Scratch>
  MF_FN void project(const Team& team, Index sample, const Span& span, Scratch centred, Scratch projected) const {
    const Rows& rows = geometry.rows;
    const Fits& linear = geometry.linear;
    const Index p = rows.coefficients();
    const auto root = centred + p * kTileRows;
    const double norm = linear.residual_norm[sample];
    team.across(0, span.count, [&](auto at) MF_INLINE {
      const auto residual = span.value(at, rows.predictors) - linear.predict(rows, sample, span, at);
      at.store(root, sqrt(span.weight(at)));
      at.store(projected + p * kTileRows, residual * at.load(root) * (norm > 0 ? 1 / norm : 0));
    });
    for (Index j = 0; j < p; ++j) {
      const bool ones = j == linear.intercept[sample];
      const double centre = linear.centre[sample * p + j];
      team.across(0, span.count, [&](auto at) MF_INLINE {
        at.store(centred + j * kTileRows,
                 ones ? at.load(root) : at.load(root) * (span.value(at, j - rows.implicit()) - centre));
      });
    }
    for (Index k = 0; k < p; ++k) {
      combine(team, span.count, centred, linear.inverse + sample * p * p + k, p, projected + k * kTileRows);
    }
  }

  /// result = the sum over j of factors[j * stride] * column j.
  template <class Team, class Scratch>
  MF_FN void combine(const Team& team, Index count, Scratch columns, const double* factors, Index stride,
                     Scratch result) const {
    const Index p = geometry.rows.coefficients();
    team.across(0, count, [&](auto at) MF_INLINE {
      decltype(at.load(factors)) total = 0.0;
      for (Index j = 0; j < p; ++j) total = fma(factors[j * stride], at.load(columns + j * kTileRows), total);
      at.store(result, total);
    });
  }

  template <class Team, class Scratch>
  MF_FN void add_moments(const Team& team, Index sample, Index first, Index count, Scratch projected, Scratch work,
                         double* sums) const {
    const Index p = geometry.rows.coefficients();
    const auto pull = work;
    const auto slack = work + kTileRows;
    const auto change = work + 2 * kTileRows;
    const auto copies = [&](auto at) MF_INLINE {
      return frequency != nullptr ? at.load(frequency + first) : decltype(at.load(frequency))(1.0);
    };
    team.across(0, count, [&](auto at) MF_INLINE {
      decltype(copies(at)) leverage = 0.0;
      for (Index k = 0; k < p; ++k)
        leverage = fma(at.load(projected + k * kTileRows), at.load(projected + k * kTileRows), leverage);
      const auto rest = copies(at) - leverage;
      at.store(slack, rest);
      at.store(pull, select(rest < kLeastSlack, 0.0, at.load(projected + p * kTileRows) / rest));
    });
    team.each(0, count, [&](Index i) { pivotal[first + i] = Flag{slack[i] < kLeastSlack}; });
    for (Index j = 0; j < p; ++j) {
      combine(team, count, projected, geometry.to_coefficients + (sample * p + j) * p, 1, change);
      const double unit = geometry.unit[sample * p + j] * geometry.linear.residual_norm[sample];
      const auto influence = [&](auto at) MF_INLINE { return at.load(change) * unit * at.load(pull); };
      const double squares =
          team.sum(count, [&](auto at) MF_INLINE { return copies(at) * influence(at) * influence(at); });
      const double cubes = team.sum(
          count, [&](auto at) MF_INLINE { return copies(at) * influence(at) * influence(at) * influence(at); });
      team.once([&] {
        sums[2 * j] = squares;
        sums[2 * j + 1] = cubes;
      });
    }
  }
};

/// BCa's acceleration, the skewness of the jackknife influence values over 6 (Efron, 1987).
struct Accelerate {
  static constexpr Shape kShape = Shape::kProblem;

  ProjectRows projection;
  /// The pivotal rows, and for each the estimates without it. One that is NaN does not count.
  Items pivotal;
  const double* without = nullptr;
  /// Out: samples x coefficients.
  double* acceleration = nullptr;

  [[nodiscard]] MF_FN Index width() const { return projection.geometry.rows.coefficients(); }
  [[nodiscard]] MF_FN static Index scratch() { return 0; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index sample, Scratch /*unused*/) const {
    const Geometry& geometry = projection.geometry;
    const Rows& rows = geometry.rows;
    const Index p = rows.coefficients();
    const Index begin = count_below(pivotal.list, pivotal.count, rows.first_row(sample));
    const Index end = count_below(pivotal.list, pivotal.count, rows.first_row(sample) + rows.size(sample));
    team.each(0, p, [&](Index j) {
      double squares = 0;
      double cubes = 0;
      const double* moments = projection.moments_of(sample, 0) + 2 * j;
      for (Index left = rows.size(sample); left > 0; left -= kTileRows, moments += 2 * p) {
        squares += moments[0];
        cubes += moments[1];
      }
      for (Index i = begin; i < end; ++i) {
        const double influence =
            (geometry.fits.estimate[sample * p + j] - without[i * p + j]) * geometry.unit[sample * p + j];
        if (!is_finite(influence)) continue;
        squares += influence * influence;
        cubes += influence * influence * influence;
      }
      acceleration[sample * p + j] = squares > 0 ? cubes / (6 * squares * sqrt(squares)) : 0;
    });
  }
};

}  // namespace manyfit::kernels
