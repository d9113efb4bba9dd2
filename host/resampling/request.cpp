#include "host/resampling/request.hpp"

#include <algorithm>

#include "host/runtime/host_access.hpp"

namespace manyfit::host {
namespace {

constexpr Index kMostReplicates = 100'000'000;
/// One replicate of this many takes most of a minute, and cannot be interrupted.
constexpr double kMostObservations = 1e10;

/// Over all problems, counting a row `frequency` times.
double count_observations(const Design& design) {
  double total = 0;
  evaluate_on_host(
      design.program, design.rows, [&](Index /*first*/, Index count, auto outputs, const kernels::Flag* complete) {
        const auto value = [&](int output, Index row) { return output < 0 ? 1 : outputs.begin()[output][row]; };
        for (Index row = 0; row < count; ++row) {
          if (complete[row] != 0 && value(design.weights, row) > 0) total += value(design.frequency, row);
        }
      });
  return total;
}

Index replicates_in(std::span<const Index> indices, const Job& job) {
  if (job.problems() != 1 || job.design().frequency >= 0) {
    throw InvalidArgument("indices need a job of one problem, without frequency.");
  }
  const auto rows = static_cast<Index>(count_observations(job.design()));
  if (rows == 0 || std::ssize(indices) % rows != 0) {
    throw InvalidArgument("indices has " + std::to_string(indices.size()) + " values, but needs " +
                          std::to_string(rows) + " for each replicate: one for each row that the fit uses.");
  }
  const auto stray = std::ranges::find_if(indices, [&](Index row) { return row < 0 || row >= rows; });
  if (stray != indices.end()) {
    throw InvalidArgument("indices[" + std::to_string(stray - indices.begin()) + "] is " + std::to_string(*stray) +
                          ", but the rows that the fit uses are 0 to " + std::to_string(rows - 1) + ".");
  }
  return std::ssize(indices) / rows;
}

}  // namespace

Index checked_replicates(Job& job, const BootstrapOptions& options) {
  const Index replicates = options.indices.empty() ? options.replicates : replicates_in(options.indices, job);
  if (replicates < 1 || replicates > kMostReplicates) {
    throw InvalidArgument("replicates is " + std::to_string(replicates) + ", but must be from 1 to " +
                          std::to_string(kMostReplicates) + ".");
  }
  if (job.design().frequency < 0) return replicates;
  const double observations = count_observations(job.design());
  job.scale_work(std::max(1.0, observations / static_cast<double>(job.design().rows + 1)));
  if (observations > kMostObservations) {
    throw InvalidArgument(
        "frequency adds up to more than 1e10 observations, and a replicate draws each of them. Are these precision "
        "weights? Then pass them as weights.");
  }
  return replicates;
}

}  // namespace manyfit::host
