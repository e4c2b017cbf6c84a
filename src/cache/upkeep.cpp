#include "cache/upkeep.hpp"

#include "base/error.hpp"
#include "base/os/store_files.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cache/header_place.hpp"

namespace anysm::cache {
namespace {

base::Error upkeep_error(std::string_view action, const std::string& path, std::string_view cause) {
  return {ANYSM_ERROR_IO, base::format("cannot {} '{}': {}", action, path, cause),
          "check the path, and run this as the cache's owner"};
}

// A listing cannot tell an unreadable folder from an empty one.
void check_readable(const std::string& folder) {
  const std::error_code error = base::read_stored(folder, 0).error;
  if (error.value() == EISDIR || error.value() == ENOENT) return;
  throw upkeep_error(
      "read", folder,
      base::is_file(folder) ? "it is not a folder" : base::error_text(error.value()));
}

std::vector<OwnFile> readable_files(const std::string& folder) {
  check_readable(folder);
  std::vector<OwnFile> files = stored_files(folder);
  for (OwnFile& file : header_files(folder)) files.push_back(std::move(file));
  return files;
}

base::Error cannot_delete(const std::string& path) {
  return upkeep_error("delete", path, "its folder is read-only");
}

void remove_or_throw(const OwnFile& file, Removed& removed) {
  if (!removed.remove(file)) throw cannot_delete(file.path);
}

void add_permissions(const std::string& path, uint32_t permissions) {
  const auto info = base::file_info(path);
  if (!info || (info->permissions & permissions) == permissions) return;
  if (const std::error_code error = base::set_permissions(path, info->permissions | permissions)) {
    throw upkeep_error("share", path, base::error_text(error.value()));
  }
}

}  // namespace

Stats stats(const std::string& folder) {
  Stats total;
  for (const OwnFile& file : readable_files(folder)) {
    total.entries += file.kind == Kind::entry ? 1 : 0;
    total.space += space_for(file.info.size);
  }
  return total;
}

void examine(const std::string& folder, const std::function<void(const Examined&)>& visit) {
  for (const OwnFile& file : readable_files(folder)) {
    if (file.kind != Kind::entry) continue;
    base::StoredFile stored = base::read_stored(file.path, kMaxEntrySize);
    if (stored.error.value() == ENOENT) continue;
    Examined examined{file};
    try {
      if (stored.error) throw base::Error(ANYSM_ERROR_IO, base::error_text(stored.error.value()));
      examined.entry = decode_entry(std::move(stored.bytes));
      if (examined.entry.key.digest().hex() != file.hex) {
        throw base::Error(ANYSM_ERROR_BAD_INPUT, "it belongs to another key");
      }
    } catch (const base::Error& error) {
      const bool other = error.code() == ANYSM_ERROR_UNSUPPORTED;
      examined.state = other ? Examined::State::other_version : Examined::State::damaged;
      examined.problem = error.cause();
    }
    visit(examined);
  }
}

Removed prune(const std::string& folder, uint64_t max_size,
              std::optional<std::chrono::seconds> max_age) {
  check_readable(folder);
  Removed removed = sweep(folder, Sweep::all_drafts);
  for (const OwnFile& file : max_age ? readable_files(folder) : std::vector<OwnFile>()) {
    if (base::age(file.info) >= *max_age) remove_or_throw(file, removed);
  }
  const Removed evicted = evict_to(folder, max_size);
  if (!evicted.stuck.empty()) throw cannot_delete(evicted.stuck);
  removed.entries += evicted.entries;
  removed.space += evicted.space;
  return removed;
}

Removed clear(const std::string& folder) {
  base::remove_file(header_lock_path(folder));  // its writer then throws its header away
  Removed removed = sweep(folder, Sweep::all_drafts);
  for (const OwnFile& file : readable_files(folder)) remove_or_throw(file, removed);
  base::remove_file(tally_path(folder));
  return removed;
}

uint64_t share(const std::string& folder) {
  uint64_t entries = 0;
  for (const OwnFile& file : readable_files(folder)) {
    if (file.kind != Kind::entry) continue;
    add_permissions(base::parent_path(file.path), 0055);
    add_permissions(file.path, 0044);
    ++entries;
  }
  if (entries > 0) add_permissions(folder, 0055);
  return entries;
}

}  // namespace anysm::cache
