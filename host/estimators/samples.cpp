#include "host/estimators/samples.hpp"

#include <algorithm>

#include "kernels/common/screening.hpp"

namespace manyfit::host {
namespace {

using kernels::Flag;
using kernels::Items;
using kernels::Layout;
using kernels::Source;

/// The tolerances of the rank rule.
kernels::Rules rules_of(kernels::Scope& scope, const Design& design) {
  constexpr double kDouble = 1e-12;
  constexpr double kSingle = 1e-7;
  constexpr double kRoundedFile = 1e-7;
  const Index slots = design.predictors() + 2;
  std::vector<double> precision(static_cast<std::size_t>(slots), kDouble);
  std::vector<double> rounding(precision.size(), 0.0);
  const auto first = design.coefficients.end() - design.predictors();
  for (Index j = 0; j < design.predictors(); ++j) {
    if (first[j].single_precision) precision.begin()[j + 1] = kSingle;
    if (first[j].from_data) rounding.begin()[j + 1] = kRoundedFile;
  }
  return {.precision = scope.upload(precision),
          .rounding = scope.upload(rounding),
          .worst_precision = std::ranges::max(precision)};
}

class Loader {
 public:
  explicit Loader(Chunk& chunk)
      : chunk_(chunk),
        scope_(chunk.scope()),
        design_(chunk.job().design()),
        staged_(chunk.staged()),
        columns_(design_.program.copies.size()),
        computed_(columns_.size()) {
    samples_.rows = {.offsets = chunk.offsets(),
                     .offsets_base = chunk.range().first_row,
                     .longest = chunk.range().longest,
                     .intercept = design_.intercept,
                     .predictors = design_.predictors()};
    samples_.rules = rules_of(scope_, design_);
    samples_.count = chunk.problems();
    samples_.total_rows = chunk.range().rows;
  }

  Samples load(Screening screening) {
    borrow_plain_columns();
    samples_.unchecked =
        screening == Screening::kIfCopied && std::ranges::count(columns_, nullptr) == 0 && copies_every_input();
    if (!samples_.unchecked) {
      auto* complete = scope_.make<Flag>(samples_.total_rows);
      evaluate(staged_.list, complete);
      if (screening == Screening::kAllRows) {
        samples_.complete = complete;
      } else {
        drop_unusable_rows(complete);
        tally();
      }
    }
    samples_.rows.x = scope_.upload(columns_.data(), design_.predictors());
    samples_.rows.y = column(design_.predictors());
    return samples_;
  }

 private:
  [[nodiscard]] const double* column(Index output) const { return output < 0 ? nullptr : columns_.begin()[output]; }

  /// Whether the fit itself sees every value that could make a row incomplete.
  [[nodiscard]] bool copies_every_input() const {
    std::vector<int> copies = design_.program.copies;
    std::ranges::sort(copies);
    return std::unique(copies.begin(), copies.end()) - copies.begin() == std::ssize(design_.program.inputs);
  }

  /// Reads float64 columns where they lie. The predictors share one layout, so strided ones come all or not at all.
  void borrow_plain_columns() {
    if (staged_.list != nullptr) return;
    const auto plain = [&](Index output) -> const Source* {
      const int input = design_.program.copies.begin()[output];
      const Source* source = input < 0 ? nullptr : &staged_.sources.begin()[input];
      const bool suits =
          source != nullptr && source->type == Type::kFloat64 && (source->run == 0 || source->run_stride != 0);
      return suits ? source : nullptr;
    };
    const auto layout = [](const Source* source) {
      return Layout{source->stride, source->run == 0 ? 0 : source->run_stride};
    };
    const auto borrow = [&](Index output, const Source* source) {
      columns_.begin()[output] = static_cast<const double*>(source->data) + source->position(staged_.first);
    };
    const auto has_layout = [&](Index output, const Layout& wanted) {
      const Source* source = plain(output);
      return source != nullptr && layout(source).row_stride == wanted.row_stride &&
             layout(source).sample_stride == wanted.sample_stride;
    };

    kernels::Rows& rows = samples_.rows;
    bool alike = rows.predictors > 0 && plain(0) != nullptr;
    for (Index j = 1; alike && j < rows.predictors; ++j) alike = has_layout(j, layout(plain(0)));
    if (alike) rows.x_layout = layout(plain(0));
    rows.x_by_row = alike && rows.x_layout.row_stride != 1;
    for (Index j = 0; j < rows.predictors; ++j) {
      if (has_layout(j, rows.x_layout)) borrow(j, plain(j));
      rows.x_by_row = rows.x_by_row && column(j) == column(0) + j;
    }
    if (const Source* response = plain(rows.predictors)) {
      rows.y_layout = layout(response);
      borrow(rows.predictors, response);
    }
  }

