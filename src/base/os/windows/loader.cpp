#include "base/os/loader.hpp"

#include "base/os/windows/win32.hpp"
// It needs windows.h first.
#include <psapi.h>

#include <algorithm>

namespace anysm::base {
namespace {

HMODULE own_module(DWORD flags) {
  static const wchar_t kInside = 0;
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, &kInside, &module);
  return module;
}

}  // namespace

std::vector<std::string> loaded_libraries() {
  std::vector<HMODULE> modules(4096);
  DWORD size = 0;
  K32EnumProcessModules(GetCurrentProcess(), modules.data(), modules.size() * sizeof(HMODULE),
                        &size);
  std::vector<std::string> paths;
  for (size_t i = 1; i < std::min(modules.size(), size / sizeof(HMODULE)); ++i) {  // 0: the program
    paths.push_back(module_path(modules[i]));
  }
  return paths;
}

std::string own_library_path() {
  HMODULE module = own_module(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
  return module == GetModuleHandleW(nullptr) ? "" : module_path(module);
}

void keep_own_library() { own_module(GET_MODULE_HANDLE_EX_FLAG_PIN); }

// A virtual environment's python.exe starts the real one, and leaves its own name in the line.
std::string started_path() {
  const std::wstring_view line = GetCommandLineW();
  return narrow_path(line.starts_with(L'"') ? line.substr(1, line.find(L'"', 1) - 1)
                                            : line.substr(0, line.find(L' ')));
}

std::string program_place() { return module_path(nullptr); }

// Beyond the program's folder and PATH, Windows searches only its own.
std::vector<std::string> loader_folders(const std::vector<std::string_view>& /*prefixes*/) {
  return {};
}

uint16_t host_machine() { return 62; }

const char* host_triplet() { return "x64"; }

}  // namespace anysm::base
