#include <cmath>
#include <numbers>

#include "host/estimators/least_squares.hpp"
#include "host/runtime/engines.hpp"
#include "kernels/common/gated_solve.hpp"
#include "kernels/common/replicate_solve.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/compare.hpp"
#include "tests/support/samples.hpp"

// A shortcut that computed nonsense would fail its gate, and the general route would then give the right answer slowly.
// So these call the back end directly, and require that easy problems pass.
namespace manyfit::test {
namespace {

using kernels::Flag;
using kernels::Index;

using Shortcuts = EveryBackend;
INSTANTIATE_TEST_SUITE_P(, Shortcuts, ::testing::Values(variants().back()), ::testing::PrintToStringParamName());

struct Answer {
  Numbers values;
  std::vector<Flag> failed;
};

class Session {
 public:
  explicit Session(Backend backend) : engine_(host::open_engine(backend, 1, 0, {}).engine) {}

  kernels::Scope& scope() { return scope_; }

  template <class T>
  std::vector<T> fetch(const T* values, Index count) {
    std::vector<T> copy(count);
    worker_->download(copy.data(), values, count * Index{sizeof(T)});
    return copy;
  }

 private:
  std::unique_ptr<kernels::Engine> engine_;
  std::unique_ptr<kernels::Worker> worker_ = engine_->worker(1);
  kernels::Scope scope_{*worker_};
};

Answer cross_multiply(Backend backend, const Sample& sample, Index longest) {
  Session session(backend);
  kernels::Scope& scope = session.scope();
  std::vector<const double*> columns{scope.upload(sample.x)};
  while (std::ssize(columns) < sample.columns) columns.push_back(columns.back() + 1);
  const kernels::GatedSolve solve{.rows = {.offsets = scope.upload(sample.offsets),
                                           .longest = longest,
                                           .intercept = kernels::Intercept::kConstantColumn,
                                           .predictors = sample.columns,
                                           .x = scope.upload(columns),
                                           .x_layout = {.row_stride = sample.columns},
                                           .x_by_row = true,
                                           .y = scope.upload(sample.y),
                                           .y_layout = {},
                                           .weights = sample.weights.empty() ? nullptr : scope.upload(sample.weights),
                                           .weights_layout = {}},
                                  .rules = {.worst_precision = 1e-12},
                                  .fits = host::complete_fits(scope, {}, sample.problems(), sample.columns, {}),
                                  .failed = scope.make<Flag>(sample.problems())};
  scope.worker().cross_multiply(solve, {sample.problems()});
  return {session.fetch(solve.fits.estimate, sample.problems() * sample.columns),
          session.fetch(solve.failed, sample.problems())};
}

/// In a basis of cosines, which are orthonormal.
Answer resample(Backend backend, Index rows, Index coefficients, Index replicates) {
  Numbers basis;
  for (Index j = 1; j <= coefficients + 1; ++j) {
    for (Index i = 0; i < rows; ++i) {
      const double angle = std::numbers::pi * static_cast<double>(j * (2 * i + 1)) / static_cast<double>(2 * rows);
      basis.push_back(std::sqrt(2 / static_cast<double>(rows)) * std::cos(angle));
    }
  }
  Numbers identity(coefficients * coefficients);
  for (Index j = 0; j < coefficients; ++j) identity[j * coefficients + j] = 1;

  Session session(backend);
  kernels::Scope& scope = session.scope();
  kernels::ReplicateSolve solve;
  solve.rows.longest = rows;
  solve.rows.predictors = coefficients;
  solve.samples = {1};
  solve.keys = scope.upload(std::vector<std::uint64_t>{0x0123456789ABCDEF});
  solve.count = solve.replicates = replicates;
  solve.basis = scope.upload(basis);
  solve.basis_stride = rows;
  solve.estimate = scope.zeros<double>(coefficients);
  solve.residual_norm = scope.upload(Numbers{1});
  solve.to_coefficients = scope.upload(identity);
  solve.values = scope.make<double>(coefficients * replicates);
  solve.failed = scope.make<Flag>(replicates);
  scope.worker().resample(solve);
  return {session.fetch(solve.values, coefficients * replicates), session.fetch(solve.failed, replicates)};
}

TEST_P(Shortcuts, CrossProductsPassTheGateInEveryKernel) {
  struct Shape {
    Index problems;
    Index rows;
    Index columns;
  };
  for (const auto [problems, rows, columns] : {Shape{97, 21, 2},
                                               {130, 30, 9},
                                               {3, 70, 5},
                                               {3, 70, 12},
                                               {3, 90, 23},
                                               {2, 200, 40},
                                               {2, 4100, 3},
                                               {1, 4100, 12}}) {
    for (const bool weights : {false, true}) {
      SCOPED_TRACE(::testing::Message() << problems << " x " << rows << " x " << columns << ", weights " << weights);
      const Sample sample = random_sample({.sizes = Integers(problems, rows), .columns = columns, .weights = weights});
      const Answer actual = cross_multiply(Backend::kCuda, sample, rows);
      EXPECT_EQ(actual.failed, std::vector<Flag>(problems));
      EXPECT_TRUE(all_near(actual.values, cross_multiply(Backend::kCpu, sample, rows).values, 1e-11, 1));
    }
  }
}

TEST_P(Shortcuts, ReplicatesPassTheGateInEveryKernel) {
  for (const Index coefficients : {2, 5, 8, 10, 20, 63}) {
    const Index rows = coefficients == 2 ? 9001 : 700;
    const Answer actual = resample(Backend::kCuda, rows, coefficients, 33);
    EXPECT_EQ(actual.failed, std::vector<Flag>(33)) << coefficients << " coefficients";
    EXPECT_TRUE(all_near(actual.values, resample(Backend::kCpu, rows, coefficients, 33).values, 1e-12, 1))
        << coefficients << " coefficients";
  }
}

}  // namespace
}  // namespace manyfit::test
