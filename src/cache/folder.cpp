#include "cache/folder.hpp"

#include <thread>

#include "base/error.hpp"
#include "base/os/store_files.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cache/entry.hpp"
#include "cache/eviction.hpp"

namespace anysm::cache {
namespace {

// Uses closer together than this are not told apart, so most hits write nothing.
constexpr std::chrono::seconds kRecencyStep{60};
constexpr int kWriteAttempts = 4;

bool is_absent(std::error_code error) {
  return error.value() == ENOENT || error.value() == ENOTDIR;
}

// What NFS, or a `clear` in another process, makes of a sound operation.
bool may_pass(std::error_code error) {
  return base::is_stale(error.value()) || error.value() == EBUSY || error.value() == ENOENT;
}

base::Error untrusted(const std::string& path) {
  return {ANYSM_ERROR_IO,
          base::format("'{}' is not used, because another user can write to it", path),
          "own it and chmod go-w it, or name the folder in ANYSM_CACHE_DIR to trust it"};
}

// As under `sudo -E`: a folder that we made there would lock its owner out.
void refuse_other_users_home(std::string path) {
  while (!base::file_info(path) && base::parent_path(path) != path) path = base::parent_path(path);
  const auto info = base::file_info(path);
  if (!info || base::is_ours_or_roots(*info)) return;
  throw base::Error(ANYSM_ERROR_IO,
                    base::format("nothing is kept in '{}', which belongs to another user", path),
                    "set HOME to your own home, or name a folder in ANYSM_CACHE_DIR");
}

}  // namespace

Folder::Folder(const std::string& path, Role role) : path_(base::absolute_path(path)), role_(role) {
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
}

std::optional<Folder> Folder::writable(const Options& options) {
  const std::string path = options.writable_folder();
  if (path.empty()) return std::nullopt;
  return Folder(path, options.folder ? Role::chosen : Role::by_default);
}

Folder Folder::read_only(const std::string& path) { return {path, Role::read_only}; }

void Folder::check_trust() const {
  if (role_ != Role::by_default) return;
  const auto info = base::file_info(path_);
  if (info && !base::is_private(*info)) throw untrusted(path_);
}

std::optional<std::string> Folder::read(Kind kind, const std::string& hex) const {
  const std::string path = path_in(path_, kind, hex);
  const auto touch_after = role_ == Role::read_only ? std::nullopt : std::optional(kRecencyStep);
  base::StoredFile file = base::read_stored(path, kMaxEntrySize, touch_after);
  if (base::is_stale(file.error.value()))
    file = base::read_stored(path, kMaxEntrySize, touch_after);
  if (is_absent(file.error)) return std::nullopt;
  if (file.error) {
    throw base::Error(
        ANYSM_ERROR_IO,
        base::format("cannot read '{}': {}", path, base::error_text(file.error.value())),
        file.error.value() == EACCES ? "have the folder's owner run 'anysm cache share' on it"
                                     : "");
  }
  if (role_ == Role::by_default && !base::is_private(file.info)) throw untrusted(path);
  return std::move(file.bytes);
}

void Folder::prepare() const {
  if (base::is_folder(work_folder(path_))) return;
  if (role_ == Role::by_default) refuse_other_users_home(path_);
  try {
    // The XDG folder is private by its specification. Above a chosen one, others may need to pass.
    base::make_folders(base::parent_path(path_), role_ == Role::by_default ? 0700 : 0777);
    base::make_folders(work_folder(path_), 0700);
  } catch (const base::Error& error) {
    throw base::Error(error.code(), error.cause(), "set ANYSM_CACHE_DIR to a writable folder");
  }
}

void Folder::write(Kind kind, const std::string& hex, std::string_view bytes) const {
  const std::string path = path_in(path_, kind, hex);
  std::error_code error;
  for (int attempt = 0; attempt < kWriteAttempts; ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5 * attempt));
    prepare();
    base::make_folders(base::parent_path(path), 0700);
    error = base::publish(path_in(path_, Kind::draft, base::unique_name()), path, bytes);
    if (!error) return;
    Removed headers;
    if (base::is_disk_full(error.value())) evict_headers(path_, 0, headers);
    if (!may_pass(error) && headers.space == 0) break;
  }
  const bool full = base::is_disk_full(error.value());
  throw base::Error(
      ANYSM_ERROR_IO,
      base::format("cannot write to '{}': {}", path_, base::error_text(error.value())),
      full ? "free some space ('anysm cache prune --max-size'), or set ANYSM_CACHE_DIR elsewhere"
           : "set ANYSM_CACHE_DIR to a writable folder");
}

}  // namespace anysm::cache
