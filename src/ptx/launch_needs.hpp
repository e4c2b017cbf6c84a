#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

// What passes ask of whoever loads and launches a kernel. It is stored with the kernel's code, and
// load/ applies it.
namespace anysm::ptx {

struct LaunchNeeds {
  void merge(const LaunchNeeds& other) {
    added_shared_bytes = std::max(added_shared_bytes, other.added_shared_bytes);
    must_spill |= other.must_spill;
  }
  bool operator==(const LaunchNeeds&) const = default;

  /// Static shared memory that the kernel did not have as written. A launch may still ask for as
  /// much dynamic shared memory as it could then.
  uint64_t added_shared_bytes = 0;
  /// Its static shared memory alone is too much. This code only traps, and each launch must go to
  /// the kernel's twin: see Goal::spilling_threads.
  bool must_spill = false;

  // The rest is of a twin.
  /// Its dynamic shared memory has this many bytes of its own before those that the launch asks
  /// for.
  uint64_t leading_shared_bytes = 0;
  bool reads_dynamic_size = false;
  /// The variables of the original module that it uses. Their addresses follow its SpillControl.
  std::vector<std::string> borrowed_variables{};
};

/// The start of a twin's constant `kSpillControl`, which the loader fills in.
struct SpillControl {
  uint64_t locks = 0;       // the address of a word for each slot, which is 0 while that is free
  uint64_t slots = 0;       // the address of the first
  uint32_t slot_bytes = 0;  // 0 if nothing spills
  uint32_t slot_count = 0;
  uint32_t slots_per_multiprocessor = 0;
  uint32_t kept_bytes = 0;     // how much of the dynamic shared memory is real
  uint64_t dynamic_bytes = 0;  // as the launch asked
};
inline constexpr const char* kSpillControl = "anysm_spill";

}  // namespace anysm::ptx
