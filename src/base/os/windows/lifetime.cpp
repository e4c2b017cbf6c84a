#include "base/os/lifetime.hpp"

#include <atomic>
#include <cstdlib>

#include "base/os/windows/win32.hpp"

extern "C" BOOLEAN NTAPI RtlDllShutdownInProgress();

namespace anysm::base {
namespace {

std::atomic<bool> exit_seen;

}  // namespace

void watch_for_exit() {
  static_cast<void>(std::atexit([] { exit_seen = true; }));
}

// A DLL's exit handlers run late: after the destructors of the DLLs that use it.
bool exit_has_begun() {
  return exit_seen.load(std::memory_order_relaxed) || RtlDllShutdownInProgress() != FALSE;
}

// Windows has no fork. But by the time that DLLs' destructors run, it has ended all other threads,
// whatever locks they held. That is the state of a forked child, and needs the same care.
unsigned fork_count() { return RtlDllShutdownInProgress() != FALSE ? 1 : 0; }

unsigned forks_made() { return 0; }

}  // namespace anysm::base
