#include "spec/headers/search.hpp"

#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "spec/headers/foreign.hpp"
#include "spec/headers/standard.hpp"

namespace anysm::spec {
namespace {

// Fit to stand between quotes in a directive.
std::string quotable(std::string name) {
  for (char& c : name) {
    if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ') c = '_';
  }
  return name;
}

// A header that cannot be used is an error only if the compiler gets to it.
std::string header_text(const std::string& path, const std::string& route) {
  try {
    return base::clean_text(base::read_file(path, kMaxHeaderBytes), route);
  } catch (const base::Error& error) {
    if (error.code() == ANYSM_ERROR_LIMIT) throw;
    const std::string cause =
        error.code() == ANYSM_ERROR_IO ? base::format("'{}' cannot be read", route) : error.cause();
    return base::format("#error \"{}: {}\"\n", quotable(cause), error.fix());
  }
}

// NVRTC takes the byte 0xff for the end of the text, and in Windows-1251 it is a common letter. Its
// escape means the same in a literal, and nothing in a comment.
void escape_end_bytes(std::string& text, const std::string& name) {
  if (text.find('\xff') == std::string::npos) return;
  for_each_token(text, [&](std::string_view token, size_t /*offset*/) {
    const bool is_raw = token.ends_with('"') && !token.starts_with('"');
    if (!is_raw || token.find('\xff') == std::string_view::npos) return;
    throw base::Error(ANYSM_ERROR_BAD_INPUT,
                      base::format("'{}' has the byte 0xff in a raw string", name),
                      "save it as UTF-8");
  });
  std::string escaped;
  for (const char& c : text) escaped += c == '\xff' ? "\\377" : std::string_view(&c, 1);
  text = std::move(escaped);
}

void check_header_limits(size_t depth, size_t count, size_t bytes) {
  std::string cause;
  if (depth > kMaxIncludeDepth)
    cause = base::format("are nested more than {} deep", kMaxIncludeDepth);
  if (count > kMaxHeaderCount) cause = base::format("number more than {}", kMaxHeaderCount);
  if (bytes > kMaxHeaderBytes) cause = base::format("hold more than {} MiB", kMaxHeaderBytes >> 20);
  if (cause.empty()) return;
  throw base::Error(ANYSM_ERROR_LIMIT, "the headers " + cause,
                    "include less; headers under an #if that is false count too");
}

}  // namespace

HeaderSearch::HeaderSearch(const SourceRequest& request)
    : own_folders_(request.include_folders.size()) {
  for (const auto* folders : {&request.include_folders, &request.toolkit_folders}) {
    for (const std::string& folder : *folders) {
      include_folders_.push_back(base::absolute_path(folder));
    }
  }
  for (const std::string& taken : request.names_taken) names_.insert(base::normal_path(taken));
  std::optional<std::string> folder;
  if (request.folder) folder = base::absolute_path(request.folder->empty() ? "." : *request.folder);
  const std::string name = quotable(base::file_name(request.name));
  add({name, name, folder, request.text});
  bytes_ = 0;

  for (auto header = request.headers.rbegin(); header != request.headers.rend(); ++header) {
    if (header->name.empty() || header->name != quotable(header->name)) {
      throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                        base::format("'{}' cannot be the name of a header", header->name),
                        "give it a name without quotes, backslashes or control characters");
    }
    SourceUnit unit{header->name, base::normal_path(header->name), folder};
    if (memory_.contains(unit.route)) continue;  // the last of a name wins
    unit.in_memory = true;
    unit.text = base::clean_text(header->text, header->name);
    const SourceUnit& added = add(std::move(unit));
    memory_[added.route] = &added;
  }
}

