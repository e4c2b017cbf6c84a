#include "hooks/linux/restart.hpp"

#include <alloca.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <cstdint>

#include "base/os/linux/raw_syscall.hpp"

// The loader's: where the count of arguments lies. The arguments, the environment and the auxiliary
// vector follow it, each up to a null.
extern "C" void* __libc_stack_end;  // NOLINT

namespace anysm::hooks {
namespace {

using base::raw_syscall;

// Each restart adds its variable and then this one, as NOTE:NAME OF THE PROCESS.
constexpr const char* kMarker = "ANYSM_RESTARTED=";
constexpr const char* kOwnProgram = "/proc/self/exe";

char** first_arguments() { return static_cast<char**>(__libc_stack_end) + 1; }

char** end_of(char** list) {
  while (*list != nullptr) ++list;
  return list;
}

const char* text_after_start(const char* text, const char* start) {
  while (*start != 0 && *text == *start) ++text, ++start;
  return *start == 0 ? text : nullptr;
}

// What follows the marker that comes last before `end`, or null.
const char* marker_before(char** end) {
  return end - first_environment() >= 2 ? text_after_start(end[-1], kMarker) : nullptr;
}

uintptr_t auxiliary_value(uintptr_t kind) {
  const auto* entry = reinterpret_cast<const uintptr_t*>(end_of(first_environment()) + 1);
  while (entry[0] != AT_NULL && entry[0] != kind) entry += 2;
  return entry[0] == kind ? entry[1] : 0;
}

// The path that it was started by, which is not the program's if that is a script's interpreter.
const char* path_of_program() {
  const auto* given = reinterpret_cast<const char*>(auxiliary_value(AT_EXECFN));
  struct stat named;  // NOLINT(*-init): clearing it would call memset
  struct stat own;    // NOLINT(*-init)
  named.st_ino = own.st_ino = named.st_dev = own.st_dev = 0;
  const bool has_own = raw_syscall(SYS_newfstatat, AT_FDCWD, kOwnProgram, &own, 0) == 0;
  const bool is_same = raw_syscall(SYS_newfstatat, AT_FDCWD, given, &named, 0) == 0 && has_own &&
                       named.st_ino == own.st_ino && named.st_dev == own.st_dev;
  return is_same ? given : kOwnProgram;
}

}  // namespace

ShortText& ShortText::add(const char* text, size_t most) {
  for (; *text != 0 && most > 0 && size_ + 1 < sizeof text_; --most) text_[size_++] = *text++;
  return *this;
}

ShortText& ShortText::add_number(size_t number) {
  size_t unit = 1;
  while (number / unit >= 10) unit *= 10;
  for (; unit > 0; unit /= 10) add(&"0123456789"[number / unit % 10], 1);
  return *this;
}

const char* text_after(const char* text, const char* start) {
  for (; *text != 0; ++text) {
    if (const char* rest = text_after_start(text, start)) return rest;
  }
  return nullptr;
}

size_t number_at(const char* text) {
  const bool is_hex = text[0] == '0' && (text[1] | ' ') == 'x';
  size_t number = 0;
  for (text += is_hex ? 2 : 0;; ++text) {
    const bool is_letter = is_hex && (*text | ' ') >= 'a' && (*text | ' ') <= 'f';
    if (!is_letter && (*text < '0' || *text > '9')) return number;
    number = number * (is_hex ? 16 : 10) + (is_letter ? (*text | ' ') - 'a' + 10 : *text - '0');
  }
}

char** first_environment() { return end_of(first_arguments()) + 1; }

void restart_with(char* variable, size_t note) {
  // A loader that was run as a program has changed the arguments.
  if (auxiliary_value(AT_BASE) == 0 || auxiliary_value(AT_SECURE) != 0) return;
  char** const given = first_environment();
  const size_t count = end_of(given) - given;
  char name[17];
  name[0] = name[16] = 0;
  raw_syscall(SYS_prctl, PR_GET_NAME, name);
  const char* const earlier = marker_before(given + count);
  static ShortText marker;  // not on the stack, where clearing it would call memset
  marker.clear();
  marker.add(kMarker).add_number(note).add(":").add(earlier != nullptr ? text_after(earlier, ":")
                                                                       : name);
  auto** const environment = static_cast<char**>(alloca((count + 3) * sizeof(char*)));
  for (size_t at = 0; at < count; ++at) environment[at] = given[at];
  environment[count] = variable;
  environment[count + 1] = marker.text();
  environment[count + 2] = nullptr;
  raw_syscall(SYS_execve, path_of_program(), first_arguments(), environment);
}

bool was_restarted() { return marker_before(end_of(first_environment())) != nullptr; }

size_t noted_at_restart() {
  const char* const marker = marker_before(end_of(first_environment()));
  return marker != nullptr ? number_at(marker) : 0;
}

// Some programs find the auxiliary vector behind the environment's end, so the two words that
// become free must read as an entry of that.
void hide_restarts() {
  for (char** end = end_of(first_environment()); marker_before(end) != nullptr; end -= 2) {
    if (const char* name = text_after(marker_before(end), ":"))
      raw_syscall(SYS_prctl, PR_SET_NAME, name);
    end[-2] = nullptr;
    end[-1] = reinterpret_cast<char*>(uintptr_t{AT_IGNORE});
  }
}

}  // namespace anysm::hooks
