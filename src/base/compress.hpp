#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace anysm::base {

/// One zstd frame, with its size and checksum. The same bytes always give the same frame.
std::string compress(std::string_view bytes, int level = 9);
/// Throws Error: bad_input if the frame is damaged, limit if it holds more than `limit` bytes.
std::string decompress(std::string_view frame, size_t limit);

/// Hands `take` the content of one or more frames, a piece at a time. Throws Error (bad_input).
void decompress_stream(std::string_view frames, const std::function<void(std::string_view)>& take);

}  // namespace anysm::base
