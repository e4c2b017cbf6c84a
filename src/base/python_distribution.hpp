#pragma once

#include <optional>
#include <string>
#include <vector>

// What pip and setuptools record of the things that they install. One distribution may have several
// packages: tiny-cuda-nn has its Python code in one, and its libraries in another.
namespace anysm::base {

struct PythonDistribution {
  std::string name;                    // as normal_distribution_name() gives it
  std::vector<std::string> libraries;  // the paths of its shared libraries
};

/// In lower case, with "_" for "-" and ".".
std::string normal_distribution_name(std::string_view name);

/// The one that has this file, by the metadata in one of the folders above the file.
std::optional<PythonDistribution> distribution_of(const std::string& path);

/// The files that the metadata in a .dist-info or .egg-info folder lists. Where it lists only
/// packages, these are their shared libraries.
std::vector<std::string> files_of_distribution(const std::string& metadata_folder);

/// Whether a distribution of that name in one of the folders of `search_path` leads Python to this
/// file of this package, as an editable install does.
bool is_editable_install_of(const std::string& name, const std::vector<std::string>& search_path,
                            const std::string& package, const std::string& path);

}  // namespace anysm::base
