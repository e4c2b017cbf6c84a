#include "base/os/file_calls.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/os/store_files.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::base {
namespace {

FileInfo info_from_status(const struct stat& status) {
  return {.is_file = S_ISREG(status.st_mode),
          .is_folder = S_ISDIR(status.st_mode),
          .size = static_cast<uint64_t>(status.st_size),
          .modified_ns = status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
          .inode = status.st_ino,
          .permissions = status.st_mode & 07777,
          .owner = status.st_uid,
          .group = status.st_gid};
}

int open_flags(Open purpose) {
  switch (purpose) {
    case Open::input:
      return O_RDONLY;
    case Open::stored_input:
      return O_RDONLY | O_NONBLOCK | O_NOCTTY;
    case Open::output:
      return O_WRONLY;
    case Open::output_draft:
      return O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW;
    case Open::private_draft:
      return O_WRONLY | O_CREAT | O_EXCL;
    case Open::appending:
    case Open::resizing:
      return O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK;
    case Open::new_lock:
      return O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CREAT | O_EXCL;
    case Open::old_lock:
      break;
  }
  return O_RDWR | O_NOFOLLOW | O_NONBLOCK;
}

}  // namespace

Descriptor open_file(const std::string& path, Open purpose) {
  return Descriptor(open(path.c_str(), open_flags(purpose) | O_CLOEXEC,
                         purpose == Open::output_draft ? 0666 : 0600));
}

Descriptor open_unnamed_file() {
  std::string path = join_path(env("TMPDIR").value_or("/tmp"), "anysm-XXXXXX");
  Descriptor file(mkostemp(path.data(), O_CLOEXEC));
  if (file) unlink(path.c_str());
  return file;
}

Descriptor open_standard_input() { return Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)); }

std::optional<FileInfo> info_of(const Descriptor& file) {
  struct stat status {};
  if (!file || fstat(file.number(), &status) != 0) return std::nullopt;
  return info_from_status(status);
}

std::optional<FileInfo> file_info(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return info_from_status(status);
}

std::optional<FileInfo> link_info(const std::string& path) {
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0) return std::nullopt;
  return info_from_status(status);
}

bool is_ours_or_roots(const FileInfo& info) { return info.owner == 0 || info.owner == geteuid(); }

std::error_code set_permissions(const std::string& path, uint32_t permissions) {
  std::error_code error;
  std::filesystem::permissions(path, static_cast<std::filesystem::perms>(permissions), error);
  return error;
}

bool seek_to(const Descriptor& file, uint64_t offset) {
  return lseek(file.number(), static_cast<off_t>(offset), SEEK_SET) >= 0;
}

bool resize_to(const Descriptor& file, uint64_t size) {
  return ftruncate(file.number(), static_cast<off_t>(size)) == 0;
}

void touch(const Descriptor& file) { futimens(file.number(), nullptr); }

bool try_lock(const Descriptor& file) { return flock(file.number(), LOCK_EX | LOCK_NB) == 0; }

void unlock(const Descriptor& file) { flock(file.number(), LOCK_UN); }

bool replace_file(const std::string& draft, const std::string& path) {
  return rename(draft.c_str(), path.c_str()) == 0;
}

bool delete_file(const std::string& path) { return unlink(path.c_str()) == 0; }

bool make_folder(const std::string& path, uint32_t permissions) {
  return mkdir(path.c_str(), permissions) == 0;
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  std::error_code failed;
  for (std::filesystem::directory_iterator item(path, failed), end; !failed && item != end;
       item.increment(failed)) {
    names.push_back(item->path().filename().string());
  }
  std::sort(names.begin(), names.end());
  return names;
}

TempFolder::TempFolder() : owner_(process_id()) {
  const std::string first = env("TMPDIR").value_or("/tmp");
  for (const char* parent : {first.c_str(), "/tmp", "/var/tmp", "/dev/shm"}) {
    path_ = join_path(absolute_path(parent), "anysm-XXXXXX");
    if (mkdtemp(path_.data()) != nullptr) return;
  }
  throw Error(ANYSM_ERROR_IO, base::format("cannot make a temporary folder in '{}'", first),
              "set TMPDIR to a writable folder");
}

}  // namespace anysm::base
