#include "compile/source/nvcc_allowances.hpp"

#include <tuple>

#include "base/strings.hpp"
#include "cuda/tool_text.hpp"
#include "cuda/tools/nvrtc_log.hpp"
#include "spec/headers/standard.hpp"

namespace anysm::compile {
namespace {

// A function with no mark is a device function, so the marks can go.
constexpr const char* kUnmarkHost = "#undef __host__\n#define __host__";
constexpr const char* kUnmarkDevice = "#undef __device__\n#define __device__";
constexpr const char* kDeclareCall =
    "namespace std { inline namespace __host_only { void static_variable_with_constructor(); } }";

constexpr std::pair<std::string_view, std::string_view> kNamedStreams[] = {
    {"cudaStreamLegacy", "0x1"},
    {"cudaStreamPerThread", "0x2"},
    {"cudaStreamTailLaunch", "0x3"},
    {"cudaStreamFireAndForget", "0x4"},
    {"cudaStreamGraphTailLaunch", "0x0100000000000000"},
    {"cudaStreamGraphFireAndForget", "0x0200000000000000"},
    {"cudaStreamGraphFireAndForgetAsSibling", "0x0300000000000000"},
};

// The one line of a standard header that defines the name, or else the #include of that header.
std::optional<std::string> definition_of(std::string_view name) {
  const std::string as_macro = base::format("#define {} ", name);
  const std::string as_type = base::format(" {};", name);
  for (const char* header : {"math.h", "float.h", "stdlib.h", "anysm/sys_types.h", "stdint.h"}) {
    for (std::string_view text = spec::find_standard_header(header)->text; !text.empty();) {
      const std::string_view line = cuda::take_line(text);
      if (line.starts_with("typedef ") && line.ends_with(as_type)) return std::string(line);
      if (line.starts_with(as_macro)) return std::string(line);
    }
  }
  // NVRTC has the device runtime's functions built in, but not the names of its streams.
  for (const auto& [stream, handle] : kNamedStreams) {
    if (name == stream) return base::format("#define {} ((cudaStream_t){})", name, handle);
  }
  if (name == "offsetof") return "#include <stddef.h>";
  if (cuda::contains(spec::find_standard_header("limits.h")->text, as_macro)) {
    return "#include <limits.h>";
  }
  return std::nullopt;
}

using Replacement = std::pair<std::string, std::string>;

// A function's static variable becomes a plain one, behind a call that no link can resolve. So the
// function compiles, and a kernel that reaches it is an error.
std::optional<Replacement> without_static(std::string_view line) {
  constexpr std::string_view kStatic = "static ";
  line = base::trim(line);
  if (!line.starts_with(kStatic)) return std::nullopt;
  return Replacement(line, base::format("::std::static_variable_with_constructor(); {}",
                                        line.substr(kStatic.size())));
}

// A global variable becomes a deleted function, so that any use of it is an error.
std::optional<Replacement> as_deleted(std::string_view line, size_t name) {
  const size_t end = line.find(';', name);
  const size_t initialiser = line.find_first_of(" =({;", name);
  if (end == std::string_view::npos || cuda::contains(line, "__device__") ||
      cuda::contains(line, "__constant__") || cuda::contains(line, "__managed__")) {
    return std::nullopt;
  }
  return Replacement(base::trim(line.substr(0, end + 1)),
                     base::format("{}() = delete;", base::trim(line.substr(0, initialiser))));
}

// For the host's variable that a GPU could not construct, from the line that the error quotes and
// the caret under its name.
std::optional<Replacement> replacement_for(const cuda::NvrtcError& error) {
  if (!cuda::contains(error.line, "dynamic initialization is not supported")) return std::nullopt;
  std::string_view rest = error.text;
  cuda::take_line(rest);
  const std::string_view line = cuda::take_line(rest);
  return cuda::contains(error.line, "function-scope")
             ? without_static(line)
             : as_deleted(line, cuda::take_line(rest).find('^'));
}

void replace_each(const Replacement& replacement, std::string& text) {
  const auto& [from, to] = replacement;
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
}

}  // namespace

bool Allowances::grant_for(std::string_view log) {
  const auto before = std::tuple(lines_.size(), replacements_.size(), standard_);
  for (const cuda::NvrtcError& error : cuda::errors_in(log)) {
    if (cuda::contains(error.line, "explicitly marked as a __host__ function")) {
      lines_.insert(kUnmarkHost);
    } else if (cuda::contains(error.line, "annotation on lambda")) {
      lines_.insert({kUnmarkHost, kUnmarkDevice});
    } else if (auto replacement = replacement_for(error)) {
      replacements_.insert(std::move(*replacement));
      lines_.insert(kDeclareCall);
    } else if (const auto name = error.undefined_name(); name && definition_of(*name)) {
      lines_.insert(definition_of(*name).value_or(""));
    } else if (standard_ == StandardHeaders::own &&
               (error.missing_from_std() || cuda::contains(error.text, "std::"))) {
      standard_ = StandardHeaders::with_libcudacxx;
    }
  }
  return std::tuple(lines_.size(), replacements_.size(), standard_) != before;
}

void Allowances::apply(const spec::InputForm& source, const std::vector<std::string>& folders,
                       cuda::NvrtcJob& job) const {
  constexpr const char* kPrelude = "anysm/prelude.h";
  give_headers(source, folders, standard_, job);
  for (const Replacement& replacement : replacements_) {
    replace_each(replacement, job.source);
    for (cuda::NvrtcHeader& header : job.headers) replace_each(replacement, header.text);
  }
  std::string prelude;
  for (const std::string& line : lines_) prelude += line + '\n';
  if (standard_ == StandardHeaders::with_libcudacxx) prelude += "#include <anysm/borrowed.h>\n";
  if (prelude.empty()) return;
  job.headers.push_back({kPrelude, std::move(prelude)});
  job.options.push_back(base::format("--pre-include={}", kPrelude));
}

}  // namespace anysm::compile
