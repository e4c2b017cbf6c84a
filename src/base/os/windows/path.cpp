#include "base/path.hpp"

#include <algorithm>

#include "base/os/system.hpp"
#include "base/os/windows/win32.hpp"
#include "base/strings.hpp"

// MinGW's std::filesystem does not know \\server\share, and throws on a name that is not UTF-8.
namespace anysm::base {
namespace {

std::string with_forward_slashes(std::string_view path) {
  if (path.starts_with(R"(\\?\)")) return narrow_path(wide(path));
  std::string text(path);
  std::replace(text.begin(), text.end(), '\\', '/');
  return text;
}

// Of "C:/", "C:", "//server/share/" or "/".
size_t root_size(std::string_view path) {
  if (path.starts_with("//")) {
    const size_t share = path.find('/', 2);
    return share == path.npos ? path.size()
                              : std::min(path.find('/', share + 1), path.size() - 1) + 1;
  }
  const size_t drive = path.size() > 1 && path[1] == ':' ? 2 : 0;
  return drive + (path.substr(drive).starts_with('/') ? 1 : 0);
}

size_t name_start(std::string_view path) { return std::max(root_size(path), path.rfind('/') + 1); }

}  // namespace

std::string join_path(std::string_view folder, std::string_view name) {
  const std::string start = with_forward_slashes(folder);
  std::string end = with_forward_slashes(name);
  if (start.empty() || root_size(end) > 0) return end;
  return start + (start.ends_with('/') ? "" : "/") + end;
}

std::string parent_path(std::string_view path) {
  std::string text = with_forward_slashes(path);
  text.resize(name_start(text));
  while (text.size() > root_size(text) && text.ends_with('/')) text.pop_back();
  return text.empty() ? "." : text;
}

std::string file_name(std::string_view path) {
  const std::string text = with_forward_slashes(path);
  return text.substr(name_start(text));
}

std::string extension(std::string_view path) {
  const std::string name = file_name(path);
  const size_t dot = name.rfind('.');
  return dot == name.npos || dot == 0 || name == ".." ? "" : to_lower(name.substr(dot));
}

bool is_absolute(std::string_view path) { return root_size(with_forward_slashes(path)) > 2; }

std::string normal_path(std::string_view path) {
  if (path.empty()) return "";
  const std::string text = with_forward_slashes(path);
  const std::string root = text.substr(0, root_size(text));
  std::vector<std::string> names;
  bool is_folder = false;
  for (std::string& name : split(text.substr(root.size()), "/")) {
    is_folder = name == "." || name == "..";
    if (name == ".." && !names.empty() && names.back() != "..") {
      names.pop_back();
    } else if (name != "." && (name != ".." || !root.ends_with('/'))) {
      names.push_back(std::move(name));
    }
  }
  if (names.empty()) return root.empty() ? "." : root;
  const bool ends_in_slash = (is_folder || text.ends_with('/')) && names.back() != "..";
  return root + join(names, "/") + (ends_in_slash ? "/" : "");
}

std::string expand_home(std::string path) {
  if (path != "~" && !path.starts_with("~/") && !path.starts_with("~\\")) return path;
  return path.replace(0, 1, env("USERPROFILE").value_or("~"));
}

// An entry of PATH may stand in quotes, which no file's name can hold.
std::vector<std::string> split_paths(std::string_view list) {
  std::string text(list);
  std::erase(text, '"');
  std::vector<std::string> paths = split(text, ";");
  for (std::string& path : paths) path = with_forward_slashes(path);
  return paths;
}

std::string absolute_path(std::string_view path) {
  if (is_absolute(path)) return with_forward_slashes(path);
  const std::wstring full = filled_text([&](wchar_t* text, DWORD size) {
    return GetFullPathNameW(wide(path).c_str(), size, text, nullptr);
  });
  return full.empty() ? std::string(path) : narrow_path(full);
}

std::string real_path(std::string_view path) {
  const std::string whole = normal_path(absolute_path(path));
  const Descriptor file = own_handle(CreateFileW(
      wide_path(whole).c_str(), 0, 0, nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr));
  const std::wstring real = filled_text([&](wchar_t* text, DWORD size) {
    return file ? GetFinalPathNameByHandleW(handle_of(file), text, size, 0) : 0;
  });
  if (!real.empty()) return narrow_path(real);
  const std::string parent = parent_path(whole);
  return parent == whole ? whole : join_path(real_path(parent), file_name(whole));
}

// A volume may have no short names. The path then works if it is in the system's code page.
std::string path_for_tools(std::string path) {
  if (std::all_of(path.begin(), path.end(), [](unsigned char c) { return c < 0x80; })) return path;
  const std::wstring brief = filled_text([&](wchar_t* text, DWORD size) {
    return GetShortPathNameW(wide_path(path).c_str(), text, size);
  });
  return brief.empty() ? path : narrow_path(brief);
}

}  // namespace anysm::base
