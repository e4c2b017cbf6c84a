#pragma once

#include <anysm/status.h>

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace anysm::base {

/// The level for a value of ANYSM_LOG; ANYSM_LOG_DEFAULT if it is not one.
anysm_log_level log_level_named(std::string_view text);

/// One runtime's log. Thread-safe. The callback runs with no lock held: see while_locked().
class Log {
 public:
  using Callback = std::function<void(anysm_log_level level, const std::string& message)>;

  /// Without a callback, messages go to standard error.
  explicit Log(anysm_log_level level = ANYSM_LOG_DEFAULT, Callback callback = {});
  ~Log();
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;

  bool enabled(anysm_log_level level) const { return level >= level_; }
  void debug(const std::string& message) { write(ANYSM_LOG_DEBUG, message); }
  void info(const std::string& message) { write(ANYSM_LOG_INFO, message); }
  void warn(const std::string& message) { write(ANYSM_LOG_WARNING, message); }
  void error(const std::string& message) { write(ANYSM_LOG_ERROR, message); }
  /// Runs `work`, which holds a lock while it may log. The callback gets this thread's messages
  /// afterwards, so that it can wait for anything without stopping other threads or processes.
  static void while_locked(const std::function<void()>& work);

  anysm_log_level level() const { return level_; }
  const Callback& callback() const { return callback_; }

  /// Warns only the first time that `topic` is seen, and says whether this was it.
  [[gnu::cold]] bool warn_once(std::string_view topic, const std::string& message);
  /// Warns unless all of these have been seen.
  [[gnu::cold]] void warn_once(const std::vector<std::string>& topics, const std::string& message);

 private:
  struct Backend;
  [[gnu::cold]] void write(anysm_log_level level, const std::string& text);

  anysm_log_level level_;
  Callback callback_;
  std::mutex mutex_;
  std::set<std::string, std::less<>> topics_;
  std::unique_ptr<Backend> backend_;  // made at the first message: a quiet start-up never pays
};

}  // namespace anysm::base
