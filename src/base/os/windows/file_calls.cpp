#include "base/os/file_calls.hpp"

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "base/os/store_files.hpp"
#include "base/os/system.hpp"
#include "base/os/windows/win32.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::base {
namespace {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

Descriptor open_shared(const std::string& path, DWORD access, DWORD creation, DWORD flags = 0) {
  return own_handle(
      CreateFileW(wide_path(path).c_str(), access, kShareAll, nullptr, creation, flags, nullptr));
}

std::pair<DWORD, DWORD> access_and_creation(Open purpose) {
  switch (purpose) {
    case Open::input:
    case Open::stored_input:
      return {GENERIC_READ, OPEN_EXISTING};
    case Open::output:
      return {GENERIC_WRITE, OPEN_EXISTING};
    case Open::output_draft:
      return {GENERIC_WRITE, CREATE_ALWAYS};
    case Open::private_draft:
      return {GENERIC_WRITE, CREATE_NEW};
    case Open::appending:
      return {FILE_APPEND_DATA | FILE_READ_ATTRIBUTES | SYNCHRONIZE, OPEN_ALWAYS};
    case Open::resizing:
      return {GENERIC_WRITE, OPEN_ALWAYS};
    case Open::new_lock:
      return {GENERIC_READ | GENERIC_WRITE, CREATE_NEW};
    case Open::old_lock:
      break;
  }
  return {GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING};
}

uint64_t from_halves(DWORD high, DWORD low) { return uint64_t{high} << 32 | low; }

std::optional<FileInfo> info_by_name(const std::string& path, DWORD flags) {
  std::optional<FileInfo> info = info_of(
      open_shared(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | flags));
  // Any user may make a folder in a drive's root.
  if (info && info->is_folder && is_absolute(path) && parent_path(path) == path) {
    info->permissions = 0777;
  }
  return info;
}

bool move_file(const std::string& from, const std::string& to, DWORD flags) {
  return succeeded(MoveFileExW(wide_path(from).c_str(), wide_path(to).c_str(), flags));
}

}  // namespace

Descriptor open_file(const std::string& path, Open purpose) {
  const auto [access, creation] = access_and_creation(purpose);
  Descriptor file = open_shared(path, access, creation);
  if (!file && errno == EACCES) errno = is_folder(path) ? EISDIR : EACCES;
  return file;
}

Descriptor open_unnamed_file() {
  return open_shared(join_path(temporary_files_folder(), "anysm-" + unique_name()),
                     GENERIC_READ | GENERIC_WRITE, CREATE_NEW, FILE_FLAG_DELETE_ON_CLOSE);
}

Descriptor open_standard_input() {
  HANDLE copy = nullptr;
  DuplicateHandle(GetCurrentProcess(), GetStdHandle(STD_INPUT_HANDLE), GetCurrentProcess(), &copy,
                  0, FALSE, DUPLICATE_SAME_ACCESS);
  return own_handle(copy);
}

