#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Nothing here depends on the locale.
namespace anysm::base {

inline void append(std::string& out, std::string_view piece) { out += piece; }
inline void append(std::string& out, char piece) { out += piece; }
template <std::integral Integer>
void append(std::string& out, Integer piece) {
  out += std::to_string(piece);
}

/// Joins strings, characters and integers.
template <class... Pieces>
std::string cat(const Pieces&... pieces) {
  std::string out;
  (append(out, pieces), ...);
  return out;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator);
/// Splits at any of `separators` and drops empty pieces.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
/// Puts `prefix` before every line and drops a final line end.
std::string indent(std::string_view text, std::string_view prefix);
/// The whole of `text` as a decimal number, or nothing.
std::optional<uint64_t> parse_unsigned(std::string_view text);
std::string fixed(double value, int decimals);

}  // namespace anysm::base
