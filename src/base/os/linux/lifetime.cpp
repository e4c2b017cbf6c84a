#include "base/os/lifetime.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdlib>

namespace anysm::base {
namespace {

std::atomic<bool> exit_seen;
std::atomic<unsigned> forks_seen;
std::atomic<unsigned> forks_begun;

}  // namespace

void watch_for_exit() { static_cast<void>(std::atexit(note_exit)); }

void note_exit() { exit_seen = true; }

bool exit_has_begun() { return exit_seen.load(std::memory_order_relaxed); }

unsigned fork_count() {
  [[maybe_unused]] static const int watching =
      pthread_atfork(nullptr, nullptr, [] { ++forks_seen; });
  return forks_seen.load(std::memory_order_relaxed);
}

unsigned forks_made() {
  [[maybe_unused]] static const int watching =
      pthread_atfork([] { ++forks_begun; }, [] { ++forks_begun; }, nullptr);
  return forks_begun;
}

}  // namespace anysm::base
