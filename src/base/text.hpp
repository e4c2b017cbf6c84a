#pragma once

#include <string>
#include <string_view>

namespace anysm::base {

/// Turns a text file, as people save it, into UTF-8 with LF line ends, no byte order mark and no
/// trailing NULs. Line numbers stay as they were. Throws Error (bad_input), naming `name`, when
/// the bytes are not text.
std::string clean_text(std::string bytes, std::string_view name);

}  // namespace anysm::base
