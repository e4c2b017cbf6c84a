// libanysm_audit.so, which the loader consults whenever it looks for a library: see rtld-audit(7).
// It lets the loader search for the driver as always, and gives it the front library in place of
// the file that it finds. It is in every process under `anysm run`, so it uses only the C library.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstring>

#include "hooks/linux/names.hpp"
#include "hooks/linux/redirect.hpp"
#include "hooks/linux/restart.hpp"
#include "hooks/linux/thread_storage.hpp"

namespace {

using namespace anysm::hooks;

// The loader calls with its lock held.
char driver_path[PATH_MAX];
char answer[PATH_MAX];
enum class Start { not_begun, loading, over } start = Start::not_begun;

char* private_file(const char* name) {
  Dl_info self{};
  if (dladdr(answer, &self) == 0) return nullptr;
  const char* slash = std::strrchr(self.dli_fname, '/');
  if (slash == nullptr) return nullptr;
  // The copies for `anysm run` are in that folder themselves.
  const bool is_beside =
      std::strncmp(slash, "/libanysm_audit.", std::strlen("/libanysm_audit.")) == 0;
  std::snprintf(answer, sizeof answer, "%.*s/%s%s%s", static_cast<int>(slash - self.dli_fname),
                self.dli_fname, is_beside ? kPrivateFolder : "", is_beside ? "/" : "", name);
  return access(answer, R_OK) == 0 ? answer : nullptr;
}

// The loader would pass over any other file, and go on with its search.
bool is_64_bit_library(const char* path) {
  char first[5] = {};
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool is_read = read(file, first, sizeof first) == sizeof first;
  close(file);
  return is_read && std::memcmp(first, "\177ELF\2", sizeof first) == 0;
}

// A libcuda.so.1 may be only a loader of the real driver, as WSL's is. Given the front for that, it
// would call the hooks that have called it.
bool is_behind_the_driver(const char* file_name, const link_map& asker) {
  const bool is_usual_name =
      std::strcmp(file_name, kDriverName) == 0 || std::strcmp(file_name, "libcuda.so") == 0;
  return std::strstr(asker.l_name, kMark) != nullptr || (driver_path[0] != 0 && !is_usual_name);
}

char* replacement_for(const char* name, const link_map& asker) {
  if (std::strcmp(name, kHooksName) == 0) return private_file(kHooksName);
  if (std::strcmp(name, kRealDriverName) == 0) return driver_path[0] != 0 ? driver_path : nullptr;
  const char* slash = std::strrchr(name, '/');
  if (slash == nullptr || std::strncmp(slash, "/libcuda.so", std::strlen("/libcuda.so")) != 0 ||
      std::strstr(name, kMark) != nullptr || is_behind_the_driver(slash + 1, asker) ||
      !is_64_bit_library(name)) {
    return nullptr;
  }
  std::snprintf(driver_path, sizeof driver_path, "%.*s%s%s", static_cast<int>(slash - name), name,
                kMark, slash + 1);
  return private_file("front.so");
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" unsigned la_version(unsigned version) {
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

extern "C" unsigned la_objopen(link_map* map, Lmid_t lmid, uintptr_t* /*cookie*/) {
  if (lmid != LM_ID_BASE) return 0;
  if (start == Start::not_begun) start = Start::loading;
  if (start == Start::loading) make_room_for_thread_storage(*map);
  redirect_queries_at_start(*map);
  return 0;
}

// The program's own namespace is first complete just before any of its code runs.
extern "C" void la_activity(uintptr_t* cookie, unsigned flag) {
  const bool is_of_program = reinterpret_cast<const link_map*>(*cookie)->l_name[0] == 0;
  if (flag != LA_ACT_CONSISTENT || start != Start::loading || !is_of_program) return;
  start = Start::over;
  hide_restarts();
}

extern "C" char* la_objsearch(const char* name, uintptr_t* cookie, unsigned /*flag*/) {
  char* replacement = replacement_for(name, *reinterpret_cast<const link_map*>(*cookie));
  return replacement != nullptr ? replacement : const_cast<char*>(name);
}

#pragma GCC visibility pop
