#include "cuda/tools/in_host.hpp"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>

#include "base/os/lifetime.hpp"
#include "base/os/loader.hpp"
#include "base/os/threads.hpp"
#include "base/per_process.hpp"
#include "compiler_process/calls.hpp"
#include "cuda/tools/failures.hpp"

namespace anysm::cuda {
namespace {

std::atomic<bool> has_run_in_host;

using HostTask = std::packaged_task<compiler_process::Reply()>;

// All jobs share one thread, which stays: nvJitLink returns from some failures with its lock held,
// and a link on any other thread would then wait for ever.
class HostCompilerThread {
 public:
  bool add(HostTask task) {
    const std::lock_guard lock(mutex_);
    if (!started_) {
      base::keep_own_library();
      started_ = base::start_compiler_thread([this] { serve(); });
    }
    if (started_) tasks_.push_back(std::move(task));
    has_task_.notify_one();
    return started_;
  }

 private:
  [[noreturn]] void serve() {
    while (true) {
      std::unique_lock lock(mutex_);
      has_task_.wait(lock, [&] { return !tasks_.empty(); });
      HostTask task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    }
  }

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::deque<HostTask> tasks_;
  bool started_ = false;
};

}  // namespace

JobResult run_in_host(const Tool& tool, std::string_view subject, const compiler_process::Job& job,
                      const base::Deadline& deadline) {
  static auto* const thread = new base::PerProcess<HostCompilerThread>;  // it outlives exit
  has_run_in_host = true;
  const unsigned forks = base::forks_made();
  HostTask task([job] { return compiler_process::run_job(job); });
  std::future<compiler_process::Reply> reply = task.get_future();
  if (!thread->get().add(std::move(task))) {
    return {.failure = tool_failure(tool, subject, "out of memory for its thread")};
  }
  while (reply.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
    if (deadline.has_come()) return {.failure = deadline.error(tool.describe())};
  }
  // A forked child's exit seeks back the headers that NVRTC is reading.
  if (forks != base::forks_made() && tool.kind == ToolKind::nvrtc) {
    return {.failure = tool_failure(tool, subject, "the host forked during the compile")};
  }
  return {reply.get()};
}

std::optional<base::Error> in_host_warning() {
  if (!has_run_in_host) return std::nullopt;
  return base::Error(
      ANYSM_ERROR_IO,
      "this process may not start anysm's compiler program, so NVRTC and nvJitLink run "
      "inside it, where a crash of theirs ends it and no time limit stops them",
      "set TMPDIR to a folder whose files may be run, or allow the process to start programs");
}

}  // namespace anysm::cuda
