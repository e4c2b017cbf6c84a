#include "base/os/windows/win32.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/os/utf16.hpp"

namespace anysm::base {
namespace {

constexpr std::wstring_view kLongPrefix = LR"(\\?\)";
constexpr std::wstring_view kLongSharePrefix = LR"(\\?\UNC\)";

constexpr DWORD kQuotaExceeded = 1295;  // MinGW has no name for it

int errno_for(DWORD code) {
  switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_INVALID_NAME:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
    case ERROR_DELETE_PENDING:
      return ENOENT;
    case ERROR_DIRECTORY:
      return ENOTDIR;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
      return EEXIST;
    case ERROR_ACCESS_DENIED:
      return EACCES;
    case ERROR_WRITE_PROTECT:
      return EROFS;
    case ERROR_SHARING_VIOLATION:
      return EBUSY;
    case ERROR_LOCK_VIOLATION:
      return EWOULDBLOCK;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case kQuotaExceeded:
      return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
    case ERROR_NO_SYSTEM_RESOURCES:
      return ENOMEM;
    case ERROR_TOO_MANY_OPEN_FILES:
      return EMFILE;
    case ERROR_FILENAME_EXCED_RANGE:
      return ENAMETOOLONG;
    case ERROR_BAD_EXE_FORMAT:
      return ENOEXEC;
    default:
      return EIO;
  }
}

std::optional<std::string> to_utf8(std::wstring_view text, DWORD flags) {
  std::string bytes(text.size() * 3, '\0');
  bytes.resize(WideCharToMultiByte(CP_UTF8, flags, text.data(), static_cast<int>(text.size()),
                                   bytes.data(), static_cast<int>(bytes.size()), nullptr, nullptr));
  if (bytes.empty() && !text.empty()) return std::nullopt;
  return bytes;
}

}  // namespace

std::wstring wide(std::string_view text) {
  std::wstring units(text.size(), L'\0');
  const int size = static_cast<int>(text.size());
  units.resize(MultiByteToWideChar(CP_UTF8, 0, text.data(), size, units.data(), size));
  return units;
}

std::string narrow(std::wstring_view text) { return to_utf8(text, 0).value_or(""); }

std::optional<std::string> utf16_to_utf8(std::string_view bytes, bool big_endian) {
  std::wstring units(bytes.size() / 2, L'\0');  // an odd last byte is a NUL or an end mark
  bytes.copy(reinterpret_cast<char*>(units.data()), units.size() * 2);
  if (big_endian) std::transform(units.begin(), units.end(), units.begin(), _byteswap_ushort);
  return to_utf8(units, WC_ERR_INVALID_CHARS);
}

std::wstring wide_path(std::string_view path) {
  constexpr size_t kLongestPlain = MAX_PATH - 13;  // that of a new folder
  std::wstring plain = wide(path);
  std::replace(plain.begin(), plain.end(), L'/', L'\\');
  const std::wstring full = filled_text([&](wchar_t* text, DWORD size) {
    return GetFullPathNameW(plain.c_str(), size, text, nullptr);
  });
  if (std::max(full.size(), plain.size()) <= kLongestPlain || full.starts_with(kLongPrefix)) {
    return plain;
  }
  return full.starts_with(LR"(\\)") ? std::wstring(kLongSharePrefix) + full.substr(2)
                                    : std::wstring(kLongPrefix) + full;
}

std::string narrow_path(std::wstring_view path) {
  std::string text = path.starts_with(kLongSharePrefix)
                         ? "//" + narrow(path.substr(kLongSharePrefix.size()))
                         : narrow(path.substr(path.starts_with(kLongPrefix) ? 4 : 0));
  std::replace(text.begin(), text.end(), '\\', '/');
  return text;
}

Descriptor own_handle(HANDLE handle) {
  const bool is_open = succeeded(handle != nullptr && handle != INVALID_HANDLE_VALUE);
  return Descriptor(is_open ? static_cast<int>(HandleToLong(handle)) : -1);
}

bool succeeded(BOOL result) {
  if (result == FALSE) errno = errno_for(GetLastError());
  return result != FALSE;
}

std::string system_message(DWORD code) {
  std::array<wchar_t, 512> text{};
  FormatMessageW(
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK,
      nullptr, code, 0, text.data(), text.size(), nullptr);
  std::string message = narrow(text.data());
  message.erase(message.find_last_not_of(". ") + 1);
  return message + " (error " + std::to_string(code) + ")";
}

// For SYSTEM, the older function gives a folder that others can write to, and so put a DLL beside
// our program.
std::string temporary_files_folder() {
  const auto newer = reinterpret_cast<decltype(&GetTempPathW)>(
      reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"kernel32"), "GetTempPath2W")));
  const auto get = newer != nullptr ? newer : GetTempPathW;
  return narrow_path(filled_text([&](wchar_t* text, DWORD size) { return get(size, text); }));
}

std::string module_path(HMODULE module) {
  return narrow_path(filled_text(
      [&](wchar_t* text, DWORD size) { return GetModuleFileNameW(module, text, size); }));
}

}  // namespace anysm::base
