#pragma once

#include <string>
#include <string_view>

namespace anysm::base {

/// One zstd frame, with its size and checksum. The same bytes always give the same frame.
std::string compress(std::string_view bytes, int level = 9);
/// Throws Error: bad_input if the frame is damaged, limit if it holds more than `limit` bytes.
std::string decompress(std::string_view frame, size_t limit);

}  // namespace anysm::base
