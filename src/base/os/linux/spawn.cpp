#include "base/os/linux/spawn.hpp"

#include <fcntl.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/os/files.hpp"
#include "base/os/linux/blocked_signals.hpp"
#include "base/os/system.hpp"
#include "base/strings.hpp"

// posix_spawn can neither tie a child's life to the host's nor run a file in memory, so this is
// vfork. The child shares the host's memory until it runs its program: all is prepared beforehand,
// and it makes nothing but system calls.
namespace anysm::base {
namespace {

constexpr long kCloseRange = 436;  // on every architecture; older headers lack the name
constexpr unsigned kEveryDescriptor = ~0U;
// A small compile spends a third of its time on the page faults of a heap that grows. So it grows
// in large steps, of huge pages, and keeps what it has.
constexpr const char* kHeapTunables =
    "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=0x1000000:glibc.malloc.mmap_threshold=0x2000000:"
    "glibc.malloc.trim_threshold=0x4000000";

struct PreparedSpawn {
  const Spawn& child;
  std::string path;
  std::vector<char*> arguments{};
  std::vector<char*> environment{};
  std::vector<int> spared{};  // ascending
  unsigned last_descriptor = kEveryDescriptor;
  pid_t host = getpid();
  volatile int failure = 0;
};

// Before Linux 5.9 descriptors are closed one by one, so their range should be small.
unsigned last_descriptor_to_close() {
  if (syscall(kCloseRange, kEveryDescriptor, kEveryDescriptor, 0) == 0) return kEveryDescriptor;
  constexpr uint64_t kMargin = 1024;  // for those that other threads open meanwhile
  uint64_t highest = 0;
  for (const std::string& name : list_folder("/proc/self/fd")) {
    highest = std::max(highest, parse_unsigned(name).value_or(0));
  }
  return static_cast<unsigned>(highest + kMargin);
}

void close_descriptors(unsigned first, unsigned last) {
  if (first > last || syscall(kCloseRange, first, last, 0) == 0) return;
  for (unsigned number = first; number <= last; ++number) syscall(SYS_close, number);
}

void keep_only_own_descriptors(const PreparedSpawn& prepared) {
  dup2(prepared.child.output, STDOUT_FILENO);
  dup2(prepared.child.output, STDERR_FILENO);
  close(STDIN_FILENO);
  open("/dev/null", O_RDONLY);
  for (const int number : prepared.child.kept) fcntl(number, F_SETFD, 0);
  unsigned next = STDERR_FILENO + 1;
  for (const int number : prepared.spared) {
    close_descriptors(next, number - 1);
    next = number + 1;
  }
  close_descriptors(next, prepared.last_descriptor);
}

// Ignoring a signal first discards one that came while the child was in the host's group.
void reset_signals(int blocked) {
  struct sigaction action {};
  for (int number = 1; number < NSIG; ++number) {
    for (const auto handler : {SIG_IGN, SIG_DFL}) {
      action.sa_handler = handler;
      sigaction(number, &action, nullptr);
    }
  }
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, blocked);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
}

[[noreturn]] void become_program(PreparedSpawn& prepared) {
  const Spawn& child = prepared.child;
  setpgid(0, 0);
  keep_only_own_descriptors(prepared);
  reset_signals(child.death_signal);
  prctl(PR_SET_PDEATHSIG, child.death_signal);
  if (getppid() != prepared.host) _exit(127);
  if (child.fixed_addresses) personality(personality(kAskPersonality) | ADDR_NO_RANDOMIZE);
  char** const arguments = prepared.arguments.data();
  // Valgrind runs a file in memory only by its path, and a host with no /proc has no such path.
  execve(prepared.path.c_str(), arguments, prepared.environment.data());
  if (child.program >= 0) {
    syscall(SYS_execveat, child.program, "", arguments, prepared.environment.data(), AT_EMPTY_PATH);
  }
  prepared.failure = errno;
  _exit(127);
}

[[gnu::noinline]] pid_t start_child(PreparedSpawn& prepared) {
  const pid_t child = vfork();
  if (child == 0) become_program(prepared);
  if (child < 0) prepared.failure = errno;
  return child;
}

}  // namespace

int spawn(const Spawn& child) {
  PreparedSpawn prepared{child, child.program < 0
                                    ? child.arguments.front()
                                    : base::format("/proc/self/fd/{}", child.program)};
  for (const std::string& text : child.arguments) {
    prepared.arguments.push_back(const_cast<char*>(text.c_str()));
  }
  prepared.arguments.push_back(nullptr);
  prepared.environment.push_back(const_cast<char*>("LC_ALL=C"));
  std::string tunables = base::format("GLIBC_TUNABLES={}", kHeapTunables);
  if (const auto own = env("GLIBC_TUNABLES")) tunables += ':' + *own;  // the later ones win
  prepared.environment.push_back(tunables.data());
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (!text.starts_with("LC_ALL=") && !text.starts_with("GLIBC_TUNABLES=")) {
      prepared.environment.push_back(*variable);
    }
  }
  prepared.environment.push_back(nullptr);
  prepared.spared = child.kept;
  if (child.program >= 0) prepared.spared.push_back(child.program);
  std::sort(prepared.spared.begin(), prepared.spared.end());
  prepared.last_descriptor = last_descriptor_to_close();

  const BlockedSignals blocked;
  const pid_t id = start_child(prepared);
  if (prepared.failure == 0) return id;
  if (id > 0) waitpid(id, nullptr, 0);
  throw start_error(child.arguments.front(), prepared.failure);
}

Error start_error(const std::string& program, int cause) {
  const std::string text = base::format("cannot run '{}': {}", program, error_text(cause));
  if (is_shortage(cause)) return shortage_error(text);
  return {ANYSM_ERROR_IO, text,
          "check that it is a program for this machine, and that it may be run"};
}

Descriptor above_standard_streams(int number) {
  Descriptor descriptor(number);
  if (!descriptor || number > STDERR_FILENO) return descriptor;
  return Descriptor(fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

}  // namespace anysm::base
