#include "base/os/threads.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <clocale>
#include <memory>

#include "base/os/linux/blocked_signals.hpp"

namespace anysm::base {
namespace {

// Address space only: pages are touched as they are needed. Deep templates take several MiB.
size_t compiler_stack_size() {
  constexpr size_t kLargest = size_t{256} << 20;
  constexpr size_t kSmallest = size_t{16} << 20;
  rlimit space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &space);
  return std::clamp<size_t>(space.rlim_cur / 16, kSmallest, kLargest);
}

void* run_compiler_thread(void* argument) {
  const std::unique_ptr<std::function<void()>> work(static_cast<std::function<void()>*>(argument));
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  uselocale(plain);
  (*work)();
  return nullptr;
}

sigset_t only_sigpipe() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  return signals;
}

}  // namespace

std::thread start_thread(std::function<void()> work) {
  const BlockedSignals blocked;
  return std::thread(std::move(work));
}

bool start_compiler_thread(std::function<void()> work) {
  auto* argument = new std::function<void()>(std::move(work));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, compiler_stack_size());
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  const BlockedSignals blocked;
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, run_compiler_thread, argument) == 0;
  pthread_attr_destroy(&attributes);
  if (!started) delete argument;
  return started;
}

SwallowedSigpipe::SwallowedSigpipe() {
  const sigset_t signals = only_sigpipe();
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  was_blocked_ = sigismember(&before, SIGPIPE) == 1;
}

SwallowedSigpipe::~SwallowedSigpipe() {
  if (was_blocked_) return;
  const sigset_t signals = only_sigpipe();
  const timespec no_wait{};
  sigtimedwait(&signals, nullptr, &no_wait);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

}  // namespace anysm::base
