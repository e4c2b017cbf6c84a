// libanysm_hooks.so, which a program or library links to get the hooks without `anysm run`. GNU ld
// then also tells the loader to use the auditor, but that counts only for a program, and
// from glibc 2.32 on. Otherwise this loads front libraries before anybody asks for the driver.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstring>

#include "hooks/linux/names.hpp"
#include "hooks/linux/redirect.hpp"

namespace {

using namespace anysm::hooks;

constexpr const char* kUseDriver = "anysm_hooks_use_driver";

link_map* map_of(void* library) {
  link_map* map = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map));
  return map;
}

const char* private_path(const char* name) {
  static char path[PATH_MAX];
  Dl_info self{};
  dladdr(kUseDriver, &self);
  const char* slash = std::strrchr(self.dli_fname, '/');
  std::snprintf(path, sizeof path, "%.*s%s/%s",
                slash == nullptr ? 0 : static_cast<int>(slash + 1 - self.dli_fname), self.dli_fname,
                kPrivateFolder, name);
  return path;
}

// Loads a copy of the front library that has another name, no longer than its own, and that depends
// on the driver by its usual one. The copy stays open, since the loader knows it by its descriptor.
void* open_early_front(const char* own_name) {
  const int original = open(private_path("front.so"), O_RDONLY | O_CLOEXEC);
  const int copy = memfd_create(own_name, MFD_CLOEXEC);
  const off_t size = lseek(original, 0, SEEK_END);
  off_t start = 0;
  void* bytes = size > 0 && sendfile(copy, original, &start, size) == size
                    ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, copy, 0)
                    : MAP_FAILED;
  close(original);
  if (bytes == MAP_FAILED) return nullptr;
  const auto rename = [&](const char* from, const char* to) {
    if (void* found = memmem(bytes, size, from, std::strlen(from) + 1))
      std::memcpy(found, to, std::strlen(to) + 1);
  };
  rename(kDriverName, own_name);
  rename(kRealDriverName, kDriverName);
  munmap(bytes, size);
  char path[sizeof "/proc/self/fd/2147483647"];
  std::snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
  return dlopen(path, RTLD_LAZY);
}

// The early front depends on the driver by its usual name, so that the loader searches for it as
// always. Afterwards it takes that name itself, and depends on the driver by its path. Since it was
// loaded first, it is what the name then gives.
void take_the_drivers_name(void* front, const char* driver_path) {
  const link_map* map = map_of(front);
  const auto entry_with = [&](auto is_wanted) {
    ElfW(Dyn)* entry = map->l_ld;
    while (!is_wanted(*entry)) ++entry;
    return entry;
  };
  uintptr_t strings =
      entry_with([](const auto& entry) { return entry.d_tag == DT_STRTAB; })->d_un.d_ptr;
  if (strings < map->l_addr) strings += map->l_addr;
  ElfW(Dyn)* own_name = entry_with([](const auto& entry) { return entry.d_tag == DT_SONAME; });
  ElfW(Dyn)* dependency = entry_with([&](const auto& entry) {
    return entry.d_tag == DT_NEEDED &&
           std::strcmp(reinterpret_cast<const char*>(strings + entry.d_un.d_val), kDriverName) == 0;
  });
  own_name->d_un.d_val = dependency->d_un.d_val;
  dependency->d_un.d_val = reinterpret_cast<uintptr_t>(driver_path) - strings;
}

bool has_hooks(void* driver) { return dlsym(driver, kUseDriver) != nullptr; }

}  // namespace

/// Null if the hooks are in place, or if there is no driver. Otherwise what stands in their way.
extern "C" __attribute__((visibility("default"))) const char* anysm_hooks_install() {
  if (void* driver = dlopen(kDriverName, RTLD_LAZY | RTLD_NOLOAD)) {
    return has_hooks(driver) ? nullptr
                             : "the NVIDIA driver was loaded before them\n  fix: start the program "
                               "with `anysm run`, or load them before any CUDA library";
  }
  void* hooks = dlopen(private_path(kHooksName), RTLD_LAZY);
  if (hooks == nullptr)
    return "their files are missing\n  fix: keep lib/anysm beside libanysm_hooks.so";
  void* front = open_early_front("libanysm.1st");
  void* driver = dlopen(kDriverName, RTLD_LAZY);
  if (driver == nullptr || has_hooks(driver)) return nullptr;  // the auditor may have seen to it
  if (front == nullptr)
    return "a library cannot be loaded from memory\n  fix: start the program with `anysm run`";
  reinterpret_cast<int (*)(const char*)>(dlsym(hooks, kUseDriver))(map_of(driver)->l_name);
  open_early_front("libcuda.so");
  take_the_drivers_name(front, map_of(driver)->l_name);
  return nullptr;
}

// The start-up code of each file calls this if any file in its scope defines it: see redirect.hpp.
// NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp,
// readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) void __gmon_start__() {
  redirect_queries_of(__builtin_return_address(0));
}

__attribute__((constructor)) static void install_when_loaded() {
  for (const link_map* file = map_of(dlopen(nullptr, RTLD_LAZY)); file != nullptr;
       file = file->l_next)
    redirect_queries(*file);
  if (const char* obstacle = anysm_hooks_install()) {
    std::fprintf(stderr, "anysm: warning: the hooks are not in use, because %s\n", obstacle);
  }
  dlerror();  // the program must not find a message of ours there
}
