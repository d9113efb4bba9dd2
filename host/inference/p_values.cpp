#include "host/inference/p_values.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <numbers>

#include "host/inference/distributions.hpp"

namespace manyfit::host {
namespace {

/// Below this a power may lose digits to underflow.
constexpr double kSmallestPower = 1e-280;

/// x to the power df / 2.
double half_power(double x, int df) {
  double power = df % 2 != 0 ? std::sqrt(x) : 1.0;
  for (int rest = df / 2; rest != 0; rest /= 2, x *= x) power *= rest % 2 != 0 ? x : 1.0;
  return power;
}

}  // namespace

/// With x = df / (df + t²), the tails of t are x^(df / 2) times a slowly varying factor. In v = s / (s + kBend), where
/// s = |t| √x, that factor is (1 - v) times a function so smooth that one polynomial covers the whole range.
class PValues::Curve {
 public:
  void fit(int df) {
    df_ = df;
    const double last_s = std::sqrt(df * -std::expm1(2 * std::log(kSmallestPower) / df));
    stretch_ = 2 * (last_s + kBend) / last_s;

    // Interpolate at Chebyshev's nodes: divided differences, then powers (Björck and Pereyra, 1970).
    std::array<double, kTerms> nodes{};
    for (int i = 0; i < kTerms; ++i) {
      nodes[i] = -std::cos(std::numbers::pi * (i + 0.5) / kTerms);
      const double v = (nodes[i] + 1) / stretch_;
      const double s = kBend * v / (1 - v);
      const double t = s / std::sqrt(1 - s * s / df);
      terms_[i] = student_tails(t, df) / (std::exp(-0.5 * df * std::log1p(t * t / df)) * (1 - v));
    }
    for (int k = 1; k < kTerms; ++k) {
      for (int i = kTerms - 1; i >= k; --i) terms_[i] = (terms_[i] - terms_[i - 1]) / (nodes[i] - nodes[i - k]);
    }
    for (int k = kTerms - 2; k >= 0; --k) {
      for (int i = k; i < kTerms - 1; ++i) terms_[i] -= nodes[k] * terms_[i + 1];
    }

    inverse_beta_ = df % 2 != 0 ? std::numbers::inv_pi : 0.5;
    for (int lower = df - 2; lower > 0; lower -= 2) inverse_beta_ *= (lower + 1.0) / lower;
  }

  [[nodiscard]] double t_tails(double t) const {
    const double x = df_ / (df_ + t * t);
    const double power = half_power(x, df_);
    if (power == 0 && x > 0) return 0;
    if (!(power >= kSmallestPower) || t == 0) return student_tails(t, df_);
    const double s = std::abs(t) * std::sqrt(x);
    const double v = s / (s + kBend);
    return std::min(1.0, power * (1 - v) * polynomial(v * stretch_ - 1));
  }

  /// The tail is the incomplete beta function I(x; df / 2, b) at b = df_model / 2. Raising b by 1 adds a positive term.
  [[nodiscard]] double f_tail(double f, int df_model) const {
    const double squares = f * df_model;
    const double x = df_ / (df_ + squares);
    const double power = half_power(x, df_);
    if (!(power >= kSmallestPower)) return fisher_tail(f, df_model, df_);
    const double rest = squares / (df_ + squares);
    const bool odd = df_model % 2 != 0;
    double tail = odd ? t_tails(std::sqrt(squares)) : power;
    double term = power * (odd ? 2 * std::sqrt(rest) * inverse_beta_ : 0.5 * df_ * rest);
    for (int twice_b = odd ? 1 : 2; twice_b < df_model; twice_b += 2) {
      tail += term;
      term *= rest * (df_ + twice_b) / (twice_b + 2);
    }
    return std::min(1.0, tail);
  }

 private:
  static constexpr int kTerms = 20;
  static constexpr double kBend = 5;

  /// Horner's rule in four independent chains.
  [[nodiscard]] double polynomial(double z) const {
    const double square = z * z;
    std::array<double, 4> chains{};
    for (int i = kTerms - 4; i >= 0; i -= 4) {
      for (int j = 0; j < 4; ++j) chains[j] = chains[j] * (square * square) + terms_[i + j];
    }
    return (chains[0] + z * chains[1]) + square * (chains[2] + z * chains[3]);
  }

  int df_ = 0;
  /// Maps the range of v to [0, 2].
  double stretch_ = 0;
  /// 1 / B(df / 2, 1 / 2).
  double inverse_beta_ = 0;
  std::array<double, kTerms> terms_{};
};

PValues::PValues(double df_residual) : df_(df_residual) {
  if (!(df_ >= 1 && df_ <= kMostTabulated)) return;
  static std::array<std::once_flag, kMostTabulated + 1> fitted;
  static std::array<Curve, kMostTabulated + 1> curves;
  const int df = static_cast<int>(df_);
  std::call_once(fitted[df], [df] { curves[df].fit(df); });
  curve_ = &curves[df];
}

double PValues::of_t(double t) const { return curve_ != nullptr ? curve_->t_tails(t) : student_tails(t, df_); }

double PValues::of_f(double f, int df_model) const {
  return curve_ != nullptr ? curve_->f_tail(f, df_model) : fisher_tail(f, df_model, df_);
}

}  // namespace manyfit::host
