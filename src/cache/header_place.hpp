#pragma once

#include <optional>
#include <string>

#include "base/deadline.hpp"
#include "cache/folder.hpp"

// Precompiled headers are images of a compiler's memory, which runs as it finds them. So they are
// kept only in a writable folder that no other user can change, and never in a read-only folder, a
// bundle or a remote store. Their writer is another process, one at a time. An empty file says that
// no header is to be tried for a day.
namespace anysm::cache {

struct HeaderPlace {
  std::string path;
  std::string draft;
  /// Set if the header is not there. Its writer holds the system's lock on this file, with `path`
  /// in it.
  std::string lock{};
  uint64_t most_bytes = 0;
};

/// Waits a few seconds for a header that is being written. Nothing if there is to be none. Headers
/// get room that entries leave free, and at most half of `max_size`. Throws Error.
std::optional<HeaderPlace> place_for_header(const Folder& folder, uint64_t max_size,
                                            base::Digest key, base::Limit limit);

}  // namespace anysm::cache
