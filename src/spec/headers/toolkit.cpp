#include "spec/headers/toolkit.hpp"

#include <algorithm>
#include <set>
#include <span>

#include "base/binary.hpp"
#include "base/os/files.hpp"
#include "base/os/system.hpp"
#include "base/os/threads.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cuda/tool_text.hpp"
#include "spec/headers/directives.hpp"
#include "spec/headers/foreign.hpp"

namespace anysm::spec {
namespace {

// Visits each "name" and <name> in a directive, so also one that a macro holds for a later
// #include.
template <class Visit>
void for_each_header_name(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const std::string_view line = base::trim(cuda::take_line(text));
    if (!line.starts_with('#')) continue;
    const std::string_view directive = base::trim(line.substr(1));
    const bool is_read = directive.starts_with("include") || directive.starts_with("define");
    if (!is_read && !cuda::contains(directive, "__has_include")) continue;
    for (size_t at = 0; (at = directive.find_first_of("<\"", at)) != directive.npos; ++at) {
      if (const auto name = parse_header_name(directive.substr(at))) visit(*name, is_read);
    }
  }
}

class HeaderReach {
 public:
  HeaderReach(std::map<std::string_view, std::string_view> in_memory,
              const std::vector<std::string>& folders)
      : in_memory_(std::move(in_memory)), folders_(folders) {}

  /// Gives the content of each header by its name; zero for one that is missing.
  std::map<std::string, base::Digest> from(std::string_view source) {
    follow(source, "");
    while (!pending_.empty()) {
      const std::string name = std::move(pending_.back());
      pending_.pop_back();
      if (const auto given = in_memory_.find(name); given != in_memory_.end()) {
        follow(given->second, "");
      } else if (const std::string path = path_of(name); !path.empty()) {
        const std::string text = base::read_file(path);
        found_[name] = base::hash(text);
        follow(text, name.substr(0, name.rfind('/') + 1));
      } else if (is_toolkit_header(name)) {
        found_[name] = {};
      }
    }
    return std::move(found_);
  }

 private:
  std::string path_of(const std::string& name) const {
    for (const std::string& folder : folders_) {
      if (std::string path = folder + '/' + name; base::is_file(path)) return path;
    }
    return "";
  }

  void follow(std::string_view text, const std::string& own_folder) {
    for_each_header_name(text, [&](const HeaderName& header, bool is_read) {
      std::string name = header.path;
      if (header.quoted && !own_folder.empty() && !path_of(own_folder + name).empty())
        name = base::normal_path(own_folder + name);
      if (is_read) {
        if (followed_.insert(name).second) pending_.push_back(std::move(name));
      } else if (is_toolkit_header(name) && !found_.contains(name)) {
        found_[name] = look_up_header(name, folders_).content;
      }
    });
  }

  std::map<std::string_view, std::string_view> in_memory_;
  const std::vector<std::string>& folders_;
  std::set<std::string> followed_;
  std::vector<std::string> pending_;
  std::map<std::string, base::Digest> found_;
};

// Neighbours mostly share a subfolder such as cub/, which only one of the folders has.
std::string stamps_of(std::span<const std::string> names, const std::vector<std::string>& folders) {
  base::BinaryWriter stamps;
  std::string subfolder;
  std::vector<std::string> holders = folders;
  for (const std::string& name : names) {
    if (const std::string own = name.substr(0, name.find('/') + 1); own != subfolder) {
      subfolder = own;
      holders = folders;
      std::erase_if(holders,
                    [&](const auto& folder) { return !base::is_folder(folder + '/' + own); });
    }
    std::optional<base::FileInfo> file;
    for (auto folder = holders.begin(); !file && folder != holders.end(); ++folder)
      file = base::file_info(*folder + '/' + name);
    const base::FileInfo found = file.value_or(base::FileInfo{});
    for (const uint64_t field : {found.size, static_cast<uint64_t>(found.modified_ns), found.inode})
      stamps.number(field);
  }
  return stamps.take();
}

// CUB reaches 800 headers, and a look at each takes 2 microseconds.
base::Digest stamp_of(const std::string& lines, const std::vector<std::string>& folders) {
  constexpr size_t kWorthAThread = 100;
  const std::vector<std::string> names = base::split(lines, "\n");
  std::vector<std::string> parts(
      names.size() < 2 * kWorthAThread
          ? 1
          : std::min<size_t>(names.size() / kWorthAThread, base::core_count()));
  base::run_side_by_side(parts.size(), [&](size_t part) {
    const size_t begin = names.size() * part / parts.size();
    const size_t end = names.size() * (part + 1) / parts.size();
    parts[part] = stamps_of(std::span(names).subspan(begin, end - begin), folders);
  });
  return base::hash(base::join(parts, ""));
}

}  // namespace

ToolkitHeaders ToolkitHeaders::reached_from(std::string_view source,
                                            std::map<std::string_view, std::string_view> in_memory,
                                            const std::vector<std::string>& folders) {
  ToolkitHeaders reached;
  base::BinaryWriter contents;
  for (const auto& [name, content] : HeaderReach(std::move(in_memory), folders).from(source)) {
    reached.names += name + '\n';
    reached.lacks_any |= content == base::Digest{};
    contents.digest(content);
  }
  reached.content = base::hash(contents.take());
  reached.stamp = stamp_of(reached.names, folders);
  return reached;
}

bool ToolkitHeaders::is_untouched(const std::vector<std::string>& folders) const {
  return stamp_of(names, folders) == stamp;
}

bool ToolkitHeaders::is_unchanged(const std::vector<std::string>& folders) const {
  if (is_untouched(folders)) return true;
  base::BinaryWriter contents;
  for (const std::string& name : base::split(names, "\n"))
    contents.digest(look_up_header(name, folders).content);
  return base::hash(contents.take()) == content;
}

}  // namespace anysm::spec
