#pragma once

#include <string>

namespace anysm::test {

/// A source that anysm takes for one with slow headers, though the compiler never parses them.
inline std::string with_slow_headers(const std::string& source) {
  return source + "\n#if 0\n#include <cub/cub.cuh>\n#endif\n";
}

}  // namespace anysm::test
