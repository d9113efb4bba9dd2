#include "host/runtime/chunk.hpp"

#include "host/runtime/staging.hpp"

namespace manyfit::host {

const StagedRows& Chunk::staged() {
  if (staged_) return *staged_;
  const Index* order = job_.grouping_.order ? job_.grouping_.order.get() + range_.first_row : nullptr;
  StagedRows rows{{}, range_.first_row, order};
  if (order != nullptr && job_.gathers_on_host_) {
    rows = {upload_gathered(scope_, job_.inputs_, {order, order + range_.rows})};
  } else if (job_.traits().memory == Memory::kDevice) {
    rows.sources = upload_rows(scope_, job_.inputs_, range_.first_row, range_.rows);
  } else {
    for (const Input& input : job_.inputs_) rows.sources.push_back(input.source);
  }
  return staged_.emplace(std::move(rows));
}

const Index* Chunk::offsets() {
  if (offsets_ == nullptr && !range_.is_even()) {
    const Index* own = job_.partition_.offsets + range_.first;
    offsets_ = job_.traits().memory == Memory::kHost ? own : scope_.upload(own, range_.count + 1);
  }
  return offsets_;
}

void Chunk::reach(double done) {
  const auto whole = static_cast<double>(job_.design().rows + job_.problems());
  job_.meter_.advance((done - done_) * static_cast<double>(range_.rows + range_.count) / whole);
  done_ = done;
}

void Chunk::finish() {
  for (const Delivery& delivery : deliveries_) worker().download(delivery.to, delivery.from, delivery.bytes);
  worker().wait();
  reach(1);
}

}  // namespace manyfit::host
