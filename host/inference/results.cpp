#include "manyfit/results.hpp"

#include "host/inference/table_builder.hpp"
#include "manyfit/errors.hpp"

namespace manyfit {
namespace {

template <class T>
std::span<const T> span_of(const host::Values<T>& values) {
  return {values.data(), static_cast<std::size_t>(values.size)};
}

}  // namespace

Results::Results(std::shared_ptr<const host::Outcome> outcome) : outcome_(std::move(outcome)) {}

std::int64_t Results::size() const { return outcome_->problems; }
const std::vector<std::string>& Results::terms() const { return outcome_->terms; }
Backend Results::backend() const { return outcome_->backend; }
std::span<const std::int64_t> Results::group_rows() const { return outcome_->group_rows; }
std::span<const double> Results::estimate() const { return span_of(outcome_->estimate); }
std::span<const double> Results::std_error() const { return span_of(outcome_->std_error); }
std::span<const Status> Results::status() const { return span_of(outcome_->status); }

Status Results::status(std::int64_t problem) const {
  if (problem < 0 || problem >= size()) {
    throw InvalidArgument("There is no problem " + std::to_string(problem) + ": the " + std::to_string(size()) +
                          " problems are numbered from 0.");
  }
  const host::Values<Status>& all = outcome_->status;
  return host::Values<Status>{{all.owner, all.data() + problem}, 1, all.memory}.on_host()[0];
}

std::shared_ptr<const host::Outcome> Results::numbered_outcome() const {
  auto outcome = std::make_shared<host::Outcome>(*outcome_);
  outcome->keys = {};
  outcome->numbered = true;
  return outcome;
}

Table Fit::rows() const {
  if (!outcome().fitted) {
    throw InvalidArgument("Fitted values and residuals were not computed. Fit with the option rows set.");
  }
  Table table;
  table.add("fitted", host::TableBuilder::column_of(outcome().fitted.on_host()));
  table.add("residual", host::TableBuilder::column_of(outcome().residual.on_host()));
  return table;
}

}  // namespace manyfit
