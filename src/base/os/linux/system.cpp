#include "base/os/system.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <clocale>
#include <cstdlib>
#include <cstring>

#include "base/os/descriptor.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::base {

std::optional<std::string> env(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string variables_starting(std::string_view prefix) {
  std::string all;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (prefix.starts_with(**variable) &&
        std::strncmp(*variable, prefix.data(), prefix.size()) == 0)
      all.append(*variable).push_back('\0');
  }
  return all;
}

std::string user_cache_folder() {
  const std::string home = env("HOME").value_or("");
  return is_absolute(home) ? home + "/.cache" : "";
}

std::string executable_path() {
  std::array<char, PATH_MAX> path{};
  const ssize_t size = readlink("/proc/self/exe", path.data(), path.size());
  return {path.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

int64_t process_id() { return getpid(); }

unsigned core_count() {
  cpu_set_t cores;
  const long count = sched_getaffinity(0, sizeof cores, &cores) == 0
                         ? CPU_COUNT(&cores)
                         : sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<unsigned>(std::max(count, 1L));
}

uint64_t memory_limit() {
  auto limit = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    const Descriptor file(open(path, O_RDONLY | O_CLOEXEC));
    std::string text;
    if (file && file.read_all(text, 64))
      limit = std::min(limit, parse_unsigned(trim(text)).value_or(limit));
  }
  return limit;
}

bool file_size_allowed(uint64_t size) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

bool is_shortage(int error_number) {
  return error_number == ENOMEM || error_number == EAGAIN || error_number == EMFILE ||
         error_number == ENFILE;
}

Error shortage_error(std::string cause) {
  return {ANYSM_ERROR_OUT_OF_MEMORY, std::move(cause),
          "raise the limits on memory, processes and open files (ulimit -v, -u and -n)"};
}

bool is_disk_full(int error_number) { return error_number == ENOSPC || error_number == EDQUOT; }

bool is_stale(int error_number) { return error_number == ESTALE; }

std::string error_text(int error_number) {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  return strerror_l(error_number, plain);
}

}  // namespace anysm::base
