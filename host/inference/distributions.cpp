#include "host/inference/distributions.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <cmath>
#include <numbers>

namespace manyfit::host {
namespace {

namespace math = boost::math;
namespace policies = boost::math::policies;

using Policy = policies::policy<policies::promote_double<false>, policies::domain_error<policies::ignore_error>,
                                policies::overflow_error<policies::ignore_error>>;
using Student = math::students_t_distribution<double, Policy>;

}  // namespace

double student_tails(double t, double df) { return 2 * cdf(complement(Student(df), std::abs(t))); }

double student_critical(double level, double df) { return quantile(complement(Student(df), (1 - level) / 2)); }

double fisher_tail(double f, double df_model, double df_residual) {
  const double ratio = f * (df_model / df_residual);
  if (std::isnan(ratio)) return ratio;
  // Pass whichever of x and 1 - x is the smaller, as that one has all its digits.
  return ratio > 1 ? math::ibeta(df_residual / 2, df_model / 2, 1 / (1 + ratio), Policy())
                   : math::ibetac(df_model / 2, df_residual / 2, ratio / (1 + ratio), Policy());
}

double normal_tails(double z) { return std::erfc(std::abs(z) / std::numbers::sqrt2); }

double normal_critical(double level) { return std::numbers::sqrt2 * math::erf_inv(level, Policy()); }

}  // namespace manyfit::host
