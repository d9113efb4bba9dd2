#include "kernels/cuda/device.hpp"

#include <unistd.h>

#include <cstdint>
#include <limits>
#include <map>

#include "kernels/cuda/operations.hpp"
#include "kernels/cuda/status.hpp"
#include "kernels/cuda/stream.hpp"
#include "manyfit/errors.hpp"

namespace manyfit::kernels::gpu {
namespace {

/// Between jobs the pool keeps at most this fraction of the card.
constexpr std::size_t kKeptShare = 16;

bool forked_since_start() {
  static const pid_t starter = getpid();
  return getpid() != starter;
}

void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  forgive(status);
  switch (status) {
    case cudaErrorNoDevice:
      throw BackendUnavailable("no CUDA device was found; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    case cudaErrorInsufficientDriver:
      throw BackendUnavailable("no NVIDIA driver for CUDA " + std::to_string(CUDART_VERSION / 1000) +
                               " was found; install one, or check nvidia-smi");
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
      throw BackendUnavailable("manyfit was not built for this GPU; add it to CMAKE_CUDA_ARCHITECTURES and rebuild");
    default:
      throw BackendUnavailable(std::string("CUDA could not start: ") + cudaGetErrorString(status));
  }
}

/// Binds a device for a scope, on a thread that may be working with another.
class Visit {
 public:
  explicit Visit(int ordinal) noexcept {
    forgive(cudaGetDevice(&previous_));
    forgive(cudaSetDevice(ordinal));
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { forgive(cudaSetDevice(previous_)); }

 private:
  int previous_ = 0;
};

}  // namespace

Device& Device::current() {
  if (forked_since_start()) {
    throw BackendUnavailable("this process was forked after CUDA had started; start it with spawn or forkserver");
  }
  int ordinal = 0;
  require(cudaGetDevice(&ordinal));
  static std::mutex mutex;
  static auto& devices = *new std::map<int, Device*>;
  const std::scoped_lock lock(mutex);
  Device*& device = devices[ordinal];
  if (device == nullptr) device = new Device(ordinal);
  return *device;
}

Device::Device(int ordinal) : ordinal_(ordinal) {
  require(cudaGetDeviceProperties(&properties_, ordinal));
  require(probe_kernels());
  cudaMemPoolProps placement{};
  placement.allocType = cudaMemAllocationTypePinned;
  placement.location = {cudaMemLocationTypeDevice, ordinal};
  require(cudaMemPoolCreate(&pool_, &placement));
  // By default a pool unmaps its idle memory at every wait.
  std::uint64_t threshold = std::numeric_limits<std::uint64_t>::max();
  require(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &threshold));
}

void Device::bind() const { check(cudaSetDevice(ordinal_), "selecting the device"); }

std::string Device::description() const {
  return std::string(properties_.name) + ", " + std::to_string(properties_.totalGlobalMem >> 20U) + " MiB";
}

double Device::flops() const {
  // Data-centre chips have minor version 0; the others have two FP64 units to a multiprocessor.
  const bool full_rate = properties_.minor == 0 && properties_.major <= 10;
  const int units = !full_rate ? 2 : (properties_.major >= 9 ? 64 : 32);
  return 2 * 1.7e9 * units * processors();
}

Index Device::free_bytes() const {
  std::size_t unclaimed = 0;
  std::size_t total = 0;
  std::uint64_t reserved = 0;
  std::uint64_t used = 0;
  check(cudaMemGetInfo(&unclaimed, &total), "measuring free memory");
  check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrReservedMemCurrent, &reserved), "measuring free memory");
  check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrUsedMemCurrent, &used), "measuring free memory");
  return static_cast<Index>(unclaimed) + greater(Index{0}, static_cast<Index>(reserved) - static_cast<Index>(used));
}

void Device::trim() const noexcept { forgive(cudaMemPoolTrimTo(pool_, properties_.totalGlobalMem / kKeptShare)); }

std::shared_ptr<void> Device::allocate(Index bytes) {
  bind();
  const Lease stream = lease();
  return {stream->allocate(bytes), [this](void* memory) {
            if (forked_since_start()) return;
            const Visit visit(ordinal_);
            forgive(cudaDeviceSynchronize());
            forgive(cudaFreeAsync(memory, cudaStreamLegacy));
            forgive(cudaStreamSynchronize(cudaStreamLegacy));
            trim();
          }};
}

Device::Lease Device::lease() {
  const std::scoped_lock lock(idle_mutex_);
  if (idle_.empty()) {
    // Room for it now, since returning it must not throw.
    idle_.reserve(idle_.capacity() + 1);
    return Lease(new Stream(*this));
  }
  Lease stream(idle_.back());
  idle_.pop_back();
  return stream;
}

void Device::Return::operator()(Stream* stream) const noexcept {
  forgive(cudaStreamSynchronize(stream->handle()));
  Device& device = stream->device();
  const std::scoped_lock lock(device.idle_mutex_);
  device.idle_.push_back(stream);
}

}  // namespace manyfit::kernels::gpu
