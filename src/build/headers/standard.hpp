#pragma once

#include <span>
#include <string_view>

namespace anysm::build {

/// Both views are followed by a NUL.
struct StandardHeader {
  std::string_view name;
  std::string_view text;
};

/// The files of ptx/include, which NVRTC is given in memory, sorted by name.
std::span<const StandardHeader> standard_headers();
/// Null if there is none of that name.
const StandardHeader* find_standard_header(std::string_view name);
/// Stands for all of them in a key. Made when the library is built.
std::string_view standard_headers_digest();

}  // namespace anysm::build
