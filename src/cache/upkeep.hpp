#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "cache/entry.hpp"
#include "cache/eviction.hpp"

// Looking after a cache folder. All of this is safe while others use the folder, and touches only
// the files of cache/layout.hpp. A folder that does not exist is an empty one; one that cannot be
// read or changed is an Error (io).
namespace anysm::cache {

struct Stats {
  uint64_t entries = 0;
  uint64_t space = 0;  // what counts against the size cap
};
Stats stats(const std::string& folder);

struct Examined {
  OwnFile file;
  enum class State { sound, other_version, damaged } state = State::sound;
  Entry entry;          // if sound
  std::string problem;  // if not
};
/// Reads and checks each entry, in the order of their keys. This does not count as a use.
void examine(const std::string& folder, const std::function<void(const Examined&)>& visit);

/// Deletes leftovers, what has not been used for `max_age`, and then the least recently used until
/// the rest fits `max_size` (UINT64_MAX for any size).
Removed prune(const std::string& folder, uint64_t max_size,
              std::optional<std::chrono::seconds> max_age = {});
Removed clear(const std::string& folder);

/// Lets every user read the entries that are there now, as a read-only folder. Gives their number.
uint64_t share(const std::string& folder);

}  // namespace anysm::cache
