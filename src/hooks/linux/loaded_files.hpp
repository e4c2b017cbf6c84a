#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The program and the shared libraries in this process.
namespace anysm::hooks {

struct LoadedFile {
  std::string path{};
  uintptr_t base = 0;  // what the addresses in the file count from
  uintptr_t start = 0;
  uintptr_t end = 0;
  bool is_program = false;
  const void* dynamic_section = nullptr;
};

std::vector<LoadedFile> loaded_files();
/// Rises whenever a library is loaded.
uint64_t files_ever_loaded();
uint64_t files_ever_unloaded();
/// The file that this address is in. Its path is empty if there is none.
LoadedFile file_at(const void* address);

}  // namespace anysm::hooks
