#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/os/loader.hpp"
#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cuda/find/places.hpp"

// Finds Python's package folders without running Python.
namespace anysm::cuda {
namespace {

// The package folders that the libraries in this process came from, our own included.
std::vector<std::string> loaded_package_folders() {
  std::vector<std::string> folders;
  std::vector<std::string> files = base::loaded_libraries();
  files.push_back(base::executable_path());  // the tool, in anysm's own wheel
  for (const std::string& library : files) {
    const std::string path = base::normal_path(library);
    for (const std::string_view name : {"/site-packages/", "/dist-packages/", "/nvidia/"}) {
      const size_t at = path.rfind(name);
      if (at != std::string::npos) folders.push_back(path.substr(0, at + name.size() - 1));
    }
  }
  // A wheel that holds this library may be in a `pip --target` folder of any name.
  std::string folder = base::parent_path(base::own_library_path());
  for (int level = 0; level < 3; ++level) {
    folder = base::parent_path(folder);
    if (base::is_folder(base::join_path(folder, "nvidia"))) folders.push_back(folder);
  }
  return folders;
}

// pyenv puts scripts on the PATH, which pass on to the version that is selected.
std::vector<std::string> pyenv_prefixes(const std::string& root) {
  std::string selected = base::env("PYENV_VERSION").value_or("");
  try {
    if (selected.empty()) selected = base::read_file(base::join_path(root, "version"), 4096);
  } catch (const base::Error&) {
    return {};
  }
  const std::vector<std::string> versions = base::split(selected, ": \n");
  if (versions.empty()) return {};
  return children_named(base::join_path(root, "versions"), versions.front());
}

// python.exe lies in its prefix, or in a virtual environment's Scripts.
std::vector<std::string> windows_python_prefixes() {
  std::vector<std::string> prefixes;
  const auto add = [&](const std::string& folder) {
    append_paths(prefixes, {folder, base::parent_path(folder)});
  };
  for (const std::string& program : {base::started_path(), base::executable_path()}) {
    if (base::file_name(program).starts_with("python")) add(base::parent_path(program));
  }
  for (const std::string& folder : env_paths("PATH")) {
    if (base::is_file(base::join_path(folder, "python.exe"))) add(base::parent_path(folder + "/."));
  }
  for (const std::string& folder : env_paths("APPDATA")) {
    append_paths(prefixes, children_named(base::join_path(folder, "Python"), "Python3"));
  }
  return prefixes;
}

std::vector<std::string> python_prefixes() {
  std::vector<std::string> prefixes = env_paths("VIRTUAL_ENV");
  append_paths(prefixes, env_paths("CONDA_PREFIX"));
  if (base::on_windows()) {
    append_paths(prefixes, windows_python_prefixes());
    return prefixes;
  }
  for (const std::string& program : {base::started_path(), base::executable_path()}) {
    if (!base::file_name(program).starts_with("python")) continue;
    prefixes.push_back(base::parent_path(base::parent_path(base::absolute_path(program))));
  }
  for (const std::string& folder : env_paths("PATH")) {
    if (!base::is_file(base::join_path(folder, "python3"))) continue;
    const std::string prefix = base::parent_path(base::normal_path(folder));
    prefixes.push_back(prefix);
    if (base::file_name(folder) == "shims") append_paths(prefixes, pyenv_prefixes(prefix));
    if (prefix == "/usr") prefixes.emplace_back("/usr/local");  // where the system's pip installs
    break;
  }
  if (const auto base_folder = base::env("PYTHONUSERBASE")) {
    prefixes.push_back(*base_folder);
  } else if (const auto home = base::env("HOME")) {
    prefixes.push_back(base::join_path(*home, ".local"));
  }
  return prefixes;
}

}  // namespace

std::vector<std::string> package_folders_of(const std::string& prefix) {
  if (base::on_windows()) {
    return {base::join_path(prefix, "Lib/site-packages"), base::join_path(prefix, "site-packages")};
  }
  std::vector<std::string> folders;
  for (const std::string& python : children_named(base::join_path(prefix, "lib"), "python3")) {
    for (const char* name : {"site-packages", "dist-packages"}) {
      const std::string folder = base::join_path(python, name);
      if (base::is_folder(folder)) folders.push_back(folder);
    }
  }
  return folders;
}

std::vector<std::string> python_package_folders() {
  std::vector<std::string> folders = loaded_package_folders();
  append_paths(folders, env_paths("PYTHONPATH"));
  for (const std::string& prefix : python_prefixes()) {
    append_paths(folders, package_folders_of(prefix));
  }
  return folders;
}

}  // namespace anysm::cuda
