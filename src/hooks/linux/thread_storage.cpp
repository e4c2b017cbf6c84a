#include "hooks/linux/thread_storage.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "hooks/linux/restart.hpp"

namespace anysm::hooks {
namespace {

// The loader sets this much aside for libraries that could do without it.
constexpr size_t kUsualRoom = 512;
constexpr const char* kTunable = "glibc.rtld.optional_static_tls=";

size_t thread_storage_of(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  ElfW(Ehdr) header{};
  ElfW(Phdr) segments[64];
  const ssize_t size =
      read(file, &header, sizeof header) == sizeof header
          ? pread(file, segments, sizeof segments, static_cast<off_t>(header.e_phoff))
          : 0;
  close(file);
  for (ssize_t at = 0; at < header.e_phnum && at < size / static_cast<ssize_t>(sizeof *segments);
       ++at) {
    if (segments[at].p_type == PT_TLS) return segments[at].p_memsz + segments[at].p_align;
  }
  return 0;
}

// The first setting is the user's own, unless a restart added it.
size_t room_that_the_user_gave() {
  for (char** variable = first_environment(); *variable != nullptr; ++variable) {
    const char* value = text_after(*variable, kTunable);
    const bool is_ours =
        variable[1] != nullptr && text_after(variable[1], "ANYSM_RESTARTED=") != nullptr;
    if (value != nullptr && std::strncmp(*variable, "GLIBC_TUNABLES=", 15) == 0 && !is_ours)
      return number_at(value);
  }
  return kUsualRoom;
}

}  // namespace

// The loader has counted the program's own, and the C library's.
void make_room_for_thread_storage(const link_map& file) {
  static size_t needed = 0;
  if (std::strchr(file.l_name, '/') == nullptr || std::strstr(file.l_name, "/libc.so.") != nullptr)
    return;
  needed += thread_storage_of(file.l_name);
  if (needed <= noted_at_restart() + kUsualRoom) return;
  ShortText variable;
  variable.add("GLIBC_TUNABLES=").add(kTunable).add_number(room_that_the_user_gave() + needed);
  restart_with(variable.text(), needed);
}

}  // namespace anysm::hooks
