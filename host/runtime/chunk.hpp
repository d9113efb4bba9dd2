#pragma once

#include "host/runtime/job.hpp"

namespace manyfit::host {

/// A chunk's rows in the back end's memory: row i is row `first + i` of the sources or, with a list, row list[i].
struct StagedRows {
  std::vector<kernels::Source> sources;
  Index first = 0;
  const Index* list = nullptr;
};

/// Whole problems that one worker takes through an estimator. Inside it, problems count from 0.
class Chunk {
 public:
  Chunk(Job& job, kernels::Worker& worker, const Range& range) : job_(job), scope_(worker), range_(range) {}

  [[nodiscard]] Job& job() const { return job_; }
  [[nodiscard]] kernels::Worker& worker() const { return scope_.worker(); }
  /// Scratch that lasts as long as the chunk.
  [[nodiscard]] kernels::Scope& scope() { return scope_; }
  [[nodiscard]] const Range& range() const { return range_; }
  [[nodiscard]] Index problems() const { return range_.count; }

  /// Uploads on the first call, if the back end needs it.
  [[nodiscard]] const StagedRows& staged();
  /// The problems' offsets among the job's rows, in the back end's memory; null if they are all one size.
  [[nodiscard]] const Index* offsets();

  /// Where the back end should write this chunk's part of `values`, which has `each` entries for each problem.
  /// All of that part must be written; it reaches `values` by the end of the chunk.
  template <class T>
  [[nodiscard]] T* bind(const Values<T>& values, Index each = 1) {
    return bind_range(values, range_.first * each, range_.count * each);
  }
  /// The same for an array with an entry for each row, in sorted order.
  template <class T>
  [[nodiscard]] T* bind_rows(const Values<T>& values) {
    return bind_range(values, range_.first_row, range_.rows);
  }

  /// Reports that the chunk is `done`, from 0 to 1, and throws if the job was cancelled.
  void reach(double done);
  /// Lets the job be cancelled inside a long step.
  void poll() { reach(done_); }
  void finish();

 private:
  struct Delivery {
    void* to;
    const void* from;
    Index bytes;
  };

  template <class T>
  T* bind_range(const Values<T>& values, Index first, Index count) {
    if (values.memory == job_.traits().memory) return values.data() + first;
    T* scratch = scope_.make<T>(count);
    if (count > 0) deliveries_.push_back({values.data() + first, scratch, count * Index{sizeof(T)}});
    return scratch;
  }

  Job& job_;
  kernels::Scope scope_;
  Range range_;
  std::optional<StagedRows> staged_;
  const Index* offsets_ = nullptr;
  std::vector<Delivery> deliveries_;
  double done_ = 0;
};

}  // namespace manyfit::host
