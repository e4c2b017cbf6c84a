#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

#include "base/os/files.hpp"

// Files that many processes read, replace and delete at once. Failure is routine there, so it is
// returned and not thrown. New files are private to the user.
namespace anysm::base {

struct StoredFile {
  std::error_code error;
  std::string bytes;
  FileInfo info;
};

/// Reads a regular file with four system calls; anything else, such as a pipe, is an error. With
/// `touch_after`, a file modified longer ago than that is given the present time.
StoredFile read_stored(const std::string& path, size_t limit,
                       std::optional<std::chrono::seconds> touch_after = {});
/// Writes the new file `draft` and renames it to `path`, so that readers see all or nothing. It is
/// not flushed: after a power cut the content may be anything.
std::error_code publish(const std::string& draft, const std::string& path, std::string_view bytes);

std::error_code remove_file(const std::string& path);
std::error_code set_permissions(const std::string& path, uint32_t permissions);
/// Like file_info, but of a symbolic link itself.
std::optional<FileInfo> link_info(const std::string& path);
bool is_ours_or_roots(const FileInfo& info);
/// Whether nobody but this user and root can change it.
bool is_private(const FileInfo& info);
/// Whether some process holds the system's lock on the file.
bool is_locked(const std::string& path);
/// Gives the file the present time.
void touch(const std::string& path);
/// By this machine's clock; negative for a file from the future.
std::chrono::seconds age(const FileInfo& info);
/// Digits that no other process or machine is likely to produce.
std::string unique_name();

// A tally is a counter kept as the length of a file: appending needs no lock, and no crash can
// leave it half written.
/// Gives the new count, or nothing if the file cannot be written.
std::optional<uint64_t> add_to_tally(const std::string& path, uint64_t amount);
uint64_t read_tally(const std::string& path);
void set_tally(const std::string& path, uint64_t count);

}  // namespace anysm::base
