#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/os/windows/win32.hpp"

namespace anysm::base {

struct Spawn {
  std::vector<std::string> arguments;  // the first is the program's path
  HANDLE output = nullptr;             // becomes its standard output and error
  HANDLE kept = nullptr;               // the only other handle that it gets
  HANDLE job = nullptr;                // to put it in
};

/// The line that a program's C library splits into these arguments again.
std::wstring command_line(const std::vector<std::string>& arguments);

/// Gives the child's handle. It has no console, so Ctrl-C does not reach it. Throws start_error().
HANDLE spawn(const Spawn& child);

/// For the call that has just failed.
Error start_error(const std::string& program);

/// Windows runs only files. This one is named by its content, is shared by the user's processes,
/// and cannot be changed while this lives. Throws Error (io).
class ProgramFile {
 public:
  ProgramFile(const std::string& name, std::string_view program);
  const std::string& path() const { return path_; }

 private:
  bool hold_if_it_is(std::string_view program);

  std::string path_;
  Descriptor held_;
};

}  // namespace anysm::base
