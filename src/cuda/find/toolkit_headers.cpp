#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/os/loader.hpp"
#include "base/os/mapped_file.hpp"
#include "base/os/platform.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cuda/find/places.hpp"
#include "cuda/find/toolchains.hpp"
#include "cuda/tool_text.hpp"

namespace anysm::cuda {
namespace {

// The major version that the headers in a folder state for themselves.
std::optional<int> headers_major(const std::string& folder) {
  try {
    const base::MappedFile header(base::join_path(folder, "cuda_runtime_api.h"));
    std::string_view rest =
        base::trim(text_after(header.bytes(), "#define CUDART_VERSION").value_or("").substr(0, 32));
    if (const auto version = take_number(rest)) return *version / 1000;
    return std::nullopt;
  } catch (const base::Error&) {
    return std::nullopt;
  }
}

// The wheels of CUDA 11 and 12 install into the same folders; only pip's records tell them apart.
bool is_of_other_major(const std::vector<std::string>& records, std::string_view wheel, int major) {
  bool other = false;
  for (const std::string& record : records) {
    const std::string name = base::file_name(record);
    auto rest = text_after(name, base::format("nvidia_{}_cu", wheel));
    if (!rest) continue;
    if (take_number(*rest) == major) return false;
    other = true;
  }
  return other;
}

std::vector<std::string> split_wheel_headers(const std::string& vendor, int major) {
  const std::vector<std::string> records = children_named(base::parent_path(vendor), "nvidia_");
  std::vector<std::string> folders;
  for (const char* wheel : {"cuda_runtime", "cuda_cccl", "cuda_nvcc", "curand"}) {
    const std::string folder = base::format("{}/{}/include", vendor, wheel);
    if (!base::is_folder(folder) || is_of_other_major(records, wheel, major)) continue;
    if (headers_major(folder).value_or(major) == major) folders.push_back(folder);
  }
  return folders;
}

std::vector<std::string> headers_near(const std::string& library, int major) {
  std::string library_folder = base::parent_path(library);
  if (const std::string name = base::file_name(library_folder);
      name == base::host_triplet() || (base::on_windows() && name == "x86_64")) {
    library_folder = base::parent_path(library_folder);
  }
  const std::string prefix = base::parent_path(library_folder);
  if (base::file_name(prefix) == "cuda_nvrtc") {
    return split_wheel_headers(base::parent_path(prefix), major);
  }
  std::vector<std::string> candidates = children_named(base::join_path(prefix, "targets"), "");
  append_paths(candidates, {prefix, library_folder});
  // A merged wheel's folder is of one major by its name, whichever wheels are installed in it.
  const bool is_merged_wheel = base::file_name(prefix) == base::format("cu{}", major);
  for (const std::string& candidate : candidates) {
    const std::string folder = base::join_path(candidate, "include");
    if (!base::is_folder(folder)) continue;
    if (headers_major(folder).value_or(is_merged_wheel ? major : 0) != major) continue;
    const std::string cccl = base::join_path(folder, "cccl");
    if (base::is_folder(cccl)) return {folder, cccl};
    return {folder};
  }
  return {};
}

}  // namespace

std::vector<std::string> toolkit_include_folders(const Tool& nvrtc) {
  // A link such as /usr/local/lib64 may lead to the toolkit; a forest of links is one itself.
  std::vector<std::string> folders = headers_near(base::real_path(nvrtc.path), nvrtc.version.major);
  if (folders.empty()) folders = headers_near(nvrtc.path, nvrtc.version.major);
  for (std::string& folder : folders) folder = base::path_for_tools(std::move(folder));
  return folders;
}

std::vector<std::string> toolkit_include_folders(const std::vector<Tool>& tools) {
  std::vector<std::string> all;
  for (const Tool& tool : tools) {
    if (tool.kind == ToolKind::nvrtc) append_paths(all, toolkit_include_folders(tool));
  }
  return all;
}

}  // namespace anysm::cuda
