#include "base/python_distribution.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::base {
namespace {

// Empty for a file that is missing, or is another user's secret.
std::string text_of(const std::string& folder, std::string_view file) {
  try {
    return read_file(join_path(folder, file));
  } catch (const Error&) {
    return "";
  }
}

std::vector<std::string> lines_of(const std::string& folder, std::string_view file) {
  return split(text_of(folder, file), "\r\n");
}

// A line of RECORD is a path, a digest and a size, as CSV. Only the path can have a comma.
std::string recorded_path(std::string line) {
  for (int field = 0; field < 2; ++field) line.erase(std::min(line.rfind(','), line.size()));
  return line.size() > 1 && line[0] == '"' ? line.substr(1, line.size() - 2) : line;
}

bool is_library(std::string_view path) {
  return path.ends_with(".so") || file_name(path).find(".so.") != std::string::npos;
}

// "tinycudann-2.0.dist-info" and "tinycudann.egg-info" are both of "tinycudann".
std::string name_in(std::string_view folder_name) {
  return normal_distribution_name(
      folder_name.substr(0, std::min(folder_name.find('-'), folder_name.rfind('.'))));
}

// What a wheel installed is listed file by file.
std::optional<PythonDistribution> by_record(const std::string& root, const std::string& metadata,
                                            const std::string& relative) {
  const std::string record = text_of(join_path(root, metadata), "RECORD");
  if (record.find(relative) == std::string::npos) return std::nullopt;
  PythonDistribution found{name_in(metadata), {}};
  bool has_file = false;
  for (const std::string& line : split(record, "\r\n")) {
    const std::string path = recorded_path(line);
    has_file |= path == relative;
    if (is_library(path)) found.libraries.push_back(normal_path(join_path(root, path)));
  }
  return has_file ? std::optional(std::move(found)) : std::nullopt;
}

// `setup.py install` and `setup.py develop` list only the packages and modules at the top.
bool is_in_packages(std::string_view path, const std::vector<std::string>& packages) {
  return std::ranges::count(packages, path.substr(0, path.find_first_of("./"))) != 0;
}

std::vector<std::string> libraries_of_packages(const std::string& root,
                                               const std::vector<std::string>& packages) {
  std::vector<std::string> libraries;
  for (const std::string& name : list_folder(root)) {
    if (!is_in_packages(name, packages)) continue;
    const std::string path = join_path(root, name);
    if (is_library(path)) libraries.push_back(path);
    std::error_code no_folder;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(
             path, std::filesystem::directory_options::skip_permission_denied, no_folder)) {
      if (is_library(entry.path().string())) libraries.push_back(entry.path().string());
    }
  }
  return libraries;
}

std::optional<PythonDistribution> by_top_level(const std::string& root, const std::string& metadata,
                                               const std::string& relative) {
  const std::vector<std::string> packages = lines_of(join_path(root, metadata), "top_level.txt");
  if (!is_in_packages(relative, packages)) return std::nullopt;
  return PythonDistribution{name_in(metadata == "EGG-INFO" ? file_name(root) : metadata),
                            libraries_of_packages(root, packages)};
}

std::optional<PythonDistribution> distribution_in(const std::string& root,
                                                  const std::string& relative) {
  std::vector<std::string> names = list_folder(root);
  // Most are named after their package, and then no other has to be read.
  const std::string package = normal_distribution_name(relative.substr(0, relative.find('/')));
  std::stable_partition(names.begin(), names.end(),
                        [&](const auto& name) { return name_in(name) == package; });
  for (const std::string& name : names) {
    std::optional<PythonDistribution> found;
    if (name.ends_with(".dist-info")) found = by_record(root, name, relative);
    if (name.ends_with(".egg-info") || name == "EGG-INFO")
      found = by_top_level(root, name, relative);
    if (found) return found;
  }
  return std::nullopt;
}

}  // namespace

std::string normal_distribution_name(std::string_view name) {
  return join(split(to_lower(name), "-_."), "_");
}

std::optional<PythonDistribution> distribution_of(const std::string& path) {
  const std::string file = normal_path(absolute_path(path));
  for (size_t slash = file.rfind('/'); slash != 0 && slash != std::string::npos;
       slash = file.rfind('/', slash - 1)) {
    if (auto found = distribution_in(file.substr(0, slash), file.substr(slash + 1))) return found;
  }
  return std::nullopt;
}

std::vector<std::string> files_of_distribution(const std::string& metadata_folder) {
  const std::string root = parent_path(metadata_folder);
  std::vector<std::string> files = lines_of(metadata_folder, "RECORD");
  if (files.empty()) return libraries_of_packages(root, lines_of(metadata_folder, "top_level.txt"));
  for (std::string& file : files) file = join_path(root, recorded_path(std::move(file)));
  return files;
}

bool is_editable_install_of(const std::string& name, const std::vector<std::string>& search_path,
                            const std::string& package, const std::string& path) {
  const auto is_above_file = [&](const std::string& folder) {
    return is_absolute(folder) && path.starts_with(normal_path(folder + "/"));
  };
  for (const std::string& root : search_path) {
    for (const std::string& metadata : list_folder(root)) {
      if (!metadata.ends_with(".dist-info") || name_in(metadata) != normal_distribution_name(name))
        continue;
      const std::string folder = join_path(root, metadata);
      if (std::ranges::count(lines_of(folder, "top_level.txt"), package) != 0) return true;
      for (const std::string& line : lines_of(folder, "RECORD")) {
        const std::string file = recorded_path(line);
        if (file.ends_with(".pth") && std::ranges::any_of(lines_of(root, file), is_above_file))
          return true;
      }
    }
  }
  return false;
}

}  // namespace anysm::base
