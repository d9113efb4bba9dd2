#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <bit>
#include <climits>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_select.cuh>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/operations.hpp"
#include "manyfit/errors.hpp"

// Everything that needs CUB, which is slow to compile: compaction, grouping and order statistics.
namespace manyfit::kernels::gpu {
namespace {

using Key = unsigned long long;  // NOLINT(google-runtime-int): the type of CUDA's 64-bit atomics

/// Calls a CUB algorithm twice: to size its scratch, and to run.
template <class Algorithm>
void with_cub_scratch(Stream& stream, const char* doing, Algorithm algorithm) {
  std::size_t bytes = 0;
  check(algorithm(nullptr, bytes), doing);
  const Buffer<std::byte> scratch(stream, greater(Index{1}, static_cast<Index>(bytes)));
  check(algorithm(scratch.get(), bytes), doing);
}

template <class T>
T fetch(Stream& stream, const T* device) {
  T value{};
  stream.download(&value, device, sizeof value);
  return value;
}

struct ItemAt {
  Items items;
  MF_FN Index operator()(Index i) const { return items[i]; }
};

struct IsFlagged {
  const Flag* flags;
  MF_FN bool operator()(Index item) const { return flags[item] != 0; }
};

__device__ Key key_at(const Source& source, Index row) {
  return visit_values(source.type, source.data,
                      [&](const auto* values) { return sort_key(values[source.position(row)], source.type); });
}

/// Flags each position of `order` that starts a group, and reports whether any key is below the one before it.
__global__ void mark_starts(const Source* keys, Index key_count, Items order, Flag* starts, Flag* unsorted) {
  for_grid(order.count, [&](Index i) {
    bool start = i == 0;
    for (Index k = 0; k < key_count && !start; ++k) {
      const Key before = key_at(keys[k], order[i - 1]);
      const Key here = key_at(keys[k], order[i]);
      start = before != here;
      if (here < before && *unsorted == 0) *unsorted = 1;
    }
    starts[i] = Flag{start};
  });
}

/// Reads one key column in the given order, which it also writes out, and finds the bits in which keys differ.
__global__ void gather_keys(Source source, Items order, Key* keys, Index* rows, Key* varying) {
  const Key first = key_at(source, 0);
  Key differing = 0;
  for_grid(order.count, [&](Index i) {
    const Index row = order[i];
    rows[i] = row;
    keys[i] = key_at(source, row);
    differing |= keys[i] ^ first;
  });
  for (int distance = kWarp / 2; distance > 0; distance /= 2)
    differing |= __shfl_xor_sync(kAllLanes, differing, distance);
  if (lane_index() == 0) atomicOr(varying, differing);
}

__global__ void look_up(const Index* table, Index* positions, Index count) {
  for_grid(count, [&](Index i) { positions[i] = table[positions[i]]; });
}

/// One stable radix sort for each key, from the least significant, over the bits that vary.
std::shared_ptr<const Index> sort_rows(Stream& stream, std::span<const Source> keys, Index rows) {
  const auto allocate_order = [&] {
    return std::static_pointer_cast<Index>(stream.device().allocate(rows * Index{sizeof(Index)}));
  };
  const auto front = allocate_order();
  const auto back = allocate_order();
  const Buffer<Key> key_space(stream, 2 * rows + 1);
  Key* const varying = key_space.get() + 2 * rows;
  cub::DoubleBuffer<Key> values(key_space.get(), key_space.get() + rows);
  cub::DoubleBuffer<Index> order(front.get(), back.get());
  for (auto key = keys.rbegin(); key != keys.rend(); ++key) {
    stream.zero(varying, sizeof(Key));
    launch(stream, gather_keys, elementwise(stream, rows), *key,
           Items{rows, key == keys.rbegin() ? nullptr : order.Current()}, values.Current(), order.Current(), varying);
    const Key bits = fetch(stream, varying);
    if (bits == 0) continue;
    with_cub_scratch(stream, "sorting rows by key", [&](void* scratch, std::size_t& bytes) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, values, order, rows, std::countr_zero(bits),
                                             static_cast<int>(std::bit_width(bits)), stream.handle());
    });
  }
  return order.Current() == front.get() ? front : back;
}