const SourceUnit* HeaderSearch::find(const SourceUnit& includer, const HeaderName& name,
                                     bool next) {
  const bool beside = name.quoted && !next;
  const std::string route = base::join_path(base::parent_path(includer.route), name.path);
  const SourceUnit* found = beside ? find_in_memory(route) : nullptr;
  if (found == nullptr && !next) found = find_in_memory(name.path);
  if (found != nullptr) return found;

  SourceUnit unit{.route = route, .next_folder = includer.next_folder, .depth = includer.depth + 1};
  if (base::is_absolute(name.path)) {
    unit.route = base::file_name(name.path);
    return find_file(name.path, unit);
  }
  if (beside && includer.folder) {
    const std::string relative = includer.in_memory ? base::normal_path(route) : name.path;
    found = find_file(base::join_path(*includer.folder, relative), unit);
  }
  unit.route = name.path;
  for (size_t at = next ? includer.next_folder : 0;
       found == nullptr && at < include_folders_.size(); ++at) {
    if (at >= own_folders_ &&
        (is_toolkit_header(name.path) || find_standard_header(name.path) != nullptr ||
         stand_in_kind(name.path) != StandIn::none)) {
      break;
    }
    unit.next_folder = at + 1;
    found = find_file(base::join_path(include_folders_[at], name.path), unit);
  }
  return found;
}

bool HeaderSearch::in_memory(const std::string& name) const {
  return find_in_memory(name) != nullptr;
}

std::vector<std::string> HeaderSearch::paths(bool found) const {
  std::set<std::string> paths;
  for (const auto& [key, unit] : probed_) {
    if ((unit != nullptr) == found) paths.insert(key.first);
  }
  return {paths.begin(), paths.end()};
}

const SourceUnit* HeaderSearch::find_in_memory(const std::string& name) const {
  if (memory_.empty()) return nullptr;
  const auto found = memory_.find(base::normal_path(name));
  return found == memory_.end() ? nullptr : found->second;
}

const SourceUnit* HeaderSearch::find_file(const std::string& path, SourceUnit unit) {
  const auto [probe, is_new] = probed_.try_emplace({path, unit.next_folder}, nullptr);
  if (!is_new) return probe->second;
  const auto info = base::file_info(path);
  if (!info || !info->is_file) return nullptr;

  // A link to a file is a header of its own, since what lies beside it differs.
  unit.folder = base::parent_path(path);
  std::string& real_folder = real_folders_[*unit.folder];
  if (real_folder.empty()) real_folder = base::real_path(*unit.folder);
  const std::string identity = base::join_path(real_folder, base::file_name(path));
  for (auto [known, end] = files_.equal_range(identity); known != end; ++known) {
    const SourceUnit* same = known->second;
    if (same->next_folder == unit.next_folder ||
        same->text.find("include_next") == std::string::npos) {
      return probe->second = same;
    }
  }
  check_header_limits(unit.depth, units_.size(), bytes_ + info->size);
  unit.route = base::normal_path(unit.route);
  unit.name = unused_name(unit.route);
  unit.text = header_text(path, unit.route);
  unit.inode = info->inode;
  return probe->second = files_.emplace(identity, &add(std::move(unit)))->second;
}

const SourceUnit& HeaderSearch::add(SourceUnit unit) {
  escape_end_bytes(unit.text, unit.name);
  bytes_ += unit.text.size();
  names_.insert(base::normal_path(unit.name));
  unit.directives = scan_directives(unit.text);
  return units_.emplace_back(std::move(unit));
}

// NVRTC matches a header in memory by its exact spelling, so "./" keeps the toolkit's own includes
// from ever meeting one of these. But it applies #pragma once and include guards to the name made
// absolute, so the names must still differ after that, in any working folder.
std::string HeaderSearch::unused_name(std::string route) {
  while (route.starts_with("../") || route.starts_with('/')) route.erase(0, route.find('/') + 1);
  route = quotable(std::move(route));
  std::string name = route;
  for (int copy = 2; names_.contains(name) || find_standard_header(name) != nullptr; ++copy) {
    name = base::format("{} ({})", route, copy);
  }
  return "./" + name;
}

}  // namespace anysm::spec
