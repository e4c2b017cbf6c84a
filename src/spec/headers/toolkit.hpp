#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash.hpp"

// NVIDIA's headers are read from disk by the compiler, and pip upgrades them apart from it. No key
// can hold them, since a machine with no toolkit must make the same key. So a cache entry records
// those that its compile could reach, and a hit looks at each of them again.
namespace anysm::spec {

struct ToolkitHeaders {
  /// Sorted, each followed by a line end. Those that were looked for in vain are among them.
  std::string names;
  bool lacks_any = false;
  base::Digest content{};  // the same on any machine with the same headers
  base::Digest stamp{};    // of their sizes, times and inodes, which is quicker to check

  /// All that the source includes or asks about in these folders, whatever #if it lies under, also
  /// through the headers in memory, which are given by name.
  static ToolkitHeaders reached_from(std::string_view source,
                                     std::map<std::string_view, std::string_view> in_memory,
                                     const std::vector<std::string>& folders);

  /// Whether the folders hold the very files that were read.
  bool is_untouched(const std::vector<std::string>& folders) const;
  /// Whether they hold those, or copies of them.
  bool is_unchanged(const std::vector<std::string>& folders) const;

  bool operator==(const ToolkitHeaders&) const = default;
};

}  // namespace anysm::spec
