// The keeper and the child share the host's memory, and the thread-local storage of the thread that
// started them, which may end before they do. So they call nothing but the system, and this file is
// compiled with no sanitizer and no stack protector.
#include "base/os/linux/keeper.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdint>

#include "base/os/linux/raw_syscall.hpp"

// clone() under the name that ThreadSanitizer does not take for a fork.
extern "C" int __clone(int (*)(void*), void*, int, void*, ...);  // NOLINT

namespace anysm::base {
namespace {

constexpr long kCloseRangeCall = 436;  // on every architecture; older headers lack the name

constexpr uint64_t bit_of(int signal) { return uint64_t{1} << (signal - 1); }

void block_only(uint64_t signals) {
  raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &signals, nullptr, sizeof signals);
}

void set_handler(int signal, void (*handler)(int)) {
  const uintptr_t action[4] = {reinterpret_cast<uintptr_t>(handler)};
  raw_syscall(SYS_rt_sigaction, signal, action, nullptr, sizeof(uint64_t));
}

void close_descriptors(unsigned first, unsigned last) {
  if (first > last || raw_syscall(kCloseRangeCall, first, last, 0) == 0) return;
  for (unsigned number = first; number <= last; ++number) raw_syscall(SYS_close, number);
}

void keep_only_own_descriptors(const Keeping& keeping) {
  raw_syscall(SYS_dup3, keeping.output, STDOUT_FILENO, 0);
  raw_syscall(SYS_dup3, keeping.output, STDERR_FILENO, 0);
  raw_syscall(SYS_close, STDIN_FILENO);
  raw_syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY);
  unsigned next = STDERR_FILENO + 1;
  for (size_t at = 0; at < keeping.spared_count; ++at) {
    const int number = keeping.spared[at];
    if (number != keeping.program) raw_syscall(SYS_fcntl, number, F_SETFD, 0);
    close_descriptors(next, number - 1);
    next = number + 1;
  }
  close_descriptors(next, keeping.last_descriptor);
}

int become_program(void* shared) {
  Keeping& keeping = *static_cast<Keeping*>(shared);
  raw_syscall(SYS_setpgid, 0, 0);
  keep_only_own_descriptors(keeping);
  // Ignoring a signal first discards one that came while the child was in another group.
  for (int number = 1; number < NSIG; ++number) {
    set_handler(number, SIG_IGN);
    set_handler(number, SIG_DFL);
  }
  block_only(bit_of(keeping.death_signal));
  raw_syscall(SYS_prctl, PR_SET_PDEATHSIG, keeping.death_signal);
  if (raw_syscall(SYS_getppid) != keeping.parent) return 127;
  if (keeping.fixed_addresses)
    raw_syscall(SYS_personality, raw_syscall(SYS_personality, ~0U) | ADDR_NO_RANDOMIZE);
  // Valgrind runs a file in memory only by its path, and a host with no /proc has no such path. An
  // emulator may have to see this call, and the host's thread still waits.
  execve(keeping.path, keeping.arguments, keeping.environment);
  long failure = errno;
  if (keeping.program >= 0) {
    failure = -raw_syscall(SYS_execveat, keeping.program, "", keeping.arguments,
                           keeping.environment, AT_EMPTY_PATH);
  }
  __atomic_store_n(&keeping.failure, static_cast<int>(failure), __ATOMIC_RELEASE);
  return 127;
}

void announce(Keeping& keeping, Keeping::Stage stage) {
  __atomic_store_n(&keeping.stage, stage, __ATOMIC_RELEASE);
  raw_syscall(SYS_futex, &keeping.stage, FUTEX_WAKE_PRIVATE, INT_MAX);
}

// Reaps what has ended. False once nothing is left.
bool reap_children(Keeping& keeping, long& child) {
  bool has_child_ended = false;
  long found = 0;
  int status = 0;
  while ((found = raw_syscall(SYS_wait4, -1, &status, WNOHANG | __WALL, nullptr)) > 0) {
    if (found != child) continue;
    keeping.status = status;
    has_child_ended = true;
    child = 0;
  }
  if (has_child_ended) {
    keeping.lingers = found == 0 ? 1 : 0;
    announce(keeping, Keeping::ended);
  }
  return found == 0;
}

// SIGHUP comes from the host, and from the system when any thread of the host ends that is our
// parent. If the host itself has ended, so do we, and the child gets its death signal.
int keep(void* shared) {
  Keeping& keeping = *static_cast<Keeping*>(shared);
  const int host = keeping.parent;
  block_only(~uint64_t{0});
  set_handler(SIGCHLD, SIG_DFL);
  raw_syscall(SYS_setpgid, 0, 0);
  raw_syscall(SYS_prctl, PR_SET_NAME, "anysm-keeper");
  raw_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGHUP);
  raw_syscall(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1);
  keeping.parent = static_cast<int>(raw_syscall(SYS_getpid));
  long child = start_without_keeper(keeping);
  if (child < 0) keeping.failure = static_cast<int>(-child);
  close_descriptors(0, keeping.last_descriptor);
  raw_syscall(SYS_chdir, "/");
  announce(keeping, child < 0 ? Keeping::ended : Keeping::running);

  const uint64_t awaited = bit_of(SIGCHLD) | bit_of(SIGHUP);
  while (reap_children(keeping, child) && raw_syscall(SYS_getppid) == host) {
    raw_syscall(SYS_rt_sigtimedwait, &awaited, nullptr, nullptr, sizeof awaited);
    const int signal = __atomic_load_n(&keeping.wanted_signal, __ATOMIC_ACQUIRE);
    if (signal != 0 && child > 0) raw_syscall(SYS_kill, -child, signal);
  }
  return 0;
}

}  // namespace

int start_keeper(Keeping& keeping) {
  // Untraced, or a debugger would take it for one of the host's threads.
  const int id = __clone(keep, keeping.keeper_stack + Keeping::kStackSize,
                         CLONE_VM | CLONE_UNTRACED, &keeping);
  return id < 0 ? -errno : id;
}

int start_without_keeper(Keeping& keeping) {
  const int id = __clone(become_program, keeping.child_stack + Keeping::kStackSize,
                         CLONE_VM | CLONE_VFORK | SIGCHLD, &keeping);
  return id < 0 ? -errno : id;
}

}  // namespace anysm::base
