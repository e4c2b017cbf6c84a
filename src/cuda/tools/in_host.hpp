#pragma once

#include "cuda/tools/compiler_process.hpp"

namespace anysm::cuda {

/// Does a compiler process's job inside the host, for one that may not start programs. A crash is
/// then the host's, and a job whose deadline has come runs on to its end. Thread-safe.
JobResult run_in_host(const Tool& tool, std::string_view subject, const compiler_process::Job& job,
                      const base::Deadline& deadline);

/// What to tell the user, once run_in_host() has been called.
std::optional<base::Error> in_host_warning();

}  // namespace anysm::cuda
