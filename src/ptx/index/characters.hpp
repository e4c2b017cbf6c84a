#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// The character classes of PTX. None depends on the locale.
namespace anysm::ptx {

inline constexpr auto kNameCharacters = [] {
  std::array<bool, 256> table{};
  for (int c = 0; c < 26; ++c) table['a' + c] = table['A' + c] = true;
  for (int c = 0; c < 10; ++c) table['0' + c] = true;
  table['_'] = table['$'] = true;
  return table;
}();

/// Whether `c` may follow the first character of a name.
constexpr bool is_name_character(char c) { return kNameCharacters[static_cast<uint8_t>(c)]; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool starts_name(char c) { return c == '%' || (is_name_character(c) && !is_digit(c)); }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_ascii(char c) { return static_cast<uint8_t>(c) < 0x80; }

constexpr std::string_view trim_spaces(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

/// Calls `visit` with each name in text that has no comments or strings. Numbers are not names,
/// nor is what follows a dot: "[%rd1+0x4], %tid.x" gives "%rd1" and "%tid".
template <class Visit>
void for_each_name(std::string_view text, Visit visit) {
  for (size_t at = 0; at < text.size();) {
    const size_t start = at++;
    if (!is_name_character(text[start]) && text[start] != '%' && text[start] != '.') continue;
    while (at < text.size() && is_name_character(text[at])) ++at;
    if (starts_name(text[start])) visit(text.substr(start, at - start));
  }
}

/// Removes the first of the words that `separator` divides, and returns it.
constexpr std::string_view take_word(std::string_view& words, char separator = ' ') {
  const size_t end = words.find(separator);
  const std::string_view word = words.substr(0, end);
  words.remove_prefix(end == std::string_view::npos ? words.size() : end + 1);
  return word;
}

/// Whether `word` is one of the space-separated `words`.
constexpr bool is_one_of(std::string_view word, std::string_view words) {
  for (size_t at = 0; !word.empty() && at + word.size() <= words.size(); ++at) {
    if (words[at] != word[0] || (at != 0 && words[at - 1] != ' ')) continue;
    const size_t end = at + word.size();
    if ((end == words.size() || words[end] == ' ') && words.substr(at, word.size()) == word)
      return true;
  }
  return false;
}

}  // namespace anysm::ptx
