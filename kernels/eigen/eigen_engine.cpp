#include <Eigen/QR>
#include <stdexcept>

#include "kernels/cpu/host_worker.hpp"
#include "kernels/cpu/launch.hpp"

// The reference back end: Eigen's Householder QR of each whole problem, and the functors on scalars.
namespace manyfit::kernels {
namespace {

void factor_problem(const Factoring& job, Index problem) {
  const Span span(job.rows, problem, 0, job.rows.longest);
  const Index q = job.rows.slots();
  Eigen::MatrixXd matrix(span.count, q);
  for (Index slot = 0; slot < q; ++slot) {
    for (Index row = 0; row < span.count; ++row) {
      const ScalarCursor at{row};
      matrix(row, slot) = job.entry(span, problem, at, slot, job.root_weight(span, problem, at));
    }
  }
  const Eigen::HouseholderQR<Eigen::Ref<Eigen::MatrixXd>> in_place(matrix);
  double* r = job.factors + problem * q * q;
  for (Index j = 0; j < q; ++j) {
    for (Index k = 0; k < q; ++k) r[j * q + k] = j <= k && j < span.count ? matrix(j, k) : 0;
  }
}

class EigenWorker final : public HostWorker {
 public:
  using HostWorker::HostWorker;

  void factor(const Factoring& job, Items problems) override {
    crew().pool().run(problems.count, [&](Index i, int /*thread*/) { factor_problem(job, problems[i]); });
  }
  void cross_multiply(const GatedSolve& /*solve*/, Items /*problems*/) override { refuse_shortcut(); }
  void resample(const ReplicateSolve& /*solve*/) override { refuse_shortcut(); }

 private:
  void launch(int kind, const void* functor, Items items) override {
    launch_on_host<SerialTeam>(crew(), kind, functor, items);
  }
  [[noreturn]] static void refuse_shortcut() { throw std::logic_error("The reference back end takes no shortcut."); }
};

class EigenEngine final : public HostEngine {
 public:
  explicit EigenEngine(const EngineRequest& request) : HostEngine(request, 2e9) {}

  [[nodiscard]] std::string description() const override { return thread_count() + ", Householder QR"; }
  [[nodiscard]] std::unique_ptr<Worker> worker(int threads) override { return std::make_unique<EigenWorker>(threads); }
};

}  // namespace

std::unique_ptr<Engine> open_eigen(const EngineRequest& request) { return std::make_unique<EigenEngine>(request); }

}  // namespace manyfit::kernels