// Files inherit their folder's access list, which is not read: all count as the user's alone.
std::optional<FileInfo> info_of(const Descriptor& file) {
  constexpr int64_t kTicksBefore1970 = 116'444'736'000'000'000;  // of 100 ns
  constexpr int64_t kMostTicks = INT64_MAX / 100;
  if (!file) return std::nullopt;
  if (GetFileType(handle_of(file)) != FILE_TYPE_DISK) return FileInfo{};
  BY_HANDLE_FILE_INFORMATION found{};
  if (!succeeded(GetFileInformationByHandle(handle_of(file), &found))) return std::nullopt;
  const bool is_folder = (found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  const auto ticks = static_cast<int64_t>(
      from_halves(found.ftLastWriteTime.dwHighDateTime, found.ftLastWriteTime.dwLowDateTime));
  return FileInfo{.is_file = !is_folder,
                  .is_folder = is_folder,
                  .size = from_halves(found.nFileSizeHigh, found.nFileSizeLow),
                  .modified_ns = std::clamp<int64_t>(ticks - kTicksBefore1970, 0, kMostTicks) * 100,
                  .inode = from_halves(found.nFileIndexHigh, found.nFileIndexLow),
                  .permissions = is_folder ? 0700U : 0600U};
}

std::optional<FileInfo> file_info(const std::string& path) { return info_by_name(path, 0); }

std::optional<FileInfo> link_info(const std::string& path) {
  return info_by_name(path, FILE_FLAG_OPEN_REPARSE_POINT);
}

bool is_ours_or_roots(const FileInfo& /*info*/) { return true; }

std::error_code set_permissions(const std::string& /*path*/, uint32_t /*permissions*/) {
  return {ENOSYS, std::generic_category()};
}

bool seek_to(const Descriptor& file, uint64_t offset) {
  LARGE_INTEGER distance{};
  distance.QuadPart = static_cast<LONGLONG>(offset);
  return succeeded(SetFilePointerEx(handle_of(file), distance, nullptr, FILE_BEGIN));
}

bool resize_to(const Descriptor& file, uint64_t size) {
  return seek_to(file, size) && succeeded(SetEndOfFile(handle_of(file)));
}

void touch(const Descriptor& file) {
  const Descriptor writable =
      own_handle(ReOpenFile(handle_of(file), FILE_WRITE_ATTRIBUTES, kShareAll, 0));
  FILETIME now{};
  GetSystemTimeAsFileTime(&now);
  if (writable) SetFileTime(handle_of(writable), nullptr, nullptr, &now);
}

// Windows lets nobody else read a locked range, but lock files are empty.
bool try_lock(const Descriptor& file) {
  OVERLAPPED start{};
  return succeeded(LockFileEx(handle_of(file), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY,
                              0, 1, 0, &start));
}

void unlock(const Descriptor& file) { UnlockFile(handle_of(file), 0, 0, 1, 0); }

// A file that somebody has open cannot be replaced, but can be moved out of the way. For a moment
// the name is then free, which a reader takes for a miss.
bool replace_file(const std::string& draft, const std::string& path) {
  constexpr int kAttempts = 8;  // other writers do the same, and scanners open new files briefly
  for (int attempt = 1; !move_file(draft, path, MOVEFILE_REPLACE_EXISTING); ++attempt) {
    if (attempt == kAttempts || (errno != EACCES && errno != EBUSY && errno != EEXIST))
      return false;
    const std::string aside = join_path(parent_path(draft), ".anysm-" + unique_name() + ".tmp");
    if (!is_file(path) || !move_file(path, aside, 0)) {
      Sleep(5 * attempt);
    } else if (move_file(draft, path, 0)) {
      DeleteFileW(wide_path(aside).c_str());
      return true;
    } else if (!move_file(aside, path, 0)) {
      if (!is_file(path)) return false;       // the old content is kept, under that other name
      DeleteFileW(wide_path(aside).c_str());  // another writer's file has taken its place
    }
  }
  return true;
}

// A deleted file that somebody has open may keep its name, which nobody can then open or make
// anew. So it gets another name first.
bool delete_file(const std::string& path) {
  const std::string aside = join_path(parent_path(path), ".anysm-" + unique_name() + ".tmp");
  if (is_folder(path)) {
    errno = EISDIR;
    return false;
  }
  if (!move_file(path, aside, 0)) return false;
  if (succeeded(DeleteFileW(wide_path(aside).c_str()))) return true;
  const int cause = errno;
  move_file(aside, path, 0);
  errno = cause;
  return false;
}

bool make_folder(const std::string& path, uint32_t /*permissions*/) {
  return succeeded(CreateDirectoryW(wide_path(path).c_str(), nullptr));
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  WIN32_FIND_DATAW found{};
  HANDLE search = FindFirstFileW(wide_path(join_path(path, "*")).c_str(), &found);
  if (search == INVALID_HANDLE_VALUE) return names;
  do {
    std::string name = narrow(found.cFileName);
    if (name != "." && name != "..") names.push_back(std::move(name));
  } while (FindNextFileW(search, &found) != FALSE);
  FindClose(search);
  std::sort(names.begin(), names.end());
  return names;
}

TempFolder::TempFolder() : owner_(process_id()) {
  const std::string first = temporary_files_folder();
  for (const std::string& parent : {first, user_cache_folder()}) {
    path_ = join_path(path_for_tools(parent), "anysm-" + unique_name().substr(0, 12));
    if (is_absolute(path_) && make_folder(path_, 0700)) return;
  }
  throw Error(ANYSM_ERROR_IO, base::format("cannot make a temporary folder in '{}'", first),
              "set TMP to a writable folder");
}

}  // namespace anysm::base
