#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/elf.hpp"
#include "base/os/mapped_file.hpp"
#include "base/os/process.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"

namespace anysm::base {
namespace {

std::string found_in_path(const std::string& program) {
  if (program.find('/') != std::string::npos) return program;
  for (const std::string& folder : split_paths(env("PATH").value_or(""))) {
    std::string path = join_path(folder, program);
    if (is_file(path) && may_execute(path)) return path;
  }
  return program;
}

uint64_t thread_storage_of(const std::string& library) {
  const MappedFile file(library);
  const Elf elf(file.bytes());
  uint64_t size = 0;
  for (const char* name : {".tdata", ".tbss"}) {
    if (const ElfSection* section = elf.find_section(name)) size += section->size;
  }
  return size;
}

}  // namespace

// The program's loader lists each library as "NAME => PATH (ADDRESS)", and runs nothing.
uint64_t startup_thread_storage(const std::string& program) try {
  constexpr double kTimeLimit = 10;
  const std::string path = real_path(found_in_path(program));
  const MappedFile file(path);
  const Elf elf(file.bytes());
  const ElfSection* section = elf.find_section(".interp");
  if (section == nullptr) return 0;
  const std::string_view text = elf.content(*section);
  const std::string loader(text.substr(0, text.find('\0')));
  uint64_t total = 0;
  for (const std::string& line :
       split(run_process({{loader, "--list", path}, {}, {kTimeLimit}}).printed, "\n")) {
    const size_t start = line.find(" => ");
    const size_t end = line.rfind(" (0x");
    if (start >= end || end == std::string::npos) continue;
    total += thread_storage_of(line.substr(start + 4, end - start - 4));
  }
  return total;
} catch (const Error&) {
  return 0;
}

void become_program(std::vector<std::string> arguments,
                    const std::map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  execvp(pointers[0], pointers.data());
  const int cause = errno;
  throw Error(cause == ENOENT ? ANYSM_ERROR_NOT_FOUND : ANYSM_ERROR_IO,
              base::format("cannot run '{}': {}", arguments[0], error_text(cause)),
              cause == ENOENT ? "check its name; write ./ before a program in this folder"
                              : "check that it is a program, and its permissions");
}

}  // namespace anysm::base
