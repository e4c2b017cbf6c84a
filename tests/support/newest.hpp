#pragma once

#include "cuda/find/toolchains.hpp"
#include "support/paths.hpp"

namespace anysm::test {

/// CUDA 13.5, the newest that anysm's tables know, for a helper that takes a major version.
inline constexpr int kNewestCuda = 135;

inline std::vector<cuda::Tool> newest_tools() {
  return cuda::find_toolchains({std::vector{toolkit_root(kNewestCuda)}}).tools;
}

}  // namespace anysm::test
