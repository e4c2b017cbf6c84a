#include "base/os/loader.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include "base/os/files.hpp"
#include "base/os/platform.hpp"
#include "base/os/store_files.hpp"
#include "base/os/system.hpp"
#include "base/strings.hpp"

extern "C" const ElfW(Ehdr) __ehdr_start;  // the linker's name for this module's own header

namespace anysm::base {
namespace {

std::vector<std::string> search_path_folders() {
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo sizes{};
  if (program == nullptr || dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> storage(sizes.dls_size / sizeof sizes + 1, sizes);
  std::vector<std::string> folders;
  if (dlinfo(program, RTLD_DI_SERINFO, storage.data()) == 0) {
    const Dl_serpath* paths = storage.front().dls_serpath;
    for (unsigned i = 0; i < sizes.dls_cnt; ++i) folders.emplace_back(paths[i].dls_name);
  }
  dlclose(program);
  return folders;
}

}  // namespace

std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  const auto add = [](dl_phdr_info* module, size_t, void* out) {
    const std::string_view path = module->dlpi_name;
    if (path.find('/') != std::string_view::npos) {
      static_cast<std::vector<std::string>*>(out)->emplace_back(path);
    }
    return 0;
  };
  dl_iterate_phdr(add, &paths);
  return paths;
}

std::string own_library_path() {
  const char* path = "";
  const auto find = [](dl_phdr_info* module, size_t, void* out) {
    const char* headers = reinterpret_cast<const char*>(&__ehdr_start) + __ehdr_start.e_phoff;
    if (reinterpret_cast<const char*>(module->dlpi_phdr) != headers) return 0;
    *static_cast<const char**>(out) = module->dlpi_name;
    return 1;
  };
  dl_iterate_phdr(find, static_cast<void*>(&path));
  return path;
}

void keep_own_library() {
  const std::string path = own_library_path();
  if (!path.empty()) dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

std::string started_path() {
  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  return path != nullptr ? path : "";
}

// Two looks at files that exec has just used take less time than the first look into /proc.
std::string program_place() {
  const std::string started = started_path();
  if (link_info(started).value_or(FileInfo{}).is_file) {
    if (const auto folder = file_info(started.substr(0, started.rfind('/') + 1) + '.'))
      return started + '\0' + std::to_string(folder->inode);
  }
  return executable_path();  // it was started through a link, or from a folder that it has left
}

std::vector<std::string> loader_folders(const std::vector<std::string_view>& prefixes) {
  std::vector<std::string> folders = search_path_folders();
  const std::string index_path = "/etc/ld.so.cache";
  if (!is_file(index_path)) return folders;
  // Every version of the index ends with its paths as C strings.
  const std::string index = read_file(index_path);
  for (const std::string_view prefix : prefixes) {
    const std::string wanted = base::format("/{}", prefix);
    for (size_t at = index.find(wanted); at != std::string::npos; at = index.find(wanted, at + 1)) {
      const size_t start = index.rfind('\0', at) + 1;
      if (index[start] == '/') folders.push_back(index.substr(start, at - start));
    }
  }
  return folders;
}

uint16_t host_machine() { return __ehdr_start.e_machine; }

Platform host_platform() {
  return host_machine() == EM_AARCH64 ? Platform::linux_aarch64 : Platform::linux_x86_64;
}

const char* host_triplet() {
  return host_machine() == EM_AARCH64 ? "aarch64-linux-gnu" : "x86_64-linux-gnu";
}

}  // namespace anysm::base
