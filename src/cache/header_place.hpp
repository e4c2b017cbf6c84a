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

/// The lock that the writer of a header holds.
std::string header_lock_path(const std::string& folder);

/// Waits a few seconds for a header that is being written. Nothing if there is to be none. Headers
/// get room that entries leave free, and at most a quarter of `max_size` and of the disk's free
/// space. `start` stands for the directives that it is made from, whatever the options. While the
/// last header for those has never been used, another is written only for a key that is asked for
/// again. Throws Error.
std::optional<HeaderPlace> place_for_header(const Folder& folder, uint64_t max_size,
                                            base::Digest start, base::Digest key,
                                            base::Limit limit);

}  // namespace anysm::cache
