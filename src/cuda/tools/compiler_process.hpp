#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/os/process.hpp"
#include "compiler_process/job.hpp"
#include "cuda/find/toolchains.hpp"
#include "cuda/tools/pch.hpp"

namespace anysm::cuda {

/// A library's reply, or else why there is none.
struct JobResult {
  compiler_process::Reply reply{};
  std::optional<base::Error> failure{};
};

/// The host's end of one compiler process. The process starts with the first job, and again after
/// it has ended. It serves one thread at a time.
class CompilerProcess {
 public:
  /// Fills in the job's library. What the library prints is added to the reply's log.
  JobResult run(const Tool& tool, std::string_view subject, compiler_process::Job job,
                base::Limit limit);

  /// For the processes that start from now on.
  void want_addresses(base::Addresses addresses) { wanted_ = addresses; }
  /// What a stored header of this NVRTC would hold, for which the process may be started anew; 0 if
  /// it can have none.
  uint64_t addresses_for(const Tool& nvrtc, base::Limit limit);

  /// Those of the running process; null if none is running.
  PrecompiledHeaders* headers();
  /// Ends the process, for one that may be in a bad state.
  void end();

 private:
  JobResult exchange(const Tool& tool, std::string_view subject, const compiler_process::Job& job,
                     const base::Deadline& deadline);

  base::Addresses wanted_ = base::Addresses::random;
  std::string fixed_for_;  // the first library of a process that was started with fixed addresses
  std::optional<PrecompiledHeaders> headers_;
  std::optional<base::Process> process_;
};

}  // namespace anysm::cuda
