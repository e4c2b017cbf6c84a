#include "compile/source/slow_headers.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "base/binary.hpp"
#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cuda/tool_text.hpp"
#include "spec/headers/directives.hpp"

namespace anysm::compile {
namespace {

constexpr size_t kLongestName = 64 << 10;     // beyond any path
constexpr size_t kSlowHeaderBytes = 1 << 20;  // Eigen, CuTe and CUTLASS come as the user's headers

bool names_slow_library(std::string_view text) {
  return cuda::contains(text, "<cub/") || cuda::contains(text, "<thrust/");
}

// The directives before the first token that belongs to none.
std::vector<spec::Directive> leading_directives(std::string_view source) {
  std::vector<spec::Directive> directives = spec::scan_directives(source);
  size_t end = 0;
  const auto is_past_start = [&](const spec::Directive& directive) {
    bool has_token = false;
    spec::for_each_token(source.substr(end, directive.begin - end),
                         [&](std::string_view token, size_t) { has_token |= token != "\n"; });
    end = directive.end;
    // These depend on where they stand, which the key of a header leaves out.
    return has_token || directive.name == "line" || cuda::contains(directive.body, "__LINE__");
  };
  directives.erase(std::find_if(directives.begin(), directives.end(), is_past_start),
                   directives.end());
  return directives;
}

// The job's headers that some text leads to.
class Reach {
 public:
  explicit Reach(const cuda::NvrtcJob& job) {
    for (const cuda::NvrtcHeader& header : job.headers) unreached_.emplace(header.name, &header);
  }

  /// Says whether the text, or the headers that it adds, are slow to parse.
  bool add(std::string_view first) {
    size_t bytes = 0;
    bool is_slow = false;
    for (std::vector<std::string_view> texts{first}; !texts.empty();) {
      const std::string_view text = texts.back();
      texts.pop_back();
      bytes += text.size();
      is_slow |= names_slow_library(text);
      // A snapshot spells out each name, if only in a macro. One in a comment does no harm.
      for (const auto& [open, close] :
           {std::pair<const char*, char>{"\"", '"'}, {"include <", '>'}}) {
        for (size_t at = 0; (at = text.find(open, at)) != std::string_view::npos;) {
          at += std::strlen(open);
          const std::string_view rest = text.substr(at, kLongestName);
          const auto found = unreached_.find(rest.substr(0, rest.find(close)));
          if (found == unreached_.end()) continue;
          texts.push_back(found->second->text);
          unreached_.erase(found);
        }
      }
    }
    return is_slow || bytes > kSlowHeaderBytes;
  }

  /// A header from one of the user's files has a name that nothing else can come upon.
  bool may_hold(const cuda::NvrtcHeader& header) const {
    return !header.name.starts_with("./") || !unreached_.contains(header.name);
  }

 private:
  std::map<std::string_view, const cuda::NvrtcHeader*> unreached_;
};

std::string slow_start_text(const cuda::NvrtcJob& job) {
  Reach reach(job);
  std::string text;
  size_t slow_size = 0;
  bool is_slow = false;
  int depth = 0;
  for (const spec::Directive& directive : leading_directives(job.source)) {
    text += job.source.substr(directive.begin, directive.end - directive.begin) + '\n';
    depth += directive.name.starts_with("if") ? 1 : directive.name == "endif" ? -1 : 0;
    if (directive.name == "include") is_slow |= reach.add("include " + directive.body);
    if (depth == 0 && std::exchange(is_slow, false)) slow_size = text.size();
  }
  return text.substr(0, slow_size);
}

base::Digest digest_of_reach(const cuda::NvrtcJob& job, const std::string& start) {
  Reach reach(job);
  reach.add(start);
  for (const cuda::NvrtcHeader& header : job.headers) {
    if (!header.name.starts_with("./")) reach.add(header.text);
  }
  base::BinaryWriter all;
  for (const cuda::NvrtcHeader& header : job.headers) {
    if (!reach.may_hold(header)) continue;
    all.bytes(header.name);
    all.digest(base::hash(header.text));
  }
  return base::hash(all.take());
}

// A toolkit's folder may be the system's, so only its own subfolders are taken whole.
std::vector<std::string> paths_on_disk(const std::vector<std::string>& folders,
                                       const std::vector<spec::HeaderRecord>& foreign) {
  std::set<std::string> paths;
  for (const std::string& folder : folders) {
    for (const std::string& name : base::list_folder(folder)) {
      const std::string path = base::join_path(folder, name);
      const bool is_listed_too = std::find(folders.begin(), folders.end(), path) != folders.end();
      const bool is_header =
          name.ends_with(".h") || name.ends_with(".hpp") || name.ends_with(".cuh");
      if (is_header || (spec::is_toolkit_header(name + '/') && !is_listed_too)) paths.insert(path);
    }
    for (const spec::HeaderRecord& header : foreign)
      paths.insert(base::join_path(folder, header.name));
  }
  return {paths.begin(), paths.end()};
}

}  // namespace

bool has_slow_headers(const spec::InputForm& source) {
  size_t bytes = 0;
  for (const spec::Header& header : source.headers) {
    bytes += header.text.size();
    if (names_slow_library(header.text)) return true;
  }
  return bytes > kSlowHeaderBytes || names_slow_library(source.bytes);
}

std::optional<cuda::SlowStart> slow_start_of(const cuda::NvrtcJob& job,
                                             const std::vector<std::string>& folders,
                                             const std::vector<spec::HeaderRecord>& foreign) {
  std::string text = slow_start_text(job);
  if (text.empty()) return std::nullopt;
  const base::Digest headers = digest_of_reach(job, text);
  return cuda::SlowStart{std::move(text), headers, paths_on_disk(folders, foreign)};
}

}  // namespace anysm::compile
