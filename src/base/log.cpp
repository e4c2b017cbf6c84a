#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/os/system.hpp"
#include "base/printable.hpp"
#include "base/strings.hpp"

namespace anysm::base {
namespace {

// The calls of callbacks that this thread owes; null unless it is in while_locked().
thread_local std::vector<std::function<void()>>* held_back = nullptr;

spdlog::level::level_enum to_spdlog(anysm_log_level level) {
  switch (level) {
    case ANYSM_LOG_DEBUG:
      return spdlog::level::debug;
    case ANYSM_LOG_INFO:
      return spdlog::level::info;
    case ANYSM_LOG_WARNING:
      return spdlog::level::warn;
    default:
      return spdlog::level::err;
  }
}

}  // namespace

anysm_log_level log_level_named(std::string_view text) {
  const std::string name = to_lower(trim(text));
  if (name == "debug" || name == "trace") return ANYSM_LOG_DEBUG;
  if (name == "info") return ANYSM_LOG_INFO;
  if (name == "warning" || name == "warn" || name.empty()) return ANYSM_LOG_WARNING;
  if (name == "error") return ANYSM_LOG_ERROR;
  if (name == "off" || name == "none") return ANYSM_LOG_OFF;
  return ANYSM_LOG_DEFAULT;
}

// A logger of our own, never registered, so that a host's spdlog settings and ours stay apart.
struct Log::Backend {
  Backend() {
    logger.set_formatter(std::make_unique<spdlog::pattern_formatter>(
        "anysm: %l: %v", spdlog::pattern_time_type::local, "\n"));
    logger.set_level(spdlog::level::debug);
  }
  spdlog::logger logger{"anysm", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
};

Log::Log(anysm_log_level level, Callback callback) : level_(level), callback_(std::move(callback)) {
  if (level_ != ANYSM_LOG_DEFAULT) return;
  const std::string name = env("ANYSM_LOG").value_or("");
  level_ = log_level_named(name);
  if (level_ != ANYSM_LOG_DEFAULT) return;
  level_ = ANYSM_LOG_WARNING;
  warn(base::format("ANYSM_LOG={} is not a level; use debug, info, warning, error or off", name));
}

Log::~Log() = default;

void Log::while_locked(const std::function<void()>& work) {
  if (held_back != nullptr) return work();
  std::vector<std::function<void()>> calls;
  std::exception_ptr thrown;
  held_back = &calls;
  try {
    work();
  } catch (...) {
    thrown = std::current_exception();
  }
  held_back = nullptr;
  for (const auto& call : calls) call();
  if (thrown) std::rethrow_exception(thrown);
}

bool Log::warn_once(std::string_view topic, const std::string& message) {
  {
    const std::lock_guard lock(mutex_);
    if (!topics_.emplace(topic).second) return false;
  }
  warn(message);
  return true;
}

void Log::warn_once(const std::vector<std::string>& topics, const std::string& message) {
  {
    const std::lock_guard lock(mutex_);
    const size_t seen = topics_.size();
    topics_.insert(topics.begin(), topics.end());
    if (topics_.size() == seen) return;
  }
  warn(message);
}

void Log::write(anysm_log_level level, const std::string& text) {
  if (!enabled(level)) return;
  const std::string message = printable(text);
  if (callback_ && held_back != nullptr) {
    return held_back->push_back([call = callback_, level, message] { call(level, message); });
  }
  if (callback_) return callback_(level, message);
  const std::lock_guard lock(mutex_);
  if (!backend_) backend_ = std::make_unique<Backend>();
  backend_->logger.log(to_spdlog(level), spdlog::string_view_t(message));
}

}  // namespace anysm::base
