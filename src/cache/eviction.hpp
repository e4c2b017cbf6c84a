#pragma once

#include <cstdint>
#include <string>

#include "cache/layout.hpp"

namespace anysm::cache {

/// What a file of this size counts for: whole blocks of 4 KiB, as on most disks.
uint64_t space_for(uint64_t size);

struct Removed {
  uint64_t entries = 0;
  uint64_t leftovers = 0;  // the locks and drafts of processes that were killed
  uint64_t space = 0;
  std::string stuck;  // a file that could not be deleted

  /// Deletes the file and counts it. False if it is still there.
  bool remove(const OwnFile& file);
};

/// Counts a file that was just written. Only when the count passes `max_size` (0 for never), or has
/// been lost, is the folder read; it is then cut to nine tenths, so that this stays rare.
void account_for(const std::string& folder, uint64_t size, uint64_t max_size);
/// Deletes precompiled headers, and then the least recently used files, until the rest fit
/// `max_size`, and corrects the count.
Removed evict_to(const std::string& folder, uint64_t max_size);

/// Deletes the least recently used precompiled headers until the rest fit `room`, and gives what
/// those take. The count leaves them out, since they are written by processes of their own.
uint64_t evict_headers(const std::string& folder, uint64_t room, Removed& removed);
/// What the count says that the other files take.
uint64_t counted_space(const std::string& folder);

enum class Sweep {
  old_drafts,
  all_drafts  // a writer that loses its draft writes it again
};
/// Deletes what killed processes left behind.
Removed sweep(const std::string& folder, Sweep which);

}  // namespace anysm::cache
