#include "cuda/find/places.hpp"

#include "base/binary.hpp"
#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/os/loader.hpp"
#include "base/os/platform.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cuda/find/file_names.hpp"

namespace anysm::cuda {
namespace {

std::optional<Place> explicit_place(const Search& search) {
  if (!search.roots) return std::nullopt;
  return Place{"ANYSM_TOOLKITS", *search.roots, true};
}

std::vector<std::string> application_roots() {
  std::vector<std::string> roots;
  for (const std::string& file : {base::executable_path(), base::own_library_path()}) {
    if (file.empty()) continue;
    const std::string folder = base::parent_path(base::absolute_path(file));
    const std::string prefix = base::parent_path(folder);
    roots.push_back(folder);
    // For a program in /tmp/x, anybody could have made /tmp/lib.
    constexpr uint32_t kAnyoneMayWrite = 0002;
    if ((base::file_info(prefix).value_or(base::FileInfo{}).permissions & kAnyoneMayWrite) != 0)
      continue;
    append_paths(roots, {base::join_path(prefix, "lib"), base::join_path(prefix, "lib64")});
    append_paths(roots, children_named(base::join_path(prefix, "toolkits"), ""));
  }
  return roots;
}

std::vector<std::string> system_roots() {
  if (base::on_windows()) {
    const std::string programs = base::env("ProgramFiles").value_or("C:/Program Files");
    return children_named(base::join_path(programs, "NVIDIA GPU Computing Toolkit/CUDA"), "v");
  }
  std::vector<std::string> roots = children_named("/usr/local", "cuda");
  append_paths(roots, children_named("/opt", "cuda"));
  for (const std::string& system : children_named("/opt/nvidia/hpc_sdk", "Linux_")) {
    for (const std::string& release : children_named(system, "")) {
      append_paths(roots, children_named(base::join_path(release, "cuda"), "1"));
    }
  }
  append_paths(roots, {"/usr", "/usr/lib/cuda", "/usr/local"});
  return roots;
}

std::vector<std::string> loader_roots() {
  const std::vector<std::string_view> names = library_name_starts();
  std::vector<std::string> roots = env_paths(base::on_windows() ? "PATH" : "LD_LIBRARY_PATH");
  for (const std::string& library : base::loaded_libraries()) {
    for (const std::string_view name : names) {
      if (base::file_name(library).starts_with(name)) roots.push_back(base::parent_path(library));
    }
  }
  try {
    append_paths(roots, base::loader_folders(names));
  } catch (const base::Error&) {  // NOLINT(bugprone-empty-catch): an unreadable index lists nothing
  }
  return roots;
}

std::vector<std::string> path_roots() {
  std::vector<std::string> roots;
  for (const std::string& folder : env_paths("PATH")) {
    if (!base::is_file(base::join_path(folder, program_file_name("ptxas")))) continue;
    append_paths(roots, {folder, base::parent_path(base::normal_path(folder))});
  }
  return roots;
}

// The current folder is no place to take a compiler from, unless it was asked for.
Place implicit_place(std::string name, std::vector<std::string> roots) {
  std::erase_if(roots, [](const std::string& root) { return !base::is_absolute(root); });
  return {std::move(name), std::move(roots)};
}

}  // namespace

Search Search::named(std::string_view list) {
  std::vector<std::string> named_roots = base::split_paths(list);
  if (named_roots.empty()) return {};
  std::erase(named_roots, "none");
  for (std::string& root : named_roots) root = base::expand_home(root);
  return {std::move(named_roots)};
}

Search Search::from_environment() { return named(base::env("ANYSM_TOOLKITS").value_or("")); }

std::vector<Place> search_places(const Search& search) {
  if (const auto place = explicit_place(search)) return {*place};
  return {implicit_place("beside the application", application_roots()),
          {"CUDA_HOME", env_paths("CUDA_HOME"), true},
          {"CUDA_PATH", env_paths("CUDA_PATH"), true},
          implicit_place("conda", env_paths("CONDA_PREFIX")),
          implicit_place("pip wheels", python_package_folders()),
          implicit_place("system", system_roots()),
          implicit_place("loader path", loader_roots()),
          implicit_place("PATH", path_roots())};
}

base::Digest search_fingerprint(const Search& search) {
  base::BinaryWriter settings;
  const auto place = explicit_place(search);
  settings.number(place ? 1 : 0);
  if (place) {
    for (const std::string& root : place->roots) settings.bytes(base::absolute_path(root));
    return base::hash(settings.take());
  }
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    settings.list(env_paths(name),
                  [&](const std::string& root) { settings.bytes(base::absolute_path(root)); });
  }
  for (const char* name : {"CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH", "PYTHONUSERBASE",
                           "PYENV_VERSION", "HOME", "LD_LIBRARY_PATH", "PATH"}) {
    settings.bytes(base::env(name).value_or(""));
  }
  if (base::on_windows()) {
    for (const char* name : {"APPDATA", "ProgramFiles"})
      settings.bytes(base::env(name).value_or(""));
  }
  settings.bytes(base::program_place());
  settings.bytes(base::own_library_path());
  return base::hash(settings.take());
}

std::vector<std::string> env_paths(const char* name) {
  return base::split_paths(base::env(name).value_or(""));
}

std::vector<std::string> children_named(const std::string& folder, std::string_view prefix) {
  std::vector<std::string> paths;
  for (const std::string& name : base::list_folder(folder)) {
    if (name.starts_with(prefix)) paths.push_back(base::join_path(folder, name));
  }
  return paths;
}

void append_paths(std::vector<std::string>& paths, const std::vector<std::string>& more) {
  paths.insert(paths.end(), more.begin(), more.end());
}

}  // namespace anysm::cuda
