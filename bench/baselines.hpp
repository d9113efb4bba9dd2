#pragma once

#include <cstdint>
#include <vector>

// Eigen loops as an expert would write them: built for this processor, with buffers reused and threads over problems or
// replicates. The general ones take any width and leave the products to Eigen's library routines. The specialised ones
// are the fastest that we could make for the benchmark's own shapes, with widths fixed at compile time or hand-made
// tiles.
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
/// Specialised: fixed-size matrices for 4 and 9 columns, and dot products up to 16.
void groups_by_fixed_cholesky(const Data& data, int threads, Answers& answers);

// The pairs bootstrap of the first problem.

/// Gathers each resample's rows and factors them.
void bootstrap_by_qr(const Data& data, std::int64_t replicates, int threads, Answers& answers);
/// Scales each row by the root of its count, and takes the Cholesky factor of the cross-product.
void bootstrap_by_counts(const Data& data, std::int64_t replicates, int threads, Answers& answers);
/// Specialised: weighs a cached tile of rows at a time, with dot products up to 16 columns.
void bootstrap_by_tiles(const Data& data, std::int64_t replicates, int threads, Answers& answers);
/// Specialised: packs the rows that were drawn, scaled by the roots of their counts, and multiplies those.
void bootstrap_by_drawn_rows(const Data& data, std::int64_t replicates, int threads, Answers& answers);

#pragma GCC visibility pop

}  // namespace bench
