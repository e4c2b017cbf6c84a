#include "hooks/linux/relocations.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace anysm::hooks {
namespace {

// What the loader has given the page, which is part of a file that it has loaded.
int protection_of(uintptr_t page, uintptr_t page_size, const void* place) {
  Dl_info info{};
  link_map* file = nullptr;
  if (dladdr1(place, &info, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) == 0) return -1;
  const auto* start = static_cast<const char*>(info.dli_fbase);
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(start);
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(start + header->e_phoff);
  int protection = -1;
  for (const auto* segment = segments; segment < segments + header->e_phnum; ++segment) {
    const uintptr_t first = (file->l_addr + segment->p_vaddr) & -page_size;
    const uintptr_t end = file->l_addr + segment->p_vaddr + segment->p_memsz;
    if (page < first || page >= end) continue;
    if (segment->p_type == PT_GNU_RELRO && page + page_size <= end) return PROT_READ;
    if (segment->p_type != PT_LOAD) continue;
    protection = PROT_READ | ((segment->p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                 ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0);
  }
  return protection;
}

}  // namespace

DynamicSection::DynamicSection(uintptr_t base, const void* entries)
    : base_(base), entries_(static_cast<const ElfW(Dyn) *>(entries)) {
  const auto value = [&](int tag) -> uintptr_t {
    for (const ElfW(Dyn)* entry = entries_; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
  };
  // The loader adds the base to these in most files, but not in all.
  const auto address = [&](int tag) { return value(tag) < base ? base + value(tag) : value(tag); };
  const auto table = [&](int tag, int size_tag, size_t skipped) {
    const auto* start = reinterpret_cast<const ElfW(Rela)*>(address(tag));
    return value(tag) == 0 ? Table{}
                           : Table{start + skipped, start + value(size_tag) / sizeof *start};
  };
  symbols_ = reinterpret_cast<ElfW(Sym)*>(address(DT_SYMTAB));
  strings_ = reinterpret_cast<const char*>(address(DT_STRTAB));
  tables_[0] = table(DT_RELA, DT_RELASZ, value(DT_RELACOUNT));  // those have no symbol
  tables_[1] = table(DT_JMPREL, DT_PLTRELSZ, 0);
}

bool overwrite(void* place, const void* bytes, size_t size) {
  const auto page_size = static_cast<uintptr_t>(getpagesize());
  const uintptr_t page = reinterpret_cast<uintptr_t>(place) & -page_size;
  const size_t length = reinterpret_cast<uintptr_t>(place) + size - page;
  const int protection = protection_of(page, page_size, place);
  void* const start = reinterpret_cast<void*>(page);
  if (protection < 0 || mprotect(start, length, protection | PROT_WRITE) != 0) return false;
  std::memcpy(place, bytes, size);
  mprotect(start, length, protection);
  return true;
}

void hide_unless_in(const char* library, const char* name, const void* function) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  const bool is_missing = handle != nullptr && dlsym(handle, name) == nullptr;
  dlerror();  // the program must not find a message of ours there
  if (!is_missing) return;
  Dl_info info{};
  ElfW(Sym)* symbol = nullptr;
  if (dladdr1(function, &info, reinterpret_cast<void**>(&symbol), RTLD_DL_SYMENT) == 0 ||
      symbol == nullptr) {
    return;
  }
  const ElfW(Addr) none = 0;
  overwrite(&symbol->st_value, &none, sizeof none);
}

}  // namespace anysm::hooks
