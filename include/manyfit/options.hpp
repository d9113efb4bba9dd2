#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "manyfit/export.hpp"
#include "manyfit/types.hpp"

namespace manyfit {

enum class Backend : std::uint8_t {
  kAuto,      ///< kCpu or kCuda, by estimated cost.
  kCpu,       ///< Threads and SIMD.
  kCuda,      ///< Fused GPU kernels.
  kEigen,     ///< Plain Householder QR: the reference.
  kCusolver,  ///< Plain Householder QR on the GPU.
};

enum class Estimator : std::uint8_t { kOls, kLogistic };
enum class BootstrapMethod : std::uint8_t { kPairs };
enum class Interval : std::uint8_t { kBca, kPercentile };
enum class SelectMethod : std::uint8_t { kBoth, kForward, kBackward };
enum class Criterion : std::uint8_t { kAic, kBic };

/// The name that Python, the command line and the tables use for a value of one of the enums above, or of Status.
template <class Enum>
[[nodiscard]] MANYFIT_API std::string_view name_of(Enum value);

/// The reverse. Throws InvalidArgument, listing the valid names.
template <class Enum>
[[nodiscard]] MANYFIT_API Enum from_name(std::string_view name);

/// Told the share of the work that is done, from 0 to 1, on the calling thread, at most some twenty times a second.
/// Returning false stops the job, which throws Cancelled.
using Progress = std::function<bool(double)>;

struct FitOptions {
  /// One fit for each distinct combination of these columns.
  std::vector<std::string> by = {};
  /// A column of precision weights, as in R's lm.
  std::string weights = {};
  /// A column of row counts: a row stands for that many identical rows.
  std::string frequency = {};
  Estimator estimator = Estimator::kOls;
  double level = 0.95;
  /// Also compute Fit::rows(), which needs the data and so cannot be done after the call.
  bool rows = false;
  Backend backend = Backend::kAuto;
  /// 0 means the CPUs that this process may use.
  int threads = 0;
  /// Working memory to aim for, in bytes; 0 leaves it to the back end. A chunk always holds at least one problem.
  std::int64_t memory_limit = 0;
  Progress progress = {};
};

// Fields without a comment below mean what they do in FitOptions.

struct LstsqOptions {
  double level = 0.95;
  bool rows = false;
  /// kDevice leaves Fit::estimate(), std_error() and status() on the GPU, and needs a GPU back end.
  Memory results = Memory::kHost;
  Backend backend = Backend::kAuto;
  int threads = 0;
  std::int64_t memory_limit = 0;
  Progress progress = {};
};

struct BootstrapOptions {
  std::vector<std::string> by = {};
  std::string weights = {};
  std::string frequency = {};
  Estimator estimator = Estimator::kOls;
  std::int64_t replicates = 1999;
  BootstrapMethod method = BootstrapMethod::kPairs;
  /// BCa corrects the percentile interval for bias and skewness (Efron, 1987).
  Interval interval = Interval::kBca;
  double level = 0.95;
  /// Without one, a fresh seed is drawn; Bootstrap::seed() reports it.
  std::optional<std::uint64_t> seed = std::nullopt;
  /// Resamples of your own, for a job of one problem without `frequency`: one run of n positions among its n used rows,
  /// from 0, for each replicate. They replace the random stream and set the number of replicates.
  std::span<const std::int64_t> indices = {};
  /// Also keep Bootstrap::replicates(), which takes problems x replicates x terms values.
  bool keep_replicates = false;
  Backend backend = Backend::kAuto;
  int threads = 0;
  std::int64_t memory_limit = 0;
  Progress progress = {};
};

struct SelectOptions {
  std::vector<std::string> by = {};
  std::string weights = {};
  std::string frequency = {};
  SelectMethod method = SelectMethod::kBoth;
  Criterion criterion = Criterion::kAic;
  /// The terms to start from, such as "a + b" or "1". By default kForward starts from none and the others from all.
  std::optional<std::string> start = std::nullopt;
  /// Terms that always stay, written like `start`.
  std::string forced = {};
  double level = 0.95;
  Backend backend = Backend::kAuto;
  int threads = 0;
  std::int64_t memory_limit = 0;
  Progress progress = {};
};

}  // namespace manyfit
