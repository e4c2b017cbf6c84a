#include "cuda/tools/compiler_process.hpp"

#include <atomic>

#include "base/os/platform.hpp"
#include "base/path.hpp"
#include "cuda/find/identify.hpp"
#include "cuda/tools/ascii_names.hpp"
#include "cuda/tools/failures.hpp"
#include "cuda/tools/in_host.hpp"

namespace anysm::cuda {
namespace {

const unsigned char kCompilerProgram[] = {
#include "compiler_program.inc"
};

// From then on nothing is compiled in the host, since it could be the same input.
std::atomic<bool> a_process_has_failed;

}  // namespace

JobResult CompilerProcess::run(const Tool& tool, std::string_view subject,
                               compiler_process::Job job, base::Limit limit) {
  job.library = tool.path;
  job.major = tool.version.major;
  if (job.working_folder.empty()) job.working_folder = base::real_path(".");
  job.fixed_addresses = wanted_ != base::Addresses::random;
  if (tool.kind == ToolKind::nvrtc) {
    job.builtins = builtins_path(tool);
    if (job.builtins.empty()) {
      return {.failure = start_failure(tool, {ANYSM_ERROR_IO, "its libnvrtc-builtins is gone"})};
    }
  }
  AsciiNames names;
  if (base::on_windows() && tool.kind == ToolKind::nvrtc) names.apply_to(job);
  JobResult result = exchange(tool, subject, job, base::Deadline(limit));
  names.restore_in(result.reply.log);
  if (result.reply.stopped_at == compiler_process::Reply::Step::load) {
    result.failure = start_failure(tool, {ANYSM_ERROR_IO, result.reply.log});
  }
  if (result.failure) end();
  return result;
}

JobResult CompilerProcess::exchange(const Tool& tool, std::string_view subject,
                                    const compiler_process::Job& job,
                                    const base::Deadline& deadline) {
  const std::string message = encode(job);
  const auto is_taken = [&] {
    return process_->send(message, deadline) && process_->receive(deadline);
  };
  // One that ended while it was idle has not seen the job, so a new one may have it.
  bool taken = process_ && is_taken();
  if (!taken && !deadline.has_come()) {
    end();
    try {
      process_.emplace("anysm-compiler",
                       std::string_view(reinterpret_cast<const char*>(kCompilerProgram),
                                        sizeof kCompilerProgram),
                       wanted_);
      fixed_for_ = job.fixed_addresses ? job.library : "";
    } catch (const base::Error& error) {
      const bool is_forbidden = error.code() == ANYSM_ERROR_IO;
      if (is_forbidden && !a_process_has_failed) return run_in_host(tool, subject, job, deadline);
      return {.failure = start_failure(tool, error)};
    }
    taken = is_taken();
  }
  if (const auto answer = taken ? process_->receive(deadline) : std::nullopt) {
    JobResult result{compiler_process::decode_reply(*answer)};
    if (const std::string printed = process_->take_printed(); !printed.empty()) {
      result.reply.log = printed + '\n' + result.reply.log;
    }
    return result;
  }
  a_process_has_failed = true;
  if (deadline.has_come()) return {.failure = deadline.error(tool.describe())};
  const std::optional<int> status = process_->end();
  return {.failure = process_failure(tool, subject, status, process_->take_printed())};
}

uint64_t CompilerProcess::addresses_for(const Tool& nvrtc, base::Limit limit) {
  wanted_ = base::Addresses::fixed_if_allowed;
  if (fixed_for_ != nvrtc.path) end();
  return run(nvrtc, "its start", {}, limit).reply.addresses;
}

PrecompiledHeaders* CompilerProcess::headers() {
  if (!process_ || !process_->is_running()) return nullptr;
  return headers_ ? &*headers_ : &headers_.emplace();
}

void CompilerProcess::end() {
  process_.reset();
  headers_.reset();
}

}  // namespace anysm::cuda