  /// Computes the columns that are not borrowed.
  void evaluate(const Index* list, Flag* complete) {
    const Index stride = kernels::round_up(chunk_.range().rows, 8) + 8;
    auto* next = scope_.make<double>(std::ranges::count(columns_, nullptr) * stride);
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      if (columns_[j] == nullptr) columns_[j] = computed_[j] = std::exchange(next, next + stride);
    }
    const Program& program = design_.program;
    const kernels::Evaluate evaluate{.tape = scope_.upload(program.tape),
                                     .length = std::ssize(program.tape),
                                     .registers = program.registers,
                                     .sources = scope_.upload(staged_.sources),
                                     .first = staged_.first,
                                     .list = list,
                                     .rows = samples_.total_rows,
                                     .outputs = scope_.upload(computed_),
                                     .complete = complete};
    chunk_.worker().run(evaluate, evaluate.items());
  }

  /// Rows really go, so that a problem gives the same bits and the same resamples as it would without them.
  void drop_unusable_rows(Flag* usable) {
    kernels::Worker& worker = chunk_.worker();
    Job& job = chunk_.job();
    const Items all{samples_.total_rows};
    if (all.count == 0) return;
    kernels::Scope lists(worker);
    auto* positions = lists.make<Index>(all.count);
    Items kept{worker.compact(usable, all, positions), positions};
    if (kept.count < all.count) {
      job.expects_missing = true;
      double* dropped = chunk_.bind(job.require(job.outcome().dropped, job.problems()));
      worker.run(kernels::RecountRows{{}, samples_.rows, kept, nullptr, dropped}, {samples_.count});
    }
    if (design_.weights >= 0 || design_.frequency >= 0) {
      worker.run(kernels::DropWeightless{{}, column(design_.weights), column(design_.frequency), usable}, all);
      kept.count = worker.compact(usable, all, positions);
    }
    if (kept.count == all.count) return;

    kernels::Rows& rows = samples_.rows;
    auto* offsets = scope_.make<Index>(samples_.count + 1);
    worker.run(kernels::RecountRows{{}, rows, kept, offsets, nullptr}, {samples_.count});
    worker.run(kernels::LocateRows{{}, staged_.first, staged_.list, positions, positions}, {kept.count});
    rows.offsets = offsets;
    rows.offsets_base = 0;
    rows.x_layout = rows.y_layout = {};
    rows.x_by_row = false;
    samples_.total_rows = kept.count;
    std::ranges::copy(computed_, columns_.begin());
    evaluate(positions, nullptr);
  }

  void tally() {
    samples_.weights = column(design_.weights);
    samples_.frequency = column(design_.frequency);
    samples_.rows.weights = samples_.weights != nullptr ? samples_.weights : samples_.frequency;
    if (samples_.rows.weights == nullptr && design_.baselines.empty()) return;

    Job& job = chunk_.job();
    std::vector<double*> totals(kernels::TallyRows::kFixedSums);
    if (samples_.frequency != nullptr) samples_.rules.observations = totals[0] = scope_.make<double>(samples_.count);
    if (samples_.weights != nullptr) totals[1] = chunk_.bind(job.require(job.outcome().log_weights, job.problems()));
    std::vector<const double*> indicators;
    for (const Baseline& baseline : design_.baselines) {
      indicators.push_back(column(baseline.output));
      totals.push_back(scope_.make<double>(samples_.count));
    }
    const bool both = samples_.weights != nullptr && samples_.frequency != nullptr;
    const kernels::TallyRows tally{
        .rows = samples_.rows,
        .weights = samples_.weights,
        .frequency = samples_.frequency,
        .product = both ? scope_.make<double>(samples_.total_rows) : nullptr,
        .indicators = scope_.upload(indicators),
        .indicator_count = std::ssize(indicators),
        .sums = scope_.make<double>(samples_.count * samples_.rows.parts() * std::ssize(totals))};
    double* const* uploaded = scope_.upload(totals);
    chunk_.worker().run(tally, {samples_.count});
    chunk_.worker().run(kernels::SumParts{{}, samples_.rows, tally.sums, std::ssize(totals), uploaded},
                        {samples_.count});
    samples_.baseline_rows = uploaded + kernels::TallyRows::kFixedSums;
    if (both) samples_.rows.weights = tally.product;
  }

  Chunk& chunk_;
  kernels::Scope& scope_;
  const Design& design_;
  const StagedRows& staged_;
  /// For each output: where it is, and the same if it is not borrowed.
  std::vector<const double*> columns_;
  std::vector<double*> computed_;
  Samples samples_;
};

}  // namespace

Samples load_samples(Chunk& chunk, Screening screening) { return Loader(chunk).load(screening); }

}  // namespace manyfit::host
