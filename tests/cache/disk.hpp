#pragma once

#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

#include <chrono>
#include <ctime>
#include <string>

#include "base/os/files.hpp"

namespace anysm::test {

inline void backdate(const std::string& path, std::chrono::seconds age) {
  const std::time_t then = std::time(nullptr) - age.count();
  utimbuf times{then, then};
  utime(path.c_str(), &times);
}

/// Replaces a file's content and keeps its permissions, as damage does.
inline void overwrite(const std::string& path, std::string_view bytes) {
  base::write_file(path, bytes);
  chmod(path.c_str(), 0600);
}

inline uint32_t permissions_of(const std::string& path) {
  return base::file_info(path).value().permissions;
}

#ifdef __linux__
inline constexpr uid_t kNobody = 65534;
/// For a child process: root, whom no permission stops, becomes a plain user.
inline bool leave_root() {
  return geteuid() != 0 || (setgid(kNobody) == 0 && setuid(kNobody) == 0);
}
#endif

}  // namespace anysm::test
