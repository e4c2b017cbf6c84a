#include "base/path.hpp"

#include <filesystem>

#include "base/strings.hpp"

namespace anysm::base {

std::string join_path(std::string_view folder, std::string_view name) {
  if (folder.empty() || is_absolute(name)) return std::string(name);
  return folder.ends_with('/') ? cat(folder, name) : cat(folder, '/', name);
}

std::string parent_path(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

std::string file_name(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string extension(std::string_view path) {
  const std::string name = file_name(path);
  const size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : to_lower(name.substr(dot));
}

bool is_absolute(std::string_view path) { return path.starts_with('/'); }

std::string normal_path(std::string_view path) {
  return std::filesystem::path(path).lexically_normal().string();
}

std::string absolute_path(std::string_view path) {
  if (is_absolute(path)) return std::string(path);  // a cache hit need not page in std::filesystem
  std::error_code failed;
  const std::filesystem::path result = std::filesystem::absolute(path, failed);
  return failed ? std::string(path) : result.string();
}

std::string real_path(std::string_view path) {
  std::error_code failed;
  const auto result = std::filesystem::weakly_canonical(absolute_path(path), failed);
  return failed ? std::string(path) : result.string();
}

}  // namespace anysm::base
