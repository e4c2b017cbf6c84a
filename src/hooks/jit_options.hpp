#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arch/sm.hpp"

namespace anysm::hooks {

/// The options that a program gives the driver's compiler. The arrays are the program's.
struct GivenOptions {
  unsigned count = 0;
  int* names = nullptr;
  void** values = nullptr;

  /// The same in NVRTC's spelling. Nothing if only the driver's compiler can honour one of them.
  std::optional<std::vector<std::string>> for_pipeline() const;
  /// Empties the program's log buffers, which it may read even if the driver compiles nothing.
  void clear_logs() const;
  /// Fills in what the driver reports of a link, for one that it has not done.
  void report_link(double seconds) const;
  /// Where the value of CU_JIT_TARGET is, or null.
  void** target() const;
};

class Machine;

/// Host code that asks the driver's compiler for the SM that it was told means the real GPU. This
/// puts that GPU into its options for a scope.
class RealJitTarget {
 public:
  RealJitTarget(const GivenOptions& options, Machine& machine, const void* caller);
  ~RealJitTarget();
  RealJitTarget(const RealJitTarget&) = delete;
  RealJitTarget& operator=(const RealJitTarget&) = delete;

  /// The SM that the options name, unless that means the current GPU.
  std::optional<arch::Sm> other_sm() const { return other_sm_; }

 private:
  void** changed_ = nullptr;
  void* given_ = nullptr;
  std::optional<arch::Sm> other_sm_;
};

}  // namespace anysm::hooks
