#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.hpp"
#include "base/os/files.hpp"

namespace anysm::cuda {

/// Takes NVRTC's remarks on a precompiled header out of its log, and returns them.
std::string take_pch_remarks(std::string& log);
bool tells_of_use(std::string_view remarks);

/// The precompiled headers of one compiler process. NVRTC does not notice an edited header, so
/// each key has a folder of its own. All are deleted with this.
class PrecompiledHeaders {
 public:
  /// NVRTC's options to make or use the header; none if one is not to be tried.
  std::vector<std::string> options_for(base::Digest key);
  /// Holds all of them; call options_for() first.
  const std::string& folder() const { return folder_->path(); }

  /// Learns from a compile with those options, and takes NVRTC's remarks on the header out of its
  /// log. Says whether the header was used.
  bool note_compile(base::Digest key, bool built, std::string& log);
  /// Whether a log's errors may come from the header, as they do on a full disk.
  static bool is_to_blame(std::string_view log);
  void give_up(base::Digest key);

 private:
  struct Entry {
    base::Digest key;
    bool is_given_up = false;
    std::map<std::string, std::optional<base::FileInfo>> files{};
  };

  std::string folder_of(base::Digest key) const;
  std::vector<Entry>::iterator find(base::Digest key);
  void forget(std::vector<Entry>::iterator entry);

  std::optional<base::TempFolder> folder_;
  std::vector<Entry> entries_;  // the most recently used is last
};

}  // namespace anysm::cuda
