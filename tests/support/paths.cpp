#include "support/paths.hpp"

#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::test {

std::string source_path(std::string_view relative) {
  return base::join_path(
      base::absolute_path(base::env("ANYSM_SOURCE_DIR").value_or(ANYSM_SOURCE_DIR)), relative);
}

std::string case_path(std::string_view name) {
  return source_path(base::format("tests/cases/{}", name));
}

std::string build_path(std::string_view relative) {
  return base::join_path(base::parent_path(base::parent_path(base::executable_path())), relative);
}

std::string toolkit_root(int major) {
  return base::format(
      "{}/{}cuda-{}",
      base::absolute_path(base::env("ANYSM_TOOLKIT_DIR").value_or(ANYSM_TOOLKIT_DIR)),
      major == kNewestCuda ? "newest/" : "", major);
}

std::string path_list(const std::vector<std::string>& paths) {
  return base::join(paths, base::on_windows() ? ";" : ":");
}

}  // namespace anysm::test
