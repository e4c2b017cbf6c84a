#include "hooks/progress.hpp"

#include <atomic>
#include <chrono>

#include "base/os/terminal.hpp"
#include "base/os/threads.hpp"
#include "base/strings.hpp"

namespace anysm::hooks {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::duration kFirstSilence = std::chrono::seconds(3);
constexpr Clock::duration kLaterSilence = std::chrono::seconds(10);
std::atomic<Clock::duration> silence_left = kFirstSilence;

}  // namespace

Progress::Progress(const base::Log& log, std::string what) : what_(std::move(what)) {
  if (!log.enabled(ANYSM_LOG_WARNING) || !base::errors_go_to_terminal()) return;
  try {
    watcher_ = base::start_thread([this] { watch(); });
  } catch (const std::system_error&) {
    return;  // the build goes on in silence
  }
}

Progress::~Progress() {
  if (!watcher_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_one();
  watcher_.join();
}

void Progress::watch() {
  std::unique_lock lock(mutex_);
  Clock::time_point next = Clock::now() + silence_left.load();
  while (!ended_.wait_until(lock, next, [&] { return has_ended_; })) {
    base::Log(ANYSM_LOG_INFO).info(base::format("building {}; later runs use the cache", what_));
    next = Clock::now() + kLaterSilence;
  }
  silence_left = next - Clock::now();
}

}  // namespace anysm::hooks
