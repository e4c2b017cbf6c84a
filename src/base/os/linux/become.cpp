#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/os/process.hpp"
#include "base/os/system.hpp"
#include "base/strings.hpp"

namespace anysm::base {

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
