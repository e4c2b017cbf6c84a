#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Nothing here depends on the locale.
namespace anysm::base {

std::string format_arguments(fmt::string_view text, fmt::format_args arguments);

/// fmt::format, of which only strings.cpp compiles the bulk.
template <class... Arguments>
std::string format(fmt::format_string<const Arguments&...> text, const Arguments&... arguments) {
  return format_arguments(text, fmt::make_format_args(arguments...));
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator);
/// Splits at any of `separators` and drops empty pieces.
std::vector<std::string> split(std::string_view text, std::string_view separators);
inline constexpr std::string_view kWhiteSpace = " \t\r\n\f\v";
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
/// Puts `prefix` before every line and drops a final line end.
std::string indent(std::string_view text, std::string_view prefix);
/// "1 kernel", "2 kernels".
std::string counted(size_t count, std::string_view noun);
/// "a, b and c"; or with more than `most`, the first of them "and 7 more".
std::string some_of(std::vector<std::string> names, size_t most);
/// The whole of `text` as a decimal number, or nothing.
std::optional<uint64_t> parse_unsigned(std::string_view text);

}  // namespace anysm::base
