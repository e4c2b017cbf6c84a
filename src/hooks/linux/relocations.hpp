#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>

// The tables through which the loader binds one file's calls to another's functions. The small
// libraries have this code too, so it uses only the C library.
namespace anysm::hooks {

/// A place where the loader puts the address of a function that a file imports.
struct Import {
  const char* name;
  ElfW(Sym) * symbol;
  void** slot;
};

/// The dynamic section of a loaded file.
class DynamicSection {
 public:
  /// `base` is what the file's addresses count from.
  DynamicSection(uintptr_t base, const void* entries);

  template <class Visit>
  void for_each_import(Visit visit) const {
    for (const Table& table : tables_) {
      for (const ElfW(Rela)* one = table.start; one < table.end; ++one) {
        ElfW(Sym)* symbol = symbols_ + ELF64_R_SYM(one->r_info);
        if (symbol == symbols_ || symbol->st_shndx != SHN_UNDEF) continue;
        visit(Import{strings_ + symbol->st_name, symbol,
                     reinterpret_cast<void**>(base_ + one->r_offset)});
      }
    }
  }

  /// With the name of each library that the file depends on.
  template <class Visit>
  void for_each_dependency(Visit visit) const {
    for (const ElfW(Dyn)* entry = entries_; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_NEEDED) visit(strings_ + entry->d_un.d_val);
    }
  }

 private:
  struct Table {
    const ElfW(Rela) * start = nullptr;
    const ElfW(Rela) * end = nullptr;
  };

  uintptr_t base_;
  const ElfW(Dyn) * entries_;
  ElfW(Sym) * symbols_ = nullptr;
  const char* strings_ = nullptr;
  Table tables_[2];
};

/// Writes into a loaded file, also where that is read-only. False if the system forbids it.
bool overwrite(void* place, const void* bytes, size_t size);

/// Makes dlsym and the loader pass over the exported function at this address, if `library` is
/// loaded and has no symbol called `name`.
void hide_unless_in(const char* library, const char* name, const void* function);

}  // namespace anysm::hooks
