#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/common/functors.hpp"
#include "kernels/common/source.hpp"

// The one interface that host code calls. Pointers are to the back end's memory unless a comment says otherwise.
// A failure throws manyfit::Error, or OutOfMemory where a smaller chunk may succeed.
namespace manyfit::kernels {

struct Factoring;
struct GatedSolve;
struct ReplicateSolve;

/// Rows sorted by key, ties in input order.
struct Grouping {
  /// Input rows in sorted order, in the back end's memory. Null if the input is sorted already.
  std::shared_ptr<const Index> order;
  /// Group g is positions [offsets[g], offsets[g + 1]) of that order, and first_rows[g] is its first input row.
  std::vector<Index> offsets;
  std::vector<Index> first_rows;
};

/// One ordered stream of work, used by one thread at a time. Operations may return before they have run.
class Worker {
 public:
  virtual ~Worker() = default;

  /// Scratch, aligned to 64 bytes. Released in stream order, and before the worker ends.
  virtual void* allocate(Index bytes) = 0;
  virtual void release(void* scratch) noexcept = 0;
  virtual void zero(void* to, Index bytes) = 0;
  /// `from` is host memory, and may change as soon as this returns.
  virtual void upload(void* to, const void* from, Index bytes) = 0;
  /// `to` is host memory, and is complete when this returns.
  virtual void download(void* to, const void* from, Index bytes) = 0;
  virtual void wait() = 0;

  /// Calls a functor for each item, as team.hpp describes.
  template <class Functor>
  void run(const Functor& functor, Items items) {
    if (items.count > 0) launch(Functors::kIndex<Functor>, &functor, items);
  }

  /// Writes, in order, the items whose flags[item] is set, and returns how many. `kept` is not `items.list`.
  virtual Index compact(const Flag* flags, Items items, Index* kept) = 0;
  /// Sorts rows by the sort_key of each of `keys` (in host memory; the first is the most significant).
  virtual Grouping group(std::span<const Source> keys, Index rows) = 0;
  /// picked[s * picks + k] = the value of rank ranks[s * picks + k], from 0, among the values of segment s that are not
  /// NaN; NaN for a negative rank. Segments have `length` values each, and may be reordered.
  virtual void order_statistics(double* values, Index segments, Index length, const Index* ranks, Index picks,
                                double* picked) = 0;
  /// Householder QR of each listed problem.
  virtual void factor(const Factoring& job, Items problems) = 0;

  // The two shortcuts, which host code takes only where Traits::shortcuts is set.

  /// Forms each listed problem's shifted cross-product and ends in `solve`.
  virtual void cross_multiply(const GatedSolve& solve, Items problems) = 0;
  /// Draws each replicate's counts, forms the cross-product that they weight and ends in `solve`.
  virtual void resample(const ReplicateSolve& solve) = 0;

 protected:
  /// `functor`, in host memory, is of the type at position `kind` in Functors.
  virtual void launch(int kind, const void* functor, Items items) = 0;
};

struct Traits {
  Memory memory = Memory::kHost;
  bool shortcuts = false;
  /// How many workers should run chunks side by side, and the bytes that a chunk should touch.
  int workers = 1;
  Index chunk_bytes = 0;
  /// Bytes that may stay allocated for a whole job, beside the chunks.
  Index resident_bytes = 0;
  /// Rough peak in double precision, for choosing a back end.
  double flops = 0;
};

/// A back end, opened for one job.
class Engine {
 public:
  virtual ~Engine() = default;

  [[nodiscard]] virtual Traits traits() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;
  /// A worker whose operations may use `threads` host threads. Any thread may use it.
  [[nodiscard]] virtual std::unique_ptr<Worker> worker(int threads) = 0;
  /// Memory that any worker may use, and that may outlive the engine.
  [[nodiscard]] virtual std::shared_ptr<void> allocate(Index bytes) = 0;
};

struct EngineRequest {
  bool tuned = true;
  int threads = 1;
  /// 0 for none.
  Index memory_limit = 0;
};

std::unique_ptr<Engine> open_cpu(const EngineRequest& request);
std::unique_ptr<Engine> open_eigen(const EngineRequest& request);

/// What the CUDA module exports as `manyfit_open_gpu`. Throws BackendUnavailable with the reason.
using OpenGpu = void (*)(const EngineRequest& request, std::unique_ptr<Engine>& engine);

}  // namespace manyfit::kernels
