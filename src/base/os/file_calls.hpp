#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/os/descriptor.hpp"
#include "base/os/files.hpp"

// The calls that each platform supplies, and that files, stored files and locks are made of. For
// use inside src/base/os only. A failure leaves errno set, on Windows too. An open file never keeps
// others from reading, replacing or deleting it.
namespace anysm::base {

enum class Open {
  input,          // may be a pipe, whose writer is waited for
  stored_input,   // never waits
  output,         // of something that exists, such as a device
  output_draft,   // made or emptied
  private_draft,  // must be new
  appending,      // private, made if need be; so is the next
  resizing,
  new_lock,
  old_lock,
};

Descriptor open_file(const std::string& path, Open purpose);
/// A new file among the temporary ones, to write and read, which goes when nothing has it open.
Descriptor open_unnamed_file();
Descriptor open_standard_input();
std::optional<FileInfo> info_of(const Descriptor& file);
bool seek_to(const Descriptor& file, uint64_t offset);
bool resize_to(const Descriptor& file, uint64_t size);
/// Gives it the present time.
void touch(const Descriptor& file);

/// Never waits. Fails with EWOULDBLOCK if somebody else has the lock.
bool try_lock(const Descriptor& file);
void unlock(const Descriptor& file);

bool replace_file(const std::string& draft, const std::string& path);
bool delete_file(const std::string& path);
bool make_folder(const std::string& path, uint32_t permissions);

}  // namespace anysm::base
