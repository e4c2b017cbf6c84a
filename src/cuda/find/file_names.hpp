#pragma once

#include <string>
#include <vector>

#include "cuda/find/toolchains.hpp"

// What NVIDIA calls its files on this platform.
namespace anysm::cuda {

struct ToolName {
  ToolKind kind;
  std::string name;
};

/// Each name that a tool may have, newest first.
std::vector<ToolName> tool_file_names();
/// How the names of NVRTC and nvJitLink start.
std::vector<std::string_view> library_name_starts();
std::string builtins_file_name(arch::Cuda version);
/// With ".exe" on Windows.
std::string program_file_name(std::string name);

}  // namespace anysm::cuda
