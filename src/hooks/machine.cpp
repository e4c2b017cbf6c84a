#include "hooks/machine.hpp"

#include <algorithm>
#include <atomic>

#include "base/os/lifetime.hpp"
#include "base/strings.hpp"
#include "cuda/driver/driver_devices.hpp"
#include "load/needs.hpp"

namespace anysm::hooks {

Machine::Machine()
    : driver(cuda::Driver::open(real().name)),
      runtime(jit::Settings::read()),
      gpus(cuda::list_gpus(driver)) {
  const jit::HookSettings settings = jit::HookSettings::read();
  flags.assume_safe = settings.assume_safe;
  present = settings.present;
  reports_ = settings.report;
  for (arch::Target& gpu : gpus) {
    if (runtime.settings.max_arch) gpu.limit_to(*runtime.settings.max_arch);
    const auto device = static_cast<cuda::Device>(shared_limits.size());
    shared_limits.push_back(
        {load::shared_bytes_limit(driver, device), load::shared_bytes_limit(driver, device, gpu)});
  }
  base::watch_for_exit();
}

Machine* Machine::get() {
  static std::atomic<bool> has_started = false;
  if (!has_started) {
    int count = 0;
    if (real().cuDeviceGetCount(&count) != cuda::kSuccess || count == 0) return nullptr;
    has_started = true;
  }
  static Machine* const machine = []() -> Machine* {
    try {
      return new Machine;
    } catch (const std::exception& error) {
      base::Log(ANYSM_LOG_WARNING).warn(base::format("the hooks are not in use: {}", error.what()));
      return nullptr;
    }
  }();
  const bool is_own = machine != nullptr && machine->driver.forks_at_start == base::fork_count();
  return is_own ? machine : nullptr;
}

const arch::Target* Machine::current_gpu() const {
  cuda::Device device = 0;
  if (driver.context_get_device(&device) != cuda::kSuccess) return nullptr;
  return static_cast<size_t>(device) < gpus.size() ? &gpus[device] : nullptr;
}

std::optional<cuda::Device> Machine::device_with(arch::Sm sm) const {
  const auto found = std::ranges::find(gpus, sm, &arch::Target::sm);
  return found != gpus.end() ? std::optional<cuda::Device>(found - gpus.begin()) : std::nullopt;
}

std::vector<arch::Target> Machine::kinds_of_gpu() const {
  std::vector<arch::Target> kinds;
  for (const arch::Target& gpu : gpus) {
    const auto is_same = [&](const arch::Target& other) { return other.sm == gpu.sm; };
    if (std::none_of(kinds.begin(), kinds.end(), is_same)) kinds.push_back(gpu);
  }
  return kinds;
}

void Machine::leave_to_driver(const std::string& module, const std::exception& fault) {
  const std::string message = base::format("'{}' is left to the driver: {}", module, fault.what());
  runtime.log.warn_once(message, message);
}

}  // namespace anysm::hooks
