#include "cache/faults.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>

namespace anysm::test {
namespace {

thread_local Faults* active_faults = nullptr;

template <class Call>
auto intercept(const char* name, Call call) -> decltype(call()) {
  const int error = active_faults != nullptr ? active_faults->on_call(name) : 0;
  if (error == 0) return call();
  if (error < 0) call();
  errno = std::abs(error);
  return -1;
}

}  // namespace

Faults::Faults(Decide decide) : decide_(std::move(decide)) { active_faults = this; }

Faults::Faults(std::string_view call, int error, int times)
    : Faults(
          [=](std::string_view name) mutable { return name == call && times-- > 0 ? error : 0; }) {}

Faults::~Faults() { active_faults = nullptr; }

int Faults::on_call(const char* call) {
  calls.emplace_back(call);
  return decide_ ? decide_(call) : 0;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ANYSM_WRAP(result, name, parameters, arguments)               \
  extern "C" result __real_##name parameters;                         \
  extern "C" result __wrap_##name parameters {                        \
    return intercept(#name, [&] { return __real_##name arguments; }); \
  }
// NOLINTEND(bugprone-macro-parentheses)

ANYSM_WRAP(int, close, (int file), (file))
ANYSM_WRAP(ssize_t, read, (int file, void* bytes, size_t size), (file, bytes, size))
ANYSM_WRAP(ssize_t, write, (int file, const void* bytes, size_t size),
           (file, bytes, active_faults != nullptr ? std::min<size_t>(size, 4096) : size))
ANYSM_WRAP(int, rename, (const char* from, const char* to), (from, to))
ANYSM_WRAP(int, unlink, (const char* path), (path))
ANYSM_WRAP(int, mkdir, (const char* path, mode_t mode), (path, mode))
ANYSM_WRAP(int, stat, (const char* path, struct stat* status), (path, status))
ANYSM_WRAP(int, lstat, (const char* path, struct stat* status), (path, status))
ANYSM_WRAP(int, fstat, (int file, struct stat* status), (file, status))
ANYSM_WRAP(int, flock, (int file, int operation), (file, operation))
ANYSM_WRAP(int, futimens, (int file, const timespec* times), (file, times))
ANYSM_WRAP(int, ftruncate, (int file, off_t size), (file, size))

extern "C" int __real_open(const char* path, int flags, ...);
extern "C" int __wrap_open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = (flags & O_CREAT) != 0 ? va_arg(rest, int) : 0;
  va_end(rest);
  return intercept("open", [&] { return __real_open(path, flags, mode); });
}

}  // namespace anysm::test
