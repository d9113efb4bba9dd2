#include <cmath>

#include "host/inference/p_values.hpp"
#include "host/inference/summaries.hpp"
#include "host/inference/table_builder.hpp"
#include "kernels/common/criteria.hpp"
#include "manyfit/results.hpp"

namespace manyfit {
namespace host {
namespace {

using kernels::kNaN;

struct Statistics {
  double rss = kNaN;
  double sigma = kNaN;
  double r_squared = kNaN;
  double adj_r_squared = kNaN;
  double f_statistic = kNaN;
  double f_p_value = kNaN;
  double log_lik = kNaN;
  double aic = kNaN;
  double bic = kNaN;
  double deviance = kNaN;
  double null_deviance = kNaN;
};

double square(double value) { return value * value; }

/// Works with ratios of norms, which stay in range where their squares would not.
Statistics least_squares_statistics(const Summaries& fits, Index problem) {
  const double n = fits.n[problem];
  const int rank = fits.rank[problem];
  const int df_model = rank - int{fits.intercept[problem] >= 0};
  const double df_residual = fits.df_residual(problem);
  const double residual = fits.residual_norm[problem];
  const double model = df_model > 0 ? fits.model_norm[problem] : 0.0;

  Statistics out;
  out.rss = square(residual);
  // 0 / 0 leaves a constant response without R².
  out.r_squared = 1 / (1 + square(residual / model));
  if (df_residual > 0) {
    const double explained = square(model / residual);
    out.sigma = residual / std::sqrt(df_residual);
    out.adj_r_squared = out.r_squared - df_model / (df_residual * (1 + explained));
    if (df_model > 0 && residual > 0) {
      out.f_statistic = explained * df_residual / df_model;
      out.f_p_value = PValues(df_residual).of_f(out.f_statistic, df_model);
    }
  }
  out.log_lik = kernels::normal_log_lik(n, residual, fits.log_weight(problem));
  out.aic = kernels::normal_criterion(false, n, rank, residual, fits.log_weight(problem));
  out.bic = kernels::normal_criterion(true, n, rank, residual, fits.log_weight(problem));
  return out;
}

Statistics logistic_statistics(const Outcome& outcome, Index problem) {
  const double log_lik = outcome.log_lik[problem];
  const auto criterion = [&](bool bayesian) {
    return kernels::information_criterion(log_lik, outcome.rank[problem],
                                          kernels::parameter_cost(bayesian, outcome.n[problem]));
  };
  return {.log_lik = log_lik,
          .aic = criterion(false),
          .bic = criterion(true),
          .deviance = outcome.deviance[problem],
          .null_deviance = outcome.null_deviance[problem]};
}

/// Frequencies can sum to more than an integer holds.
Index as_count(double count) { return count < 0x1p63 ? static_cast<Index>(count) : INT64_MAX; }

std::vector<std::string> status_labels() {
  std::vector<std::string> labels;
  for (int code = static_cast<int>(Status::kOk); code <= static_cast<int>(Status::kInvalidResponse); ++code) {
    labels.emplace_back(name_of(static_cast<Status>(code)));
  }
  return labels;
}

Table models_table(const Outcome& outcome) {
  const Summaries fits(outcome);
  TableBuilder table(outcome, 1);
  std::int32_t* status = table.categories("status", status_labels());
  Index* n = table.integers("n");
  Index* n_dropped = table.integers("n_dropped");
  Index* rank = table.integers("rank");
  Index* df_residual = table.integers("df_residual");
  std::vector<std::pair<double*, double Statistics::*>> columns = {
      {table.numbers("rss"), &Statistics::rss},
      {table.numbers("sigma"), &Statistics::sigma},
      {table.numbers("r_squared"), &Statistics::r_squared},
      {table.numbers("adj_r_squared"), &Statistics::adj_r_squared},
      {table.numbers("f_statistic"), &Statistics::f_statistic},
      {table.numbers("f_p_value"), &Statistics::f_p_value},
      {table.numbers("log_lik"), &Statistics::log_lik},
      {table.numbers("aic"), &Statistics::aic},
      {table.numbers("bic"), &Statistics::bic}};
  if (fits.logistic) {
    columns.emplace_back(table.numbers("deviance"), &Statistics::deviance);
    columns.emplace_back(table.numbers("null_deviance"), &Statistics::null_deviance);
  }

  table.for_each_problem([&](Index problem, int /*thread*/) {
    const bool fitted = has_estimates(fits.status[problem]);
    status[problem] = static_cast<int>(fits.status[problem]) - static_cast<int>(Status::kOk);
    n[problem] = as_count(fits.n[problem]);
    n_dropped[problem] = fits.dropped ? as_count(fits.dropped[problem]) : 0;
    rank[problem] = fitted ? fits.rank[problem] : 0;
    df_residual[problem] = fitted ? n[problem] - rank[problem] : 0;
    Statistics found;
    if (fitted) found = fits.logistic ? logistic_statistics(outcome, problem) : least_squares_statistics(fits, problem);
    for (const auto& [column, member] : columns) column[problem] = found.*member;
  });
  return table.finish();
}

}  // namespace
}  // namespace host

Table Results::models() const { return host::models_table(outcome()); }

}  // namespace manyfit
