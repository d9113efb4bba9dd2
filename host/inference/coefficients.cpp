#include <bit>
#include <cmath>
#include <unordered_map>

#include "host/inference/distributions.hpp"
#include "host/inference/p_values.hpp"
#include "host/inference/reasons.hpp"
#include "host/inference/summaries.hpp"
#include "host/inference/table_builder.hpp"
#include "kernels/common/scalar.hpp"
#include "manyfit/results.hpp"

namespace manyfit {
namespace host {
namespace {

using kernels::kNaN;
using kernels::Note;

/// The distribution of estimate / std_error: Student's t or, with infinite degrees of freedom, the normal.
struct Pivot {
  Pivot(double df, double level)
      : normal(std::isinf(df)), critical(normal ? normal_critical(level) : student_critical(level, df)), tests(df) {}

  [[nodiscard]] double p_value(double statistic) const {
    return normal ? normal_tails(statistic) : tests.of_t(statistic);
  }

  bool normal;
  double critical;
  PValues tests;
};

/// Why none of a problem's estimates can be tested.
Reason untestable(const Summaries& fits, Index problem) {
  if (fits.logistic) return Reason::kNone;
  if (fits.df_residual(problem) <= 0) return Reason::kNoResidualDf;
  if (fits.residual_norm[problem] != 0) return Reason::kNone;
  return fits.model_norm[problem] == 0 ? Reason::kConstantResponse : Reason::kExactFit;
}

/// Where each problem's rows start, if only the chosen terms have one.
std::vector<Index> chosen_offsets(const Outcome& outcome) {
  const Index terms = std::ssize(outcome.terms);
  std::vector<Index> offsets(outcome.problems + 1);
  for (Index problem = 0; problem < outcome.problems; ++problem) {
    const Note* notes = outcome.notes.data() + problem * terms;
    offsets[problem + 1] = offsets[problem] + terms - std::count(notes, notes + terms, Note::kNotChosen);
  }
  return offsets;
}

Table tested_coefficients(const Outcome& outcome, TableBuilder table) {
  const Summaries fits(outcome);
  const Index terms = std::ssize(outcome.terms);
  const auto estimates = outcome.estimate.on_host();
  const auto std_errors = outcome.std_error.on_host();
  const auto notes = outcome.notes.on_host();
  const bool every_term = table.rows() == estimates.size;

  std::int32_t* term = table.categories("term", outcome.terms);
  double* estimate = every_term ? table.share("estimate", estimates) : table.numbers("estimate");
  double* std_error = every_term ? table.share("std_error", std_errors) : table.numbers("std_error");
  double* statistic = table.numbers("statistic");
  double* p_value = table.numbers("p_value");
  double* conf_low = table.numbers("conf_low");
  double* conf_high = table.numbers("conf_high");
  std::int32_t* note = table.categories("note", reason_labels());

  std::vector<std::unordered_map<Index, Pivot>> pivots(table.threads());
  table.for_each_problem([&](Index problem, int thread) {
    const Status status = fits.status[problem];
    const Reason obstacle = has_estimates(status) ? untestable(fits, problem) : Reason::kNone;
    const Pivot* pivot = nullptr;
    if (has_estimates(status) && obstacle != Reason::kNoResidualDf) {
      const double df = fits.logistic ? kernels::kInfinity : fits.df_residual(problem);
      pivot = &pivots[thread].try_emplace(std::bit_cast<Index>(df), df, outcome.level).first->second;
    }
    Index row = table.first_row(problem);
    for (Index j = 0; j < terms; ++j) {
      const Index cell = problem * terms + j;
      const Note remark = notes ? notes[cell] : Note::kNone;
      if (remark == Note::kNotChosen) continue;
      const double value = estimates[cell];
      const double error = std_errors[cell];
      if (!every_term) {
        estimate[row] = value;
        std_error[row] = error;
      }
      const bool ordinary = pivot != nullptr && obstacle == Reason::kNone && !std::isnan(value) && error > 0;
      Reason reason = Reason::kNone;
      if (!ordinary) {
        reason = reason_for(status, remark, !std::isnan(value));
        if (reason == Reason::kNone) reason = obstacle != Reason::kNone ? obstacle : Reason::kOutOfRange;
      }
      const double margin = pivot != nullptr ? pivot->critical * error : kNaN;
      term[row] = static_cast<std::int32_t>(j);
      statistic[row] = ordinary ? value / error : kNaN;
      p_value[row] = ordinary ? pivot->p_value(statistic[row]) : kNaN;
      conf_low[row] = value - margin;
      conf_high[row] = value + margin;
      note[row++] = static_cast<std::int32_t>(reason);
    }
  });
  return table.finish();
}

}  // namespace
}  // namespace host

Table Fit::coefficients() const { return host::tested_coefficients(outcome(), {outcome(), std::ssize(terms())}); }

Table Selection::coefficients() const {
  return host::tested_coefficients(outcome(), {outcome(), host::chosen_offsets(outcome())});
}

}  // namespace manyfit
