#pragma once

// Boost.Math's distributions, behind a header that is quick to compile. A NaN argument gives NaN.
namespace manyfit::host {

/// P(|T| > |t|) for Student's t.
double student_tails(double t, double df);
/// The t with P(|T| < t) = level.
double student_critical(double level, double df);
/// P(F > f).
double fisher_tail(double f, double df_model, double df_residual);
/// P(|Z| > |z|) for the standard normal.
double normal_tails(double z);
/// The z with P(|Z| < z) = level.
double normal_critical(double level);

}  // namespace manyfit::host
