#pragma once

#include <cstdint>
#include <vector>

// What an expert would write by hand with Eigen: buffers reused, threads over problems or replicates, and fixed-size
// matrices for the benchmark's narrow widths.
namespace bench {

/// A stack of column-major matrices, whose first column is the intercept's, and their responses.
struct Data {
  std::int64_t problems = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<double> x;
  std::vector<double> y;
};

/// Problems x columns each. For a bootstrap, the standard errors are the replicates' standard deviations.
struct Answers {
  std::vector<double> estimate;
  std::vector<double> std_error;
};

#pragma GCC visibility push(default)

void groups_by_qr(const Data& data, int threads, Answers& answers);
void groups_by_cholesky(const Data& data, int threads, Answers& answers);

// The pairs bootstrap of the first problem.

/// Gathers each resample's rows and factors them.
void bootstrap_by_qr(const Data& data, std::int64_t replicates, int threads, Answers& answers);
/// Weighs each row's products by its count.
void bootstrap_by_counts(const Data& data, std::int64_t replicates, int threads, Answers& answers);
/// Packs the rows that were drawn, scaled by the roots of their counts, and multiplies those.
void bootstrap_by_drawn_rows(const Data& data, std::int64_t replicates, int threads, Answers& answers);

#pragma GCC visibility pop

}  // namespace bench
