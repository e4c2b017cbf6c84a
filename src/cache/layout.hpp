#pragma once

#include <string>
#include <vector>

#include "base/hash.hpp"
#include "base/os/files.hpp"

// Where things are in a cache folder. HEX is 32 digits and ab the first two of them.
//   ab/HEX.anysm-entry           an entry, named by its key; a remote store has these alone
//   ab/HEX.anysm-last            the last key of a subject, or the last keys of a header
//   anysm-headers/HEX.anysm-header  a precompiled header, which never leaves the folder
//   anysm-work/HEX.anysm-lock    a build, or an eviction, under way
//   anysm-work/HEX.anysm-draft   a file being written
//   anysm-work/usage             a tally of the blocks in use
// Nothing with any other name is ever changed or deleted.
namespace anysm::cache {

enum class Kind { entry, last_key, lock, draft, header };

/// "ab/HEX.anysm-entry" and so on.
std::string relative_path(Kind kind, const std::string& hex);
std::string path_in(const std::string& folder, Kind kind, const std::string& hex);
std::string work_folder(const std::string& folder);
std::string tally_path(const std::string& folder);
/// The shards that exist.
std::vector<std::string> shard_folders(const std::string& folder);

struct OwnFile {
  Kind kind;
  std::string hex;
  std::string path;
  base::FileInfo info;
};

// These give regular files only, in the order of their names.
/// Entries and last keys. Reads every shard.
std::vector<OwnFile> stored_files(const std::string& folder);
/// Precompiled headers. Reads one small folder.
std::vector<OwnFile> header_files(const std::string& folder);
/// Locks and drafts. Reads one small folder.
std::vector<OwnFile> work_files(const std::string& folder);

}  // namespace anysm::cache
