#include "cuda/find/toolchains.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/os/loader.hpp"
#include "base/os/platform.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cuda/find/file_names.hpp"
#include "cuda/find/identify.hpp"
#include "cuda/find/places.hpp"

namespace anysm::cuda {
namespace {

struct Candidate {
  ToolKind kind;
  std::string path;
  base::FileInfo info;
};

std::vector<std::string> wheel_folders(const std::string& root) {
  const std::string vendor =
      base::file_name(root) == "nvidia" ? root : base::join_path(root, "nvidia");
  std::vector<std::string> folders;
  for (const std::string& name : base::list_folder(vendor)) {
    const bool is_merged = name.starts_with("cu") && base::parse_unsigned(name.substr(2));  // cu13
    if (!is_merged && name != "cuda_nvrtc" && name != "nvjitlink" && name != "cuda_nvcc") continue;
    append_paths(folders, {base::format("{}/{}/lib", vendor, name),
                           base::format("{}/{}/bin", vendor, name)});
    if (base::on_windows()) folders.push_back(base::format("{}/{}/bin/x86_64", vendor, name));
  }
  return folders;
}

// The folders under a root that hold tools, in any of the layouts.
std::vector<std::string> tool_folders(const std::string& root) {
  std::vector<std::string> folders = {root};
  for (const char* name :
       {"lib64", "lib", "bin", "triton/backends/nvidia/bin", "triton/third_party/cuda/bin"}) {
    folders.push_back(base::join_path(root, name));
  }
  folders.push_back(base::join_path(root, base::format("lib/{}", base::host_triplet())));
  for (const std::string& system : children_named(base::join_path(root, "targets"), "")) {
    folders.push_back(base::join_path(system, "lib"));
  }
  if (base::on_windows()) {  // a toolkit, a wheel, conda, and PyTorch's own copies
    for (const char* name :
         {"bin/x64", "bin/x86_64", "Library/bin", "Library/bin/x64", "torch/lib"}) {
      folders.push_back(base::join_path(root, name));
    }
  }
  append_paths(folders, wheel_folders(root));
  return folders;
}

// Names are tried, because listing a system's library folder takes milliseconds.
std::vector<Candidate> candidates_in(const std::string& folder,
                                     const std::vector<ToolName>& names) {
  std::vector<Candidate> found;
  for (const auto& [kind, name] : names) {
    std::string path = base::join_path(folder, name);
    const auto info = base::file_info(path);
    if (info && info->is_file) found.push_back({kind, std::move(path), *info});
  }
  return found;
}

class Finder {
 public:
  void search(const Place& place) {
    const auto first = static_cast<std::ptrdiff_t>(found_.tools.size());
    for (const std::string& root : place.roots) {
      // The dot gives every spelling the same final slash, which is then taken off.
      search_root(base::parent_path(base::normal_path(base::absolute_path(root) + "/.")), place);
    }
    std::stable_sort(found_.tools.begin() + first, found_.tools.end(),
                     [](const Tool& a, const Tool& b) { return a.version > b.version; });
  }
  Toolchains take() { return std::move(found_); }

 private:
  void search_root(const std::string& root, const Place& place) {
    if (!base::is_folder(root)) {
      if (place.named_by_user) found_.rejected.push_back({root, "is not a folder", place.name});
      return;
    }
    if (!roots_.insert(root).second && !place.named_by_user) return;
    std::vector<std::string> folders = tool_folders(root);
    if (place.named_by_user) {
      for (const std::string& packages : package_folders_of(root)) {
        append_paths(folders, tool_folders(packages));
      }
    }
    bool holds_any = false;
    for (const std::string& folder : folders) {
      const auto info = base::file_info(folder);
      if (!info || !info->is_folder || (!is_new(*info) && !place.named_by_user)) continue;
      for (const Candidate& candidate : candidates_in(folder, names_)) {
        holds_any = true;
        consider(candidate, place);
      }
    }
    if (!holds_any && place.named_by_user) {
      found_.rejected.push_back({root, "holds no NVRTC, nvJitLink or ptxas", place.name});
    }
  }

  // Toolkits reach the same file by many links, and resolving those takes many system calls.
  bool is_new(const base::FileInfo& info) {
    return seen_.emplace(info.inode, info.size, info.modified_ns).second;
  }

  void consider(const Candidate& candidate, const Place& place) {
    if (!is_new(candidate.info)) return;
    try {
      Tool tool = identify_tool(candidate.kind, candidate.path);
      tool.found_in = place.name;
      if (!ids_.insert(tool.id).second) return;
      found_.tools.push_back(std::move(tool));
    } catch (const base::Error& error) {
      found_.rejected.push_back({candidate.path, error.cause(), place.name, candidate.kind});
      if (error.code() == ANYSM_ERROR_OUT_OF_MEMORY && !found_.failure) {
        found_.failure.emplace(
            error.code(),
            base::format("the search for {} failed: {}", tool_name(candidate.kind), error.cause()),
            error.fix());
      }
    }
  }

  std::vector<ToolName> names_ = tool_file_names();
  Toolchains found_;
  std::set<std::string> roots_;
  std::set<std::tuple<uint64_t, uint64_t, int64_t>> seen_;
  std::set<std::string> ids_;
};

}  // namespace

const char* tool_name(ToolKind kind) {
  if (kind == ToolKind::nvrtc) return "NVRTC";
  return kind == ToolKind::nvjitlink ? "nvJitLink" : "ptxas";
}

std::string Tool::describe() const {
  return base::format("{} {} ({})", tool_name(kind), version.text(), path);
}

Toolchains find_toolchains(const Search& search) {
  Finder finder;
  for (const Place& place : search_places(search)) finder.search(place);
  return finder.take();
}

}  // namespace anysm::cuda
