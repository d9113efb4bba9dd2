#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "host/inference/outcome.hpp"
#include "kernels/cpu/thread_pool.hpp"

namespace manyfit::host {

/// Makes a result table in which each problem has a run of rows: add the columns, fill them, and finish.
class TableBuilder {
 public:
  TableBuilder(const Outcome& outcome, Index rows_each);
  /// Problem i has rows [offsets[i], offsets[i + 1]).
  TableBuilder(const Outcome& outcome, std::vector<Index> offsets);

  [[nodiscard]] Index first_row(Index problem) const {
    return offsets_.empty() ? problem * rows_each_ : offsets_[problem];
  }
  [[nodiscard]] Index rows() const { return first_row(outcome_.problems); }

  /// Adds a column that shares `values`, which have one entry for each row.
  template <class T>
  T* share(std::string name, const Values<T>& values) {
    const Values<T> on_host = values.on_host();
    columns_.emplace_back(std::move(name), column_of(on_host));
    return on_host.data();
  }

  // These add a column for the caller to fill.
  double* numbers(std::string name) { return share(std::move(name), Values<double>::uninitialised(rows())); }
  Index* integers(std::string name) { return share(std::move(name), Values<Index>::uninitialised(rows())); }
  std::int32_t* categories(std::string name, std::vector<std::string> labels);

  [[nodiscard]] int threads() const { return pool_.size(); }

  /// Calls body(problem, thread) for every problem, on several threads if the table is large.
  template <class Body>
  void for_each_problem(const Body& body) {
    constexpr Index kRowsPerTask = 16384;
    const Index problems = outcome_.problems;
    const Index tasks = std::min(problems, 1 + rows() / kRowsPerTask);
    pool_.run(tasks, [&](Index task, int thread) {
      const Index end = (task + 1) * problems / tasks;
      for (Index problem = task * problems / tasks; problem < end; ++problem) body(problem, thread);
    });
  }

  /// The key columns, then the added ones. A key whose name is taken gets the suffix `_key`.
  [[nodiscard]] Table finish();

  template <class T>
  [[nodiscard]] static Column column_of(const Values<T>& values) {
    Column column = Column::of(values.data(), values.size);
    column.owner = values.owner;
    return column;
  }

 private:
  [[nodiscard]] std::string key_name(std::string name, const Table& earlier) const;

  const Outcome& outcome_;
  Index rows_each_ = 0;
  std::vector<Index> offsets_;
  kernels::ThreadPool pool_;
  std::vector<std::pair<std::string, Column>> columns_;
};

}  // namespace manyfit::host
