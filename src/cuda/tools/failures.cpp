#include "cuda/tools/failures.hpp"

#include <algorithm>

#include "base/os/process.hpp"
#include "base/os/serve.hpp"
#include "base/strings.hpp"
#include "cuda/tool_text.hpp"

namespace anysm::cuda {
namespace {

constexpr const char* kFreeMemory =
    "free some memory, raise `ulimit -v`, or lower ANYSM_JOBS to compile less at once";
constexpr const char* kTryAnotherRelease =
    "this is a fault in NVIDIA's tool: name another CUDA release in ANYSM_TOOLKITS, or change the "
    "code that provokes it";

// Indented lines echo the source, and so may a warning or an error with a place in it.
bool is_about_the_code(std::string_view line) {
  return line.starts_with(' ') || contains(line, "warning") || contains(line, "): error") ||
         contains(line, "#error") || contains(line, "; error");
}

bool says_any(std::string_view log, std::initializer_list<std::string_view> phrases) {
  while (!log.empty()) {
    const std::string line = base::to_lower(take_line(log));
    if (is_about_the_code(line)) continue;
    const auto is_said = [&](std::string_view phrase) { return contains(line, phrase); };
    if (std::any_of(phrases.begin(), phrases.end(), is_said)) return true;
  }
  return false;
}

bool tells_of_no_memory(std::string_view log) {
  return says_any(log, {"out of memory", "std::bad_alloc", "memory allocation fail",
                        "cannot allocate memory", "failed to map segment", "cannot map zero-fill"});
}

std::string with_log(const std::string& sentence, std::string_view log) {
  return base::trim(log).empty() ? sentence
                                 : sentence + ":\n" + base::indent(base::trim(log), "  ");
}

base::Error no_memory(const Tool& tool, std::string_view subject, std::string_view log) {
  return {ANYSM_ERROR_OUT_OF_MEMORY,
          with_log(base::format("{} ran out of memory on {}", tool.describe(), subject), log),
          kFreeMemory};
}

}  // namespace

bool tells_of_failure(std::string_view log) {
  return tells_of_no_memory(log) ||
         says_any(log, {"internal error", "internal compiler error", "llvm error",
                        "could not be opened", "too many open files", "input/output error",
                        "permission denied", "no space left", "file too large"});
}

base::Error tool_failure(const Tool& tool, std::string_view subject, std::string_view log) {
  if (tells_of_no_memory(log)) return no_memory(tool, subject, log);
  return {ANYSM_ERROR_COMPILER_FAILED,
          with_log(base::format("{} failed on {}", tool.describe(), subject), log),
          "remove the cause that it names, or name another CUDA release in ANYSM_TOOLKITS"};
}

base::Error process_failure(const Tool& tool, std::string_view subject, std::optional<int> status,
                            std::string_view printed) {
  if (status == base::kExitOutOfMemory || tells_of_no_memory(printed)) {
    return no_memory(tool, subject, printed);
  }
  if (status == base::kExitOutOfStack) {
    return {ANYSM_ERROR_LIMIT,
            base::format("{} crashed on {}: the code is nested too deeply for its stack",
                         tool.describe(), subject),
            "split the longest expression, or the macro that makes it"};
  }
  const auto error = [&](const std::string& what, const char* fix) {
    return base::Error(ANYSM_ERROR_COMPILER_FAILED,
                       with_log(base::format("{} {}", tool.describe(), what), printed), fix);
  };
  if (status.value_or(0) >= 0) {
    return error(base::format("crashed or was killed: it ended with no result for {}", subject),
                 "try again; if it happens again, name another CUDA release in ANYSM_TOOLKITS");
  }
  if (base::is_crash(-*status)) {
    return error(base::format("crashed on {}, with signal {}", subject, -*status),
                 kTryAnotherRelease);
  }
  return error(base::format("was killed by signal {} while it worked on {}", -*status, subject),
               "try again; if the system was short of memory, lower ANYSM_JOBS");
}

base::Error start_failure(const Tool& tool, const base::Error& cause) {
  if (cause.code() == ANYSM_ERROR_CANCELLED) return cause;
  const std::string text = base::format("cannot start {}: {}", tool.describe(), cause.cause());
  if (cause.code() == ANYSM_ERROR_OUT_OF_MEMORY) return {cause.code(), text, cause.fix()};
  if (tells_of_no_memory(cause.cause())) {
    return {ANYSM_ERROR_OUT_OF_MEMORY, text + "; there is too little memory", kFreeMemory};
  }
  return {ANYSM_ERROR_NO_COMPILER, text,
          cause.fix().empty() ? "install it again, or name another toolkit in ANYSM_TOOLKITS"
                              : cause.fix()};
}

}  // namespace anysm::cuda
