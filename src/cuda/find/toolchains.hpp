#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "arch/versions.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"

// Finds NVIDIA's compilers by reading files. None is loaded; a ptxas that is a script is run.
namespace anysm::cuda {

enum class ToolKind { nvrtc, nvjitlink, ptxas };

/// "NVRTC", "nvJitLink" or "ptxas".
const char* tool_name(ToolKind kind);

struct Tool {
  ToolKind kind = ToolKind::nvrtc;
  std::string path;  // as found: absolute, links not resolved
  std::string id;    // the GNU build ID in hex, or else a hash of the content
  arch::Cuda version;
  std::string found_in;    // the place, such as "CUDA_HOME" or "pip wheels"
  bool is_script = false;  // a ptxas that had to be run to tell its version

  /// "NVRTC 13.0 (<its path>)".
  std::string describe() const;
};

/// A file that looked like a tool, or a root that was named and holds none.
struct Rejected {
  std::string path;
  std::string reason;
  std::string found_in;
  std::optional<ToolKind> kind{};  // nothing for a root
};

struct Toolchains {
  /// In order of preference: by place, then newest first. No two have the same id.
  std::vector<Tool> tools;
  std::vector<Rejected> rejected;
  /// Set if a tool could not be examined for a reason that may pass, so that one may be missing.
  std::optional<base::Error> failure{};
};

struct Search {
  /// For a value of ANYSM_TOOLKITS: a list of roots, `none` for no root, or nothing.
  static Search named(std::string_view list);
  static Search from_environment();

  /// When set, only these are searched; when not, every usual place is. A root is a toolkit, a
  /// conda prefix, a site-packages or `pip --target` folder, its `nvidia` folder, one wheel's
  /// folder, or a folder of libraries.
  std::optional<std::vector<std::string>> roots;
};

/// Never throws for what it finds or cannot read. Thread-safe.
Toolchains find_toolchains(const Search& search);

/// Changes whenever a setting that steers the search does. It reads no file, so it stays the same
/// when a toolkit is installed or removed.
base::Digest search_fingerprint(const Search& search);

/// The folders to search for cuda_fp16.h, libcu++, CUB and their kin, in order. They come from this
/// NVRTC's own installation and are never of another major version. Empty if there are none.
std::vector<std::string> toolkit_include_folders(const Tool& nvrtc);
/// Those of each NVRTC among the tools.
std::vector<std::string> toolkit_include_folders(const std::vector<Tool>& tools);

}  // namespace anysm::cuda
