#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cache/layout.hpp"
#include "cache/options.hpp"

namespace anysm::cache {

/// One cache folder on disk. Thread-safe. Trouble is thrown as Error, with the path and the fix.
class Folder {
 public:
  /// The options' writable folder, if they have one.
  static std::optional<Folder> writable(const Options& options);
  static Folder read_only(const std::string& path);

  const std::string& path() const { return path_; }
  /// Throws if nobody chose this folder and another user can write to it.
  void check_trust() const;
  /// Nothing if there is no such file. Reading from the writable folder counts as a use.
  std::optional<std::string> read(Kind kind, const std::string& hex) const;
  /// Replaces the file atomically, and makes the folders on its way. Does not count its size.
  void write(Kind kind, const std::string& hex, std::string_view bytes) const;
  /// Makes the folder itself, and the one for locks and drafts.
  void prepare() const;

 private:
  enum class Role { read_only, chosen, by_default };
  Folder(const std::string& path, Role role);

  std::string path_;
  Role role_;
};

}  // namespace anysm::cache
