#include "kernels/cpu/host_worker.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "kernels/cpu/grouping.hpp"
#include "kernels/cpu/order_statistics.hpp"

namespace manyfit::kernels {

void* HostWorker::allocate(Index bytes) {
  const auto suits = [&](const Block& block) {
    return !block.busy && block.bytes >= bytes && block.bytes <= 2 * bytes + 256;
  };
  if (const auto found = std::ranges::find_if(blocks_, suits); found != blocks_.end()) {
    found->busy = true;
    return found->memory.get();
  }
  constexpr std::size_t kMostBlocks = 128;
  constexpr Index kLargestIdle = Index{16} << 20U;
  std::erase_if(blocks_, [crowded = blocks_.size() > kMostBlocks](const Block& block) {
    return !block.busy && (crowded || block.bytes > kLargestIdle);
  });
  // A little room lets the block serve the next chunk, which is seldom the same size.
  const Index size = bytes + bytes / 16;
  blocks_.push_back({allocate_aligned(size), size, true});
  return blocks_.back().memory.get();
}

void HostWorker::release(void* scratch) noexcept {
  std::ranges::find(blocks_, scratch, [](const Block& block) { return block.memory.get(); })->busy = false;
}

void HostWorker::zero(void* to, Index bytes) { std::memset(to, 0, static_cast<std::size_t>(bytes)); }

void HostWorker::upload(void* to, const void* from, Index bytes) { download(to, from, bytes); }

void HostWorker::download(void* to, const void* from, Index bytes) {
  std::copy_n(static_cast<const std::byte*>(from), bytes, static_cast<std::byte*>(to));
}

Index HostWorker::compact(const Flag* flags, Items items, Index* kept) {
  if (items.list == nullptr && std::memchr(flags, 1, static_cast<std::size_t>(items.count)) == nullptr) return 0;
  Index count = 0;
  for (Index i = 0; i < items.count; ++i) {
    kept[count] = items[i];
    count += flags[items[i]];
  }
  return count;
}

Grouping HostWorker::group(std::span<const Source> keys, Index rows) { return group_on_host(keys, rows, crew_.pool()); }

void HostWorker::order_statistics(double* values, Index segments, Index length, const Index* ranks, Index picks,
                                  double* picked) {
  crew_.split(segments, 1, [&](Index begin, Index end, int thread) {
    double* spare = crew_.scratch(thread, length);
    for (Index s = begin; s < end; ++s) {
      pick_ranks({values + s * length, values + (s + 1) * length}, {ranks + s * picks, ranks + (s + 1) * picks},
                 picked + s * picks, spare);
    }
  });
}

Traits HostEngine::traits() const {
  constexpr Index kCacheBytes = Index{4} << 20U;
  const Index share = request_.memory_limit / request_.threads;
  return {.memory = Memory::kHost,
          .shortcuts = request_.tuned,
          .workers = request_.threads,
          .chunk_bytes = request_.memory_limit > 0 ? std::min(share, kCacheBytes) : kCacheBytes,
          .resident_bytes = std::numeric_limits<Index>::max(),
          .flops = flops_per_thread_ * request_.threads};
}

std::string HostEngine::thread_count() const {
  return std::to_string(request_.threads) + (request_.threads == 1 ? " thread" : " threads");
}

}  // namespace manyfit::kernels
