#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "cache/entry.hpp"
#include "cache/folder.hpp"

// A bundle carries entries from one cache to another. It holds no names or paths: an entry's place
// follows from its key. See cache/sealed.hpp and cache/entry.hpp for the parts.
//   bundle = sealed(block...), with the magic "anysm-b\n" and version 1
//   block  = bytes (one zstd frame of: bytes (entry)...), the entries in the order of their keys
namespace anysm::cache {

/// Chooses entries by their labels. An empty one takes all.
using EntryFilter = std::function<bool(const Entry&)>;

struct Exported {
  std::string bundle;
  uint64_t entries = 0;
  uint64_t unusable = 0;  // left out: damaged, or of another version
};
/// The same entries always give the same bytes. Throws Error (io, or limit above kMaxFileSize).
Exported export_bundle(const std::string& folder, const EntryFilter& filter = {});

struct Imported {
  uint64_t added = 0;
  uint64_t present = 0;  // were there already, with the same bytes
};
/// Checks the whole bundle before it writes anything, and refuses one whose chosen entries need
/// more than `max_size` (0 for no cap). Older entries make way. Throws Error, which names `name`.
Imported import_bundle(std::string_view bundle, std::string_view name, const Folder& folder,
                       uint64_t max_size, const EntryFilter& filter = {});

}  // namespace anysm::cache
