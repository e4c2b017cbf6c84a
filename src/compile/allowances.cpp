#include "compile/allowances.hpp"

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
  if (name == "offsetof") return "#include <stddef.h>";
  if (cuda::contains(spec::find_standard_header("limits.h")->text, as_macro)) {
    return "#include <limits.h>";
  }
  return std::nullopt;
}

constexpr std::string_view kStatic = "static ";

// The line that the error quotes, if it defines a static variable that a GPU cannot construct.
std::string_view static_definition(const cuda::NvrtcError& error) {
  if (!cuda::contains(error.line, "not supported for a function-scope static")) return {};
  std::string_view rest = error.text;
  cuda::take_line(rest);
  const std::string_view line = base::trim(cuda::take_line(rest));
  return line.starts_with(kStatic) ? line : "";
}

// The variable becomes a plain one, behind a call that no link can resolve. So the function
// compiles, and a kernel that reaches it is an error.
void make_host_only(const std::string& definition, std::string& text) {
  const std::string_view call = "::std::static_variable_with_constructor(); ";
  for (size_t at = 0; (at = text.find(definition, at)) != std::string::npos; at += call.size()) {
    text.replace(at, kStatic.size(), call);
  }
}

}  // namespace

bool Allowances::grant_for(std::string_view log) {
  const auto before = std::tuple(lines_.size(), statics_.size(), standard_);
  for (const cuda::NvrtcError& error : cuda::errors_in(log)) {
    if (cuda::contains(error.line, "explicitly marked as a __host__ function")) {
      lines_.insert(kUnmarkHost);
    } else if (cuda::contains(error.line, "annotation on lambda")) {
      lines_.insert({kUnmarkHost, kUnmarkDevice});
    } else if (const std::string_view line = static_definition(error); !line.empty()) {
      statics_.emplace(line);
      lines_.insert("#include <anysm/host_only.h>");
    } else if (const auto name = error.undefined_name(); name && definition_of(*name)) {
      lines_.insert(definition_of(*name).value_or(""));
    } else if (standard_ == StandardHeaders::own &&
               (error.missing_from_std() || cuda::contains(error.text, "std::"))) {
      standard_ = StandardHeaders::with_libcudacxx;
    }
  }
  return std::tuple(lines_.size(), statics_.size(), standard_) != before;
}

void Allowances::apply(const spec::InputForm& source, const std::vector<std::string>& folders,
                       cuda::NvrtcJob& job) const {
  constexpr const char* kPrelude = "anysm/prelude.h";
  give_headers(source, folders, standard_, job);
  for (const std::string& definition : statics_) {
    make_host_only(definition, job.source);
    for (cuda::NvrtcHeader& header : job.headers) make_host_only(definition, header.text);
  }
  std::string prelude;
  for (const std::string& line : lines_) prelude += line + '\n';
  if (standard_ == StandardHeaders::with_libcudacxx) prelude += "#include <anysm/borrowed.h>\n";
  if (prelude.empty()) return;
  job.headers.push_back({kPrelude, std::move(prelude)});
  job.options.push_back(base::format("--pre-include={}", kPrelude));
}

}  // namespace anysm::compile
