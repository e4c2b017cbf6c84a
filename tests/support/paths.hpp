#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace anysm::test {

/// CUDA 13.5, the newest that anysm's tables know, for a helper that takes a major version.
inline constexpr int kNewestCuda = 135;

/// A path in the checkout. ANYSM_SOURCE_DIR overrides the place, for binaries that were moved.
std::string source_path(std::string_view relative);
/// A file of tests/cases.
std::string case_path(std::string_view name);
/// A path in the build folder, such as "bin/anysm", found from the running test.
std::string build_path(std::string_view relative);
/// The root of the real CUDA 11.8, 12.9 or 13 that tools/test.sh set up. ANYSM_TOOLKIT_DIR
/// overrides the folder that holds them.
std::string toolkit_root(int major);
/// As ANYSM_TOOLKITS takes them on this platform.
std::string path_list(const std::vector<std::string>& paths);

}  // namespace anysm::test
