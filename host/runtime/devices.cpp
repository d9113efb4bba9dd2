#include "manyfit/devices.hpp"

#include "host/runtime/engines.hpp"
#include "kernels/cpu/thread_pool.hpp"
#include "manyfit/errors.hpp"

namespace manyfit {
namespace {

Device probe(Backend backend) {
  try {
    return {backend, true, host::open_engine(backend, kernels::available_threads(), 0).engine->description()};
  } catch (const BackendUnavailable& error) {
    return {backend, false, error.what()};
  }
}

}  // namespace

std::vector<Device> devices() {
  return {probe(Backend::kCpu), probe(Backend::kEigen), probe(Backend::kCuda), probe(Backend::kCusolver)};
}

std::optional<std::string> unavailable_reason(Backend backend) {
  Device device = probe(backend);
  return device.available ? std::nullopt : std::optional(std::move(device.description));
}

std::string version() { return MANYFIT_VERSION; }

}  // namespace manyfit
