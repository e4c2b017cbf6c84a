#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/binary.hpp"
#include "compile/build_context.hpp"
#include "jit/runtime.hpp"

// What a cache entry was built with, and what its build lacked. None of this is in its key, so that
// a machine with no compiler can find it; jit/entry/usability.hpp decides from it who may use the
// entry.
//   built with = number (portable) number (wanted tool) digest (search) list(file) list(bytes (id))
//   portable   = 0 (no) | 1 | 2 (and for any driver)
//   file       = number (kind) bytes (id) bytes (path) number (size) number (time) number (inode)
// The second format adds:
//   lacks      = number (wanted driver) release (driver) list(number (kind) release number
//   (serves))
//                list(bytes (header) digest number (major)) list(number (major) list(bytes
//                (folder)))
// The third generation adds:
//   toolkit    = list(bytes (names) number (lacks any) digest (content) digest (stamp)
//                number (major) list(bytes (folder)))
namespace anysm::jit {

/// One file of a tool that was used. With these a hit needs a stat for each, and no search.
struct ToolFile {
  cuda::ToolKind kind = cuda::ToolKind::nvrtc;
  std::string id;
  std::string path{};
  uint64_t size = 0;
  uint64_t modified_ns = 0;
  uint64_t inode = 0;

  bool is_unchanged() const;
  bool operator==(const ToolFile&) const = default;
};

/// A tool that was installed, whether it was used or not.
struct InstalledTool {
  cuda::ToolKind kind = cuda::ToolKind::nvrtc;
  arch::Cuda version;
  bool serves = false;  // it could make cubins for the target
};

/// Counts the changes to what a build gives for the same key. An entry of an older generation is
/// built again. Where nothing can build it, it serves, unless jit/entry/known_faults.cpp knows it
/// to be wrong.
inline constexpr uint64_t kGeneration = 3;

struct BuiltWith {
  static constexpr int kFormat = 2;

  static BuiltWith of(const compile::BuildContext& context, const Runtime& runtime);
  static BuiltWith read(base::BinaryReader& in);
  void read_lacks(base::BinaryReader& in);
  void write(base::BinaryWriter& out) const;
  void write_lacks(base::BinaryWriter& out) const;
  void read_toolkit_headers(base::BinaryReader& in);
  void write_toolkit_headers(base::BinaryWriter& out) const;
  /// Takes out all that holds for this machine alone.
  void make_portable();

  bool portable = false;  // made by `warm`: it serves any machine, and holds no path
  bool wanted_tool = false;
  base::Digest search;
  std::vector<ToolFile> used;
  std::vector<std::string> offered;  // the ids of all tools that could have served the target
  bool for_any_driver = false;  // warmed with no driver given, so by the oldest tools that would do

  int format = 1;  // the first has none of the following
  bool wanted_driver = false;
  arch::Cuda driver{};  // zero if it was not known
  std::vector<InstalledTool> installed{};
  std::vector<compile::HeaderUse> headers{};
  std::map<int, std::vector<std::string>> header_folders{};  // by the major of their NVRTC
  uint64_t generation = 1;
  std::vector<compile::ToolkitUse> toolkit_headers{};  // from the third generation on
};

}  // namespace anysm::jit
