#include "cli/inputs/installed.hpp"

#include <algorithm>
#include <set>

#include "base/os/files.hpp"
#include "base/os/platform.hpp"
#include "base/os/process.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/python_distribution.hpp"
#include "base/strings.hpp"
#include "cli/command.hpp"
#include "cli/inputs/folders.hpp"

namespace anysm::cli {
namespace {

constexpr const char* kNameAnInterpreter = "name an interpreter, as in --env .venv/bin/python";

struct PythonPaths {
  std::string prefix;
  std::vector<std::string> search_path;
};

// Empty for a folder that has none.
std::string interpreter_named(const std::string& given) {
  std::vector<std::string> candidates{given};
  if (base::is_folder(given)) {
    candidates.clear();
    for (const char* name : {"bin/python", "Scripts/python.exe", "python.exe"})
      candidates.push_back(base::join_path(given, name));
  } else if (base::file_name(given) == given) {
    candidates.clear();
    const char* extension = base::on_windows() && base::extension(given) != ".exe" ? ".exe" : "";
    for (const std::string& folder : base::split_paths(base::env("PATH").value_or("")))
      candidates.push_back(base::join_path(folder, given + extension));
  }
  const auto found = std::ranges::find_if(candidates, base::is_file);
  return found != candidates.end() ? *found : "";
}

PythonPaths ask_python(const std::string& given) {
  constexpr double kPatienceSeconds = 60;
  const std::string python = interpreter_named(given);
  if (python.empty() && base::is_folder(base::join_path(given, "conda-meta"))) return {given, {}};
  if (python.empty()) {
    throw base::Error(ANYSM_ERROR_IO, base::format("there is no Python at '{}'", given),
                      kNameAnInterpreter);
  }
  // Start-up code may print too, so the answer stands between NULs. An empty entry of sys.path
  // is the current folder.
  const base::ProcessResult ran = base::run_process(
      {.arguments = {python, "-c",
                     "import sys; sys.stdout.buffer.write(chr(0).join(['', sys.prefix, "
                     "*filter(None, sys.path), '']).encode('utf-8', 'surrogateescape'))"},
       .limit = {kPatienceSeconds}});
  const size_t first = ran.printed.find('\0');
  std::vector<std::string> paths;
  if (ran.status == 0 && first != std::string::npos) {
    paths = base::split(
        std::string_view(ran.printed).substr(first, ran.printed.rfind('\0') - first), {"\0", 1});
  }
  if (paths.empty()) {
    throw base::Error(ANYSM_ERROR_IO,
                      std::string(base::trim(base::format(
                          "'{}' does not answer as Python 3 does\n{}", given,
                          base::indent(std::string_view(ran.printed).substr(0, 500), "  ")))),
                      kNameAnInterpreter);
  }
  return {paths[0], {paths.begin() + 1, paths.end()}};
}

// Opening each of an environment's files would take longer than all the rest.
bool may_be_code(const std::string& path) {
  const std::string extension = base::extension(path);
  for (const char* wanted : {"", ".so", ".anysm", ".bin", ".dll", ".pyd", ".exe"}) {
    if (extension == wanted) return true;
  }
  return base::file_name(path).find(".so.") != std::string::npos;
}

Requirement parse_requirement(std::string_view line) {
  const std::string_view wanted = base::trim(line.substr(0, line.find(';')));
  const size_t end = std::min(wanted.find_first_of(" [(<>=!~@"), wanted.size());
  Requirement requirement{base::normal_distribution_name(wanted.substr(0, end))};
  if (const std::string_view rest = base::trim(wanted.substr(end)); rest.starts_with('[')) {
    for (const std::string& extra : base::split(rest.substr(0, rest.find(']')), "[, "))
      requirement.extras.push_back(base::normal_distribution_name(extra));
  }
  const std::vector<std::string> marker =
      base::split(line.substr(std::min(line.find(';'), line.size())), "; ()=\"'");
  const auto extra = std::ranges::find(marker, "extra");
  if (extra != marker.end() && extra + 1 != marker.end())
    requirement.for_extra = base::normal_distribution_name(extra[1]);
  return requirement;
}

// Null if the file is missing or is no JSON.
Json json_in(const std::string& path) {
  Json json = base::is_file(path) ? Json::parse(base::read_file(path), nullptr, false) : Json();
  return json.is_object() ? json : Json();
}

std::vector<std::string> texts_in(const Json& value) {
  std::vector<std::string> texts;
  for (const Json& item : value) {
    if (item.is_string()) texts.push_back(item);
  }
  return texts;
}

// An editable install leaves its libraries in the project's folder, and lists none of them.
std::vector<std::string> files_of_editable(const std::string& metadata) {
  const Json origin = json_in(base::join_path(metadata, "direct_url.json"));
  const Json::json_pointer editable("/dir_info/editable");
  if (!origin.contains(editable) || origin[editable] != true || !origin.contains("url")) return {};
  const std::string url = base::join(texts_in(origin["url"]), "");
  std::string folder;
  for (size_t at = base::on_windows() ? 8 : 7; at < url.size(); ++at) {
    const bool is_escape = url[at] == '%' && at + 2 < url.size();
    folder += is_escape ? static_cast<char>(std::strtol(url.substr(at + 1, 2).c_str(), nullptr, 16))
                        : url[at];
    at += is_escape ? 2 : 0;
  }
  const auto is_of_project = [](const std::string& below) {
    const std::string name = base::file_name(below);
    return !name.starts_with('.') && name != "build" && name != "site-packages" &&
           !base::is_file(base::join_path(below, "pyvenv.cfg")) &&
           !base::is_folder(base::join_path(below, "conda-meta"));
  };
  return files_under(folder, is_of_project).files;
}

Installed read_python_metadata(const std::string& metadata) {
  const std::string folder_name = base::file_name(metadata);
  Installed found{folder_name.substr(0, std::min(folder_name.find('-'), folder_name.rfind('.'))),
                  ""};
  std::string text;
  for (const char* name : {"METADATA", "PKG-INFO"}) {
    const std::string path = base::join_path(metadata, name);
    if (base::is_file(path)) text = base::read_file(path);
  }
  text.resize(std::min({text.find("\n\n"), text.find("\r\n\r\n"), text.size()}));
  for (const std::string& line : base::split(text, "\r\n")) {
    const std::string value(base::trim(std::string_view(line).substr(line.find(':') + 1)));
    if (line.starts_with("Name:")) found.name = value;
    if (line.starts_with("Version:")) found.version = value;
    if (line.starts_with("Requires-Dist:")) found.requirements.push_back(parse_requirement(value));
  }
  found.files = base::files_of_distribution(metadata);
  std::ranges::move(files_of_editable(metadata), std::back_inserter(found.files));
  std::erase_if(found.files, std::not_fn(may_be_code));
  return found;
}

Installed read_conda_record(const std::string& prefix, const std::string& path) {
  // A record says much more of each file, which is slow to keep.
  Json record = Json::parse(
      base::read_file(path),
      [](int depth, Json::parse_event_t event, const Json& value) {
        return depth != 1 || event != Json::parse_event_t::key || value != "paths_data";
      },
      false);
  if (!record.is_object()) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT, base::format("conda's record '{}' is damaged", path),
                      "install that package again");
  }
  Installed found{.name = base::join(texts_in(record["name"]), ""),
                  .version = base::join(texts_in(record["version"]), ""),
                  .is_from_conda = true};
  for (const std::string& file : texts_in(record["files"])) {
    if (may_be_code(file)) found.files.push_back(base::join_path(prefix, file));
  }
  for (const std::string& line : texts_in(record["depends"]))
    found.requirements.push_back(parse_requirement(line));
  return found;
}

}  // namespace

std::vector<Installed> list_installed(const std::string& python) {
  const PythonPaths paths = ask_python(python);
  std::vector<Installed> all;
  const std::string records = base::join_path(paths.prefix, "conda-meta");
  for (const std::string& name : base::list_folder(records)) {
    if (name.ends_with(".json"))
      all.push_back(read_conda_record(paths.prefix, base::join_path(records, name)));
  }
  std::set<std::string> names;  // an earlier folder's hides a later one's
  for (const std::string& folder : paths.search_path) {
    for (const std::string& name : base::list_folder(folder)) {
      if (!name.ends_with(".dist-info") && !name.ends_with(".egg-info") && name != "EGG-INFO")
        continue;
      Installed found = read_python_metadata(base::join_path(folder, name));
      if (names.insert(base::normal_distribution_name(found.name)).second)
        all.push_back(std::move(found));
    }
  }
  return all;
}

}  // namespace anysm::cli
