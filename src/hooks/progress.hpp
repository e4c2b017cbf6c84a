#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "base/log.hpp"

namespace anysm::hooks {

/// Stands for a scope in which the program waits for a build. Each time that such waits add up to a
/// few seconds, it says on a terminal what is being built, so that the program does not seem to
/// hang.
class Progress {
 public:
  /// `what` completes "building ".
  Progress(const base::Log& log, std::string what);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

 private:
  void watch();

  std::string what_;
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::thread watcher_;
};

}  // namespace anysm::hooks
