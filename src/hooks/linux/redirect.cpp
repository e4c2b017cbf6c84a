#include "hooks/linux/redirect.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <utility>

#include "hooks/linux/names.hpp"
#include "hooks/linux/relocations.hpp"

namespace anysm::hooks {
namespace {

// All of the queries take at most three arguments, each of which fits a register.
using AnyQuery = void*(void*, void*, void*);

struct Redirection {
  Query query;
  void** slot;
  AnyQuery* real;
};

// A file whose imports find no room here is told the truth, and the hooks see that.
constexpr size_t kMostRedirections = 512;
Redirection redirections[kMostRedirections];
std::atomic<size_t> redirection_count;

// The auditor is in a namespace of its own, and wants the program's files.
void* symbol_in(const char* loaded_library, const char* name) {
  void* library = dlmopen(LM_ID_BASE, loaded_library, RTLD_LAZY | RTLD_NOLOAD);
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (library != nullptr) dlclose(library);
  dlerror();  // the program must not find a message of ours there
  return symbol;
}

CorrectAnswer* find_hooks() {
  static std::atomic<void*> found;
  if (found == nullptr) found = symbol_in(kHooksName, kCorrectAnswer);
  return reinterpret_cast<CorrectAnswer*>(found.load());
}

[[gnu::noinline]] void* ask(void* first, void* second, void* third, const Redirection& way) {
  const auto number = [](void* word) { return static_cast<int>(reinterpret_cast<intptr_t>(word)); };
  void* const result = way.real(first, second, third);
  const bool gives_answer = way.query == Query::torch_properties;
  CorrectAnswer* const correct = gives_answer || number(result) == 0 ? find_hooks() : nullptr;
  if (correct == nullptr) return result;
  void* const answer = correct(way.query, static_cast<void*>(way.slot),
                               gives_answer ? result : first, number(second), number(third));
  return gives_answer ? answer : result;
}

// Each import gets a function of its own, since a tail call leaves no return address in its file.
template <size_t kIndex>
void* ask_through(void* first, void* second, void* third) {
  return ask(first, second, third, redirections[kIndex]);
}

constexpr auto kAskers = []<size_t... kIndices>(std::index_sequence<kIndices...>) {
  return std::array<AnyQuery*, kMostRedirections>{ask_through<kIndices>...};
}
(std::make_index_sequence<kMostRedirections>());

const link_map* file_with(const void* address) {
  Dl_info info{};
  link_map* file = nullptr;
  return dladdr1(address, &info, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) != 0 ? file
                                                                                        : nullptr;
}

// Until its first call, a slot that is bound lazily points back into its own file.
void* function_for(const Import& import, const link_map& file, const DynamicSection& section) {
  if (*import.slot == nullptr || file_with(*import.slot) != &file) return *import.slot;
  void* function = nullptr;
  section.for_each_dependency([&](const char* library) {
    if (function == nullptr) function = symbol_in(library, import.name);
  });
  return function != nullptr ? function : symbol_in(nullptr, import.name);
}

void redirect(const Import& import, Query query, void* function) {
  size_t index = 0;  // a library that is loaded again has its slots where they were
  const size_t count = std::min(redirection_count.load(), kMostRedirections);
  while (index < count && redirections[index].slot != import.slot) ++index;
  if (index == count) index = redirection_count++;
  if (index >= kMostRedirections || reinterpret_cast<AnyQuery*>(function) == kAskers[index]) return;
  redirections[index] = {query, import.slot, reinterpret_cast<AnyQuery*>(function)};
  overwrite(static_cast<void*>(import.slot), static_cast<const void*>(&kAskers[index]),
            sizeof(void*));
}

void at_start_of_file() { redirect_queries_of(__builtin_return_address(0)); }

}  // namespace

void redirect_queries(const link_map& file) {
  const DynamicSection section(file.l_addr, file.l_ld);
  section.for_each_import([&](const Import& import) {
    const Query query = query_named(import.name);
    if (query == Query::none) return;
    if (void* function = function_for(import, file, section)) redirect(import, query, function);
  });
}

void redirect_queries_of(const void* address) {
  if (const link_map* file = file_with(address)) redirect_queries(*file);
}

void redirect_queries_at_start(const link_map& file) {
  bool has_query = false;
  ElfW(Sym)* start = nullptr;
  DynamicSection(file.l_addr, file.l_ld).for_each_import([&](const Import& import) {
    has_query |= query_named(import.name) != Query::none;
    if (ELF64_ST_BIND(import.symbol->st_info) == STB_WEAK &&
        std::strcmp(import.name, "__gmon_start__") == 0) {
      start = import.symbol;
    }
  });
  if (!has_query || start == nullptr) return;
  // The loader takes a local symbol as it is, and adds the file's base.
  ElfW(Sym) defined = *start;
  defined.st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
  defined.st_shndx = 1;
  defined.st_value = reinterpret_cast<uintptr_t>(at_start_of_file) - file.l_addr;
  overwrite(start, &defined, sizeof defined);
}

}  // namespace anysm::hooks
