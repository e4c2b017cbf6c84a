#pragma once

#include "cuda/find/toolchains.hpp"
#include "support/paths.hpp"

namespace anysm::test {

inline std::vector<cuda::Tool> newest_tools() {
  return cuda::find_toolchains({std::vector{toolkit_root(kNewestCuda)}}).tools;
}

}  // namespace anysm::test
