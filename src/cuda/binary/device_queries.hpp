#pragma once

#include <string_view>

namespace anysm::cuda {

/// Whether a program, library or object may ask for a GPU's compute capability. It goes by the
/// functions that the file calls, and in doubt the answer is yes. It may read all of the file's
/// machine code. Throws Error (bad_input).
bool may_ask_for_capability(std::string_view elf_bytes);

}  // namespace anysm::cuda
