#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "base/error.hpp"

namespace anysm::base {

/// An environment variable; nothing when it is unset or empty.
std::optional<std::string> env(const char* name);
/// Each variable whose name starts so, as NAME=VALUE and a NUL. The prefix may not be empty.
std::string variables_starting(std::string_view prefix);
/// Where a user's caches belong; empty if the environment does not say.
std::string user_cache_folder();
/// The running program's file; empty if the system does not say.
std::string executable_path();
int64_t process_id();
/// The cores that this process may use; at least 1.
unsigned core_count();
/// The machine's memory in bytes, or the container's limit if that is lower.
uint64_t memory_limit();
/// How many compiles to run at once: one for each core, but at most one for each GiB of memory.
inline unsigned usual_job_count() {
  return std::clamp(static_cast<unsigned>(memory_limit() >> 30), 1U, core_count());
}

/// Writing past `ulimit -f` raises SIGXFSZ, which would end the host. So ask first.
bool file_size_allowed(uint64_t size);

/// Whether an errno value says that memory, processes or descriptors have run out, which may pass.
bool is_shortage(int error_number);
/// Its error (out_of_memory).
Error shortage_error(std::string cause);

/// Whether it says that a disk or a quota is full.
bool is_disk_full(int error_number);
/// Whether it says that a file server has lost the file that a name stood for.
bool is_stale(int error_number);

/// The text for an errno value, in English whatever the locale.
std::string error_text(int error_number);

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace anysm::base
