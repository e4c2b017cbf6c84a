#include "base/os/files.hpp"

#include <algorithm>
#include <atomic>
#include <filesystem>

#include "base/error.hpp"
#include "base/os/file_calls.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::base {
namespace {

Error io_error(std::string_view action, const std::string& path, int cause) {
  const char* fix = "check the path and its permissions";
  if (is_disk_full(cause)) fix = "free some space, or choose another folder";
  if (cause == EISDIR) fix = "name a file, not a folder";
  return {ANYSM_ERROR_IO, base::format("cannot {} '{}': {}", action, path, error_text(cause)), fix};
}

bool write_new(const std::string& path, std::string_view bytes, Open purpose) {
  Descriptor file = open_file(path, purpose);
  return file && file.write_all(bytes) && file.close();
}

}  // namespace

bool is_file(const std::string& path) { return file_info(path).value_or(FileInfo{}).is_file; }

bool is_folder(const std::string& path) { return file_info(path).value_or(FileInfo{}).is_folder; }

std::string read_file(const std::string& path, size_t limit) {
  const Descriptor file = open_file(path, Open::input);
  const std::optional<FileInfo> info = info_of(file);
  if (!info) throw io_error("read", path, errno);
  const size_t size = info->size;
  std::string bytes;
  try {
    if (size <= limit && !file.read_all(bytes, limit, size)) throw io_error("read", path, errno);
  } catch (const std::bad_alloc&) {
    throw Error(ANYSM_ERROR_OUT_OF_MEMORY, base::format("'{}' does not fit in memory", path),
                "check that it is the right file, or raise the limit on memory");
  }
  if (std::max(size, bytes.size()) > limit) {
    throw Error(ANYSM_ERROR_LIMIT,
                base::format("'{}' is over the limit of {} MiB", path, limit >> 20),
                "check that it is the right file, or split it");
  }
  return bytes;
}

std::string read_standard_input(size_t limit) {
  const Descriptor input = open_standard_input();
  std::string bytes;
  if (!input || !input.read_all(bytes, limit, 0)) throw io_error("read", "standard input", errno);
  return bytes;
}

std::string read_range(const std::string& path, uint64_t offset, size_t size) {
  const Descriptor file = open_file(path, Open::stored_input);
  std::string bytes;
  if (!file || !seek_to(file, offset) || !file.read_up_to(bytes, size))
    throw io_error("read", path, errno);
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes) {
  if (const auto info = file_info(path); info && !info->is_file) {  // such as /dev/stdout
    if (!write_new(path, bytes, Open::output)) throw io_error("write", path, errno);
    return;
  }
  static std::atomic<unsigned> serial;
  const std::string destination = real_path(path);
  const std::string draft =
      join_path(parent_path(destination), base::format(".anysm-{}-{}.tmp", process_id(), serial++));
  if (!write_new(draft, bytes, Open::output_draft) || !replace_file(draft, destination)) {
    const int cause = errno;
    delete_file(draft);
    throw io_error("write", path, cause);
  }
}

void make_folders(const std::string& path, uint32_t permissions) {
  if (is_folder(path)) return;
  if (const std::string parent = parent_path(path); parent != path && !file_info(parent)) {
    make_folders(parent, permissions);
  }
  if (make_folder(path, permissions)) return;
  const int cause = errno;
  if (!is_folder(path)) throw io_error("make the folder", path, cause);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  if (owner_ == process_id()) std::filesystem::remove_all(path_, ignored);
}

}  // namespace anysm::base
