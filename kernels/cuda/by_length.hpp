#pragma once

#include "kernels/common/rows.hpp"
#include "kernels/cuda/stream.hpp"

namespace manyfit::kernels::gpu {

/// Problems of at most `limit` rows, and the others, each in no particular order. Keeping them apart stops one giant
/// from setting the grid and the scratch of many tiny ones. Waits for the stream if there may be both kinds.
class ByLength {
 public:
  ByLength(Stream& stream, const Rows& rows, Items problems, Index limit);

  [[nodiscard]] Items short_ones() const { return short_; }
  [[nodiscard]] Items long_ones() const { return long_; }

 private:
  Buffer<Index> list_;
  Items short_;
  Items long_;
};

}  // namespace manyfit::kernels::gpu
