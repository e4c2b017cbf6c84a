#include "base/os/store_files.hpp"

#include <atomic>

#include "base/hash.hpp"
#include "base/os/file_calls.hpp"
#include "base/os/system.hpp"
#include "base/strings.hpp"

namespace anysm::base {
namespace {

std::error_code errno_code(int number = errno) { return {number, std::generic_category()}; }

}  // namespace

StoredFile read_stored(const std::string& path, size_t limit,
                       std::optional<std::chrono::seconds> touch_after) {
  const Descriptor file = open_file(path, Open::stored_input);
  const std::optional<FileInfo> info = info_of(file);
  if (!info) return {errno_code()};
  StoredFile stored{.info = *info};
  if (!stored.info.is_file) return {errno_code(stored.info.is_folder ? EISDIR : EINVAL)};
  if (stored.info.size > limit) return {errno_code(EFBIG)};
  if (!file.read_up_to(stored.bytes, stored.info.size)) return {errno_code()};
  if (touch_after && std::chrono::abs(age(stored.info)) > *touch_after) touch(file);
  return stored;
}

std::error_code publish(const std::string& draft, const std::string& path, std::string_view bytes) {
  if (!file_size_allowed(bytes.size())) return errno_code(EFBIG);
  Descriptor file = open_file(draft, Open::private_draft);
  if (!file) return errno_code();
  // NFS reports a full disk only at close.
  if (file.write_all(bytes) && file.close() && replace_file(draft, path)) return {};
  const std::error_code error = errno_code();
  delete_file(draft);
  return error;
}

std::error_code remove_file(const std::string& path) {
  return delete_file(path) ? std::error_code() : errno_code();
}

bool is_private(const FileInfo& info) {
  return (info.permissions & 0022) == 0 && is_ours_or_roots(info);
}

bool is_locked(const std::string& path) {
  const Descriptor file = open_file(path, Open::old_lock);
  if (!file) return false;
  if (!try_lock(file)) return errno == EWOULDBLOCK;
  unlock(file);  // a fork may share the descriptor
  return false;
}

void touch(const std::string& path) { touch(open_file(path, Open::stored_input)); }

std::chrono::seconds age(const FileInfo& info) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::seconds>(
      now - std::chrono::nanoseconds(info.modified_ns));
}

std::string unique_name() {
  static std::atomic<uint64_t> serial;
  // Containers share process numbers, but hardly both clocks' nanoseconds as well.
  return hash(base::format("{} {} {} {}", process_id(), serial++,
                           std::chrono::system_clock::now().time_since_epoch().count(),
                           std::chrono::steady_clock::now().time_since_epoch().count()))
      .hex();
}

std::optional<uint64_t> add_to_tally(const std::string& path, uint64_t amount) {
  const Descriptor file = open_file(path, Open::appending);
  const std::optional<FileInfo> info = info_of(file);
  if (!info) return std::nullopt;
  const uint64_t count = info->size + amount;
  if (!file_size_allowed(count) || !file.write_all(std::string(amount, '\0'))) return std::nullopt;
  return read_tally(path);
}

uint64_t read_tally(const std::string& path) { return link_info(path).value_or(FileInfo{}).size; }

void set_tally(const std::string& path, uint64_t count) {
  const Descriptor file = open_file(path, Open::resizing);
  if (!file || !file_size_allowed(count)) return;
  // A count that is known to be wrong is worse than none.
  if (!resize_to(file, count)) delete_file(path);
}

}  // namespace anysm::base
