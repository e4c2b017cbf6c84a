#pragma once

#include <optional>
#include <string_view>

#include "base/error.hpp"
#include "cuda/find/toolchains.hpp"

// The errors for a tool that failed. `subject` is what it was working on, such as "'blur.cu'".
namespace anysm::cuda {

/// Whether the errors in a log are the tool's own or the machine's, and not the code's.
bool tells_of_failure(std::string_view log);

/// For a tool that gave up, or answered with something unusable.
base::Error tool_failure(const Tool& tool, std::string_view subject, std::string_view log);

/// For a process that ended without an answer. `status` is as base::Process::end gives it.
base::Error process_failure(const Tool& tool, std::string_view subject, std::optional<int> status,
                            std::string_view printed);

/// For a tool that never saw its input: no_compiler, out_of_memory, or cancelled at exit.
base::Error start_failure(const Tool& tool, const base::Error& cause);

}  // namespace anysm::cuda
