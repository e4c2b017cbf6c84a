#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "hooks/real_driver.hpp"
#include "jit/runtime.hpp"

namespace anysm::hooks {

/// The GPUs, the settings and the one runtime that all hooks share. It lasts as long as the
/// process.
class Machine {
 public:
  /// Null until the program has started the driver, in a forked child, and if a setting is wrong.
  /// Each call is then the driver's own business.
  static Machine* get();

  /// The GPU of the current context; null if there is none.
  const arch::Target* current_gpu() const;
  /// The first that has this SM.
  std::optional<cuda::Device> device_with(arch::Sm sm) const;
  /// One of each SM.
  std::vector<arch::Target> kinds_of_gpu() const;
  /// For ANYSM_REPORT, or else the log.
  void report(const std::string& message) { (reports_ ? report_log_ : runtime.log).info(message); }
  bool is_reporting() const { return reports_ || runtime.log.enabled(ANYSM_LOG_INFO); }
  /// Warns, once, that a fault leaves this module to the driver.
  void leave_to_driver(const std::string& module, const std::exception& fault);

  const cuda::Driver driver;
  jit::Runtime runtime;
  std::vector<arch::Target> gpus;  // by their ordinals
  /// The most shared memory that a block may have on each, and on the GPU that it rehearses.
  struct SharedLimit {
    int real;
    int rehearsed;
  };
  std::vector<SharedLimit> shared_limits;
  spec::BuildFlags flags;
  jit::PresentSetting present;
  /// Look-ups that wait for a large kernel, and other large kernels that are built meanwhile.
  std::atomic<unsigned> waiting_look_ups = 0;
  std::atomic<unsigned> builds_beside = 0;

 private:
  Machine();

  bool reports_ = false;
  base::Log report_log_{ANYSM_LOG_INFO};
};

/// No exception may reach the program. This gives the driver's own code for the only one that the
/// hooks do not handle.
template <class Hook>
Result guarded(Hook hook) noexcept {
  try {
    return hook();
  } catch (const std::exception&) {
    return cuda::kOutOfMemory;
  }
}

}  // namespace anysm::hooks
