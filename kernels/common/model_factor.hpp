#pragma once

#include "kernels/common/team.hpp"

namespace manyfit::kernels {

/// The factor of all of a problem's centred columns, arranged for one model among them by orthogonal updates.
///
/// Position p holds column order[p]; the response stays last. The first `rank` positions are independent columns of the
/// model, and form a triangle. Below it, every other column has what they leave unexplained.
/// Every member of a team holds its own copy of this view.
struct ModelFactor {
  /// Size x size each, with rows `stride` apart.
  double* r;
  /// Its first `rank` rows hold the triangle's inverse, then every other column's regression on the model.
  double* solved;
  Index size;
  Index stride;
  /// By column: its position, and its tolerances from Factors::settle.
  Index* position;
  const double* error;
  const double* rounding;
  /// By column: the error in the multiple of the intercept that is its mean, with that mean's sign.
  const double* mean_error;
  Index* order;
  Index rank;

  /// The rank rule's bound on the error in what the model leaves of the column at position p.
  [[nodiscard]] MF_FN double error_left(Index p) const {
    double bound = error[order[p]];
    double intercept = mean_error[order[p]];
    for (Index i = 0; i < rank; ++i) {
      bound = fma(abs(solved[i * stride + p]), error[order[i]], bound);
      intercept = fma(-solved[i * stride + p], mean_error[order[i]], intercept);
    }
    return bound + abs(intercept);
  }

  /// Brings the column at position p into the triangle by a Householder reflection, unless it is aliased.
  template <class Team>
  MF_FN void admit(const Team& team, Index p) {
    const Index k = rank;
    double squares = 0;
    Index end = k;
    for (Index i = k; i < size; ++i) {
      squares = fma(r[i * stride + p], r[i * stride + p], squares);
      if (r[i * stride + p] != 0) end = i + 1;
    }
    const double norm = sqrt(squares);
    if (norm <= max(error_left(p), rounding[order[p]])) return;
    if (p != k) exchange(team, p, k);

    double* top = r + k * stride;
    const double diagonal = top[k] > 0 ? -norm : norm;
    const double head = top[k] - diagonal;
    const double factor = 1 / (diagonal * head);
    team.across(k + 1, size, [&](auto at) MF_INLINE {
      auto step = at.load(top) * head;
      for (Index i = k + 1; i < end; ++i) step = fma(r[i * stride + k], at.load(r + i * stride), step);
      step = step * factor;
      at.store(top, fma(head, step, at.load(top)));
      for (Index i = k + 1; i < end; ++i) {
        at.store(r + i * stride, fma(r[i * stride + k], step, at.load(r + i * stride)));
      }
    });
    team.each(k, end, [&](Index i) { r[i * stride + k] = i == k ? diagonal : 0; });
    solve_through(team, rank++);
  }

  /// Takes the column at position p out of the triangle by Givens rotations. Call `solve` before reading `solved`.
  template <class Team>
  MF_FN void evict(const Team& team, Index p) {
    const Index last = --rank;
    team.each(0, last + 1, [&](Index i) { move_to_end(r + i * stride, p, last); });
    team.once([&] {
      move_to_end(order, p, last);
      for (Index i = p; i <= last; ++i) position[order[i]] = i;
    });
    for (Index i = p; i < last; ++i) {
      double* upper = r + i * stride;
      double* lower = upper + stride;
      const double length = sqrt(fma(upper[i], upper[i], lower[i] * lower[i]));
      const double cosine = upper[i] / length;
      const double sine = lower[i] / length;
      team.across(i, size, [&](auto at) MF_INLINE {
        const auto a = at.load(upper);
        const auto b = at.load(lower);
        at.store(upper, fma(cosine, a, sine * b));
        at.store(lower, fma(cosine, b, -sine * a));
      });
      team.once([&] { lower[i] = 0; });
    }
  }

  /// Computes `solved` afresh: downdating it would keep the errors of an ill-conditioned model after leaving it.
  template <class Team>
  MF_FN void solve(const Team& team) const {
    for (Index k = 0; k < rank; ++k) solve_through(team, k);
  }

 private:
  /// Extends `solved` from the first k positions to the first k + 1.
  template <class Team>
  MF_FN void solve_through(const Team& team, Index k) const {
    const double reciprocal = 1 / r[k * stride + k];
    team.across(k + 1, size, [&](auto at) MF_INLINE {
      const auto slope = at.load(r + k * stride) * reciprocal;
      at.store(solved + k * stride, slope);
      for (Index i = 0; i < k; ++i) {
        at.store(solved + i * stride, fma(-solved[i * stride + k], slope, at.load(solved + i * stride)));
      }
    });
    team.each(0, k, [&](Index i) { solved[i * stride + k] *= -reciprocal; });
    team.once([&] { solved[k * stride + k] = reciprocal; });
  }

  /// Both positions are outside the triangle.
  template <class Team>
  MF_FN void exchange(const Team& team, Index p, Index k) const {
    const auto swap_in = [&](auto* values) {
      const auto held = values[p];
      values[p] = values[k];
      values[k] = held;
    };
    team.each(0, size, [&](Index i) {
      swap_in(r + i * stride);
      if (i < rank) swap_in(solved + i * stride);
    });
    team.once([&] {
      swap_in(order);
      position[order[p]] = p;
      position[order[k]] = k;
    });
  }

  template <class T>
  MF_FN static void move_to_end(T* values, Index from, Index last) {
    const T held = values[from];
    for (Index i = from; i < last; ++i) values[i] = values[i + 1];
    values[last] = held;
  }
};

}  // namespace manyfit::kernels
