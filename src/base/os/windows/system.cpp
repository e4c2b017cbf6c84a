#include "base/os/system.hpp"

#include <cerrno>
#include <cstring>
#include <cwchar>
#include <memory>

#include "base/os/platform.hpp"
#include "base/os/windows/win32.hpp"
#include "base/path.hpp"

namespace anysm::base {

Platform host_platform() { return Platform::windows_x64; }

// Not the C library's copy, of which a process may have several.
std::optional<std::string> env(const char* name) {
  const std::wstring value = filled_text([&](wchar_t* text, DWORD size) {
    return GetEnvironmentVariableW(wide(name).c_str(), text, size);
  });
  if (value.empty()) return std::nullopt;
  return narrow(value);
}

std::string variables_starting(std::string_view prefix) {
  const std::wstring start = wide(prefix);
  const std::unique_ptr<wchar_t, decltype(&FreeEnvironmentStringsW)> block(GetEnvironmentStringsW(),
                                                                           FreeEnvironmentStringsW);
  std::string all;
  for (const wchar_t* at = block.get(); at != nullptr && *at != 0; at += std::wcslen(at) + 1) {
    if (_wcsnicmp(at, start.c_str(), start.size()) == 0) all.append(narrow(at)).push_back('\0');
  }
  return all;
}

std::string user_cache_folder() {
  const std::string folder = env("LOCALAPPDATA").value_or("");
  return is_absolute(folder) ? absolute_path(folder) : "";
}

std::string executable_path() { return module_path(nullptr); }

int64_t process_id() { return GetCurrentProcessId(); }

unsigned core_count() {
  return std::max<unsigned>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

uint64_t memory_limit() {
  MEMORYSTATUSEX memory{sizeof memory};
  GlobalMemoryStatusEx(&memory);
  return memory.ullTotalPhys;
}

bool file_size_allowed(uint64_t /*size*/) { return true; }

bool is_shortage(int error_number) { return error_number == ENOMEM || error_number == EMFILE; }

Error shortage_error(std::string cause) {
  return {ANYSM_ERROR_OUT_OF_MEMORY, std::move(cause),
          "close other programs, or enlarge the paging file"};
}

bool is_disk_full(int error_number) { return error_number == ENOSPC; }

bool is_stale(int /*error_number*/) { return false; }

std::string error_text(int error_number) {
  if (error_number == EBUSY) return "Another program has it open";
  if (error_number == ENOSYS) return "Windows has access lists; change them with icacls";
  return std::strerror(error_number);
}

}  // namespace anysm::base
