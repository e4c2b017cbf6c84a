#pragma once

#include <anysm/anysm.hpp>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/os/files.hpp"
#include "base/path.hpp"
#include "support/errors.hpp"
#include "support/paths.hpp"

namespace anysm::test {

using SettingMap = std::map<std::string, std::string>;

/// A program that uses the public interface, with a folder and a cache of its own.
class Host {
 public:
  /// With CUDA 13 and 12, unless `settings` say otherwise. Each runtime knows only the disk's
  /// cache.
  Runtime runtime(SettingMap settings = {}) {
    settings.try_emplace("ANYSM_CACHE_DIR", path("cache"));
    settings.try_emplace("ANYSM_TOOLKITS", path_list({toolkit_root(13), toolkit_root(12)}));
    settings.try_emplace("ANYSM_LOG", "debug");
    return Runtime(
        {{settings.begin(), settings.end()}, [this](anysm_log_level level, const char* message) {
           const std::lock_guard lock(mutex_);
           (level >= ANYSM_LOG_WARNING ? warnings_ : notes_).emplace_back(message);
         }});
  }

  std::string path(std::string_view name) const { return base::join_path(folder_.path(), name); }
  std::string write(std::string_view name, std::string_view text) const {
    base::make_folders(base::parent_path(path(name)));
    base::write_file(path(name), text);
    return path(name);
  }
  std::vector<std::string> warnings() {
    const std::lock_guard lock(mutex_);
    return warnings_;
  }
  /// How many debug and info messages start so.
  size_t count_notes(std::string_view start) {
    const std::lock_guard lock(mutex_);
    size_t count = 0;
    for (const std::string& note : notes_) count += note.starts_with(start) ? 1 : 0;
    return count;
  }

 private:
  base::TempFolder folder_;
  std::mutex mutex_;
  std::vector<std::string> warnings_;
  std::vector<std::string> notes_;
};

/// fails_with, for the public interface.
template <class Action>
testing::AssertionResult throws(Action action, anysm_status code,
                                std::initializer_list<std::string> phrases = {}) {
  return fails_with<Error>(action, code, phrases);
}

}  // namespace anysm::test
