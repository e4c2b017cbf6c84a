#include "base/os/shared_library.hpp"

#include "base/os/windows/win32.hpp"

namespace anysm::base {
namespace {

// The usual search would also take a DLL from the current folder.
HMODULE load_by_name(const std::wstring& name) {
  HMODULE module = LoadLibraryExW(name.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (module != nullptr || GetLastError() != ERROR_MOD_NOT_FOUND) return module;
  const std::wstring folders = filled_text(
      [](wchar_t* text, DWORD size) { return GetEnvironmentVariableW(L"PATH", text, size); });
  const std::wstring path = filled_text([&](wchar_t* text, DWORD size) {
    return folders.empty()
               ? 0
               : SearchPathW(folders.c_str(), name.c_str(), nullptr, size, text, nullptr);
  });
  SetLastError(ERROR_MOD_NOT_FOUND);
  return path.empty() ? nullptr
                      : LoadLibraryExW(path.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
}

}  // namespace

std::optional<SharedLibrary> SharedLibrary::open(const std::string& name, std::string& why_not) {
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);  // or a damaged file opens a dialog
  HMODULE module =
      name.find_first_of("/\\") == std::string::npos
          ? load_by_name(wide(name))
          : LoadLibraryExW(wide_path(name).c_str(), nullptr,
                           LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32);
  const DWORD cause = GetLastError();
  SetThreadErrorMode(mode, nullptr);
  if (module != nullptr) return SharedLibrary(module);
  why_not = name + ": " + system_message(cause);
  return std::nullopt;
}

void* SharedLibrary::symbol(const char* name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

std::string SharedLibrary::path() const { return module_path(static_cast<HMODULE>(handle_)); }

}  // namespace anysm::base
