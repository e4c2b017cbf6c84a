#include "base/path.hpp"

#include <filesystem>

#include "base/os/system.hpp"
#include "base/strings.hpp"

namespace anysm::base {

using Path = std::filesystem::path;

std::string join_path(std::string_view folder, std::string_view name) {
  return (Path(folder) / name).string();
}

std::string parent_path(std::string_view path) {
  const Path parent = Path(path).parent_path();
  return parent.empty() ? "." : parent.string();
}

std::string file_name(std::string_view path) { return Path(path).filename().string(); }

std::string extension(std::string_view path) { return to_lower(Path(path).extension().string()); }

bool is_absolute(std::string_view path) { return path.starts_with('/'); }

std::string normal_path(std::string_view path) { return Path(path).lexically_normal().string(); }

std::string expand_home(std::string path) {
  if (path != "~" && !path.starts_with("~/")) return path;
  return path.replace(0, 1, env("HOME").value_or("~"));
}

std::vector<std::string> split_paths(std::string_view list) { return split(list, ":"); }

std::string absolute_path(std::string_view path) {
  if (is_absolute(path)) return std::string(path);
  std::error_code failed;
  const Path result = std::filesystem::absolute(path, failed);
  return failed ? std::string(path) : result.string();
}

std::string real_path(std::string_view path) {
  std::error_code failed;
  const Path result = std::filesystem::weakly_canonical(absolute_path(path), failed);
  return failed ? std::string(path) : result.string();
}

std::string path_for_tools(std::string path) { return path; }

}  // namespace anysm::base