/// Radix order puts a NaN first or last by its sign, so each becomes the positive one.
__global__ void send_nan_last(double* values, Index count) {
  for_grid(count, [&](Index i) {
    if (is_nan(values[i])) values[i] = __longlong_as_double(0x7FF8000000000000LL);
  });
}

__global__ void pick(const double* sorted, Index length, const Index* ranks, Index picks, Index count, double* picked) {
  for_grid(count, [&](Index i) {
    picked[i] = ranks[i] >= 0 && ranks[i] < length ? sorted[i / picks * length + ranks[i]] : kNaN;
  });
}

struct SegmentStart {
  int length;
  MF_FN int operator()(int segment) const { return segment * length; }
};

}  // namespace

Index compact(Stream& stream, const Flag* flags, Items items, Index* kept) {
  const Buffer<Index> count(stream, 1);
  const auto listed = thrust::make_transform_iterator(thrust::counting_iterator<Index>(0), ItemAt{items});
  with_cub_scratch(stream, "listing active problems", [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceSelect::If(scratch, bytes, listed, kept, count.get(), items.count, IsFlagged{flags},
                                 stream.handle());
  });
  return fetch(stream, count.get());
}

Grouping group(Stream& stream, std::span<const Source> keys, Index rows) {
  Grouping grouping{.order = nullptr, .offsets = {0}, .first_rows = {}};
  if (rows == 0) return grouping;
  const Index key_count = std::ssize(keys);
  const Buffer<Source> sources(stream, key_count);
  stream.upload(sources.get(), keys.data(), key_count * Index{sizeof(Source)});
  const Buffer<Flag> starts(stream, rows + 1);
  Flag* const unsorted = starts.get() + rows;
  const auto mark = [&] {
    launch(stream, mark_starts, elementwise(stream, rows), sources.get(), key_count, Items{rows, grouping.order.get()},
           starts.get(), unsorted);
  };
  stream.zero(unsorted, 1);
  mark();
  if (fetch(stream, unsorted) != 0) {
    grouping.order = sort_rows(stream, keys, rows);
    mark();
  }

  const Buffer<Index> positions(stream, rows);
  const Index groups = compact(stream, starts.get(), {rows}, positions.get());
  const Index bytes = groups * Index{sizeof(Index)};
  grouping.offsets.assign(static_cast<std::size_t>(groups + 1), rows);
  stream.download(grouping.offsets.data(), positions.get(), bytes);
  grouping.first_rows.assign(grouping.offsets.begin(), grouping.offsets.end() - 1);
  if (grouping.order) {
    launch(stream, look_up, elementwise(stream, groups), grouping.order.get(), positions.get(), groups);
    stream.download(grouping.first_rows.data(), positions.get(), bytes);
  }
  return grouping;
}

void order_statistics(Stream& stream, double* values, Index segments, Index length, const Index* ranks, Index picks,
                      double* picked, Index budget) {
  if (length > INT_MAX) throw InvalidArgument("A GPU back end sorts at most 2147483647 replicates; ask for fewer.");
  const Index room = lesser(Index{INT_MAX}, budget / Index{sizeof(double)}) / greater(length, Index{1});
  const Index at_once = greater(Index{1}, lesser(segments, room));
  const Buffer<double> spare(stream, at_once * length);
  const auto starts =
      thrust::make_transform_iterator(thrust::counting_iterator<int>(0), SegmentStart{static_cast<int>(length)});
  for (Index first = 0; first < segments; first += at_once) {
    const Index count = lesser(at_once, segments - first);
    cub::DoubleBuffer<double> sorted(values + first * length, spare.get());
    launch(stream, send_nan_last, elementwise(stream, count * length), sorted.Current(), count * length);
    with_cub_scratch(stream, "sorting replicates", [&](void* scratch, std::size_t& bytes) {
      return cub::DeviceSegmentedRadixSort::SortKeys(scratch, bytes, sorted, static_cast<int>(count * length),
                                                     static_cast<int>(count), starts, starts + 1, 0, 64,
                                                     stream.handle());
    });
    launch(stream, pick, elementwise(stream, count * picks), sorted.Current(), length, ranks + first * picks, picks,
           count * picks, picked + first * picks);
  }
}

}  // namespace manyfit::kernels::gpu
