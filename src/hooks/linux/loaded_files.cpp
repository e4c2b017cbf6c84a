#include "hooks/linux/loaded_files.hpp"

#include <link.h>

#include <algorithm>
#include <span>

#include "base/os/system.hpp"
#include "base/path.hpp"

namespace anysm::hooks {
namespace {

// `visit` gives true to stop.
template <class Visit>
void for_each_file(Visit visit) {
  dl_iterate_phdr([](dl_phdr_info* file, size_t,
                     void* given) { return (*static_cast<Visit*>(given))(*file) ? 1 : 0; },
                  &visit);
}

LoadedFile without_path(const dl_phdr_info& file) {
  LoadedFile listed{.base = file.dlpi_addr, .start = UINTPTR_MAX};
  for (const auto& segment : std::span(file.dlpi_phdr, file.dlpi_phnum)) {
    const uintptr_t start = listed.base + segment.p_vaddr;
    if (segment.p_type == PT_DYNAMIC) listed.dynamic_section = reinterpret_cast<void*>(start);
    if (segment.p_type != PT_LOAD) continue;
    listed.start = std::min(listed.start, start);
    listed.end = std::max(listed.end, start + segment.p_memsz);
  }
  return listed;
}

LoadedFile with_path(const dl_phdr_info& file) {
  LoadedFile listed = without_path(file);
  listed.is_program = file.dlpi_name[0] == 0;
  listed.path = listed.is_program ? base::executable_path() : file.dlpi_name;
  return listed;
}

}  // namespace

std::vector<LoadedFile> loaded_files() {
  std::vector<LoadedFile> files;
  for_each_file([&](const dl_phdr_info& file) {
    files.push_back(with_path(file));
    return false;
  });
  return files;
}

uint64_t files_ever_loaded() {
  uint64_t count = 0;
  for_each_file([&](const dl_phdr_info& file) {
    count = file.dlpi_adds;
    return true;
  });
  return count;
}

uint64_t files_ever_unloaded() {
  uint64_t count = 0;
  for_each_file([&](const dl_phdr_info& file) {
    count = file.dlpi_subs;
    return true;
  });
  return count;
}

// dladdr would also search the file's symbols, of which PyTorch's have hundreds of thousands.
LoadedFile file_at(const void* address) {
  const auto number = reinterpret_cast<uintptr_t>(address);
  LoadedFile found;
  for_each_file([&](const dl_phdr_info& file) {
    const LoadedFile extent = without_path(file);
    if (number < extent.start || number >= extent.end) return false;
    found = with_path(file);
    return true;
  });
  return found;
}

}  // namespace anysm::hooks
