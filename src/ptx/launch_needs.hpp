#pragma once

#include <algorithm>
#include <cstdint>

// What passes ask of whoever loads and launches a kernel. It is stored with the kernel's code, and
// load/needs.hpp applies it.
namespace anysm::ptx {

struct LaunchNeeds {
  void merge(const LaunchNeeds& other) {
    added_shared_bytes = std::max(added_shared_bytes, other.added_shared_bytes);
  }
  bool operator==(const LaunchNeeds&) const = default;

  /// Static shared memory that the kernel did not have as written. A launch may still ask for as
  /// much dynamic shared memory as it could then.
  uint64_t added_shared_bytes = 0;
};

}  // namespace anysm::ptx
