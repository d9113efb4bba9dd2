#include "kernels/cuda/staging.hpp"

#include <cstring>

#include "kernels/cuda/stream.hpp"

namespace manyfit::kernels::gpu {
namespace {

constexpr Index kSlotBytes = Index{1024} << 10;
/// The driver stages copies this small faster than we could.
constexpr Index kDirectBytes = Index{64} << 10;
constexpr Index kMostThreads = 8;
constexpr const char* kUploading = "copying to the device";
constexpr const char* kDownloading = "running a job or copying its results";

bool is_pinned(const void* host) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, host), "inspecting a pointer");
  return attributes.type == cudaMemoryTypeHost;
}

void queue(const Stream& stream, void* to, const void* from, Index bytes, cudaMemcpyKind direction) {
  check(cudaMemcpyAsync(to, from, static_cast<std::size_t>(bytes), direction, stream.handle()),
        direction == cudaMemcpyHostToDevice ? kUploading : kDownloading);
}

}  // namespace

template <class Body>
void Staging::share(const Stream& stream, Index bytes, ThreadPool* threads, const Body& body) {
  const Index most = threads != nullptr ? lesser(Index{threads->size()}, kMostThreads) : 1;
  const Index shares = lesser(most, ceil_div(bytes, 2 * kSlotBytes));
  while (std::ssize(slots_) < 2 * shares) {
    Slot slot;
    check(cudaMallocHost(reinterpret_cast<void**>(&slot.memory), kSlotBytes), "pinning host memory");
    check(cudaEventCreateWithFlags(&slot.done, cudaEventDisableTiming), "creating an event");
    slots_.push_back(slot);
  }
  const Index each = round_up(ceil_div(bytes, shares), 4096);
  const auto task = [&](Index share, int /*thread*/) {
    stream.device().bind();
    body(&slots_[static_cast<std::size_t>(2 * share)], share * each, lesser(bytes, (share + 1) * each));
  };
  if (threads != nullptr) {
    threads->run(shares, task);
  } else {
    task(0, 0);
  }
}

void Staging::upload(Stream& stream, void* to, const void* from, Index bytes, ThreadPool* threads) {
  if (bytes <= 0) return;
  const bool pinned = is_pinned(from);
  if (pinned || bytes <= kDirectBytes) {
    // The driver has taken a copy of pageable memory when this returns, but reads pinned memory later.
    queue(stream, to, from, bytes, cudaMemcpyHostToDevice);
    if (pinned) stream.wait();
    return;
  }
  share(stream, bytes, threads, [&](const Slot* slots, Index begin, Index end) {
    for (Index at = begin, turn = 0; at < end; at += kSlotBytes, turn ^= 1) {
      const Slot& slot = slots[turn];
      const Index size = lesser(kSlotBytes, end - at);
      check(cudaEventSynchronize(slot.done), kUploading);
      std::memcpy(slot.memory, static_cast<const std::byte*>(from) + at, static_cast<std::size_t>(size));
      queue(stream, static_cast<std::byte*>(to) + at, slot.memory, size, cudaMemcpyHostToDevice);
      check(cudaEventRecord(slot.done, stream.handle()), kUploading);
    }
  });
}

void Staging::download(Stream& stream, void* to, const void* from, Index bytes, ThreadPool* threads) {
  if (bytes <= 0) return;
  if (bytes <= kDirectBytes || is_pinned(to)) {
    queue(stream, to, from, bytes, cudaMemcpyDeviceToHost);
    return stream.wait();
  }
  share(stream, bytes, threads, [&](const Slot* slots, Index begin, Index end) {
    const auto fetch = [&](Index at, const Slot& slot) {
      if (at >= end) return;
      queue(stream, slot.memory, static_cast<const std::byte*>(from) + at, lesser(kSlotBytes, end - at),
            cudaMemcpyDeviceToHost);
      check(cudaEventRecord(slot.done, stream.handle()), kDownloading);
    };
    fetch(begin, slots[0]);
    for (Index at = begin, turn = 0; at < end; at += kSlotBytes, turn ^= 1) {
      fetch(at + kSlotBytes, slots[turn ^ 1]);
      check(cudaEventSynchronize(slots[turn].done), kDownloading);
      std::memcpy(static_cast<std::byte*>(to) + at, slots[turn].memory,
                  static_cast<std::size_t>(lesser(kSlotBytes, end - at)));
    }
  });
}

}  // namespace manyfit::kernels::gpu
