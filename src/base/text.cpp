#include "base/text.hpp"

#include <cstdint>

#include "base/error.hpp"
#include "base/strings.hpp"

namespace anysm::base {
namespace {

void append_utf8(std::string& out, uint32_t point) {
  if (point < 0x80) {
    out += static_cast<char>(point);
    return;
  }
  const int tail = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xff80U >> tail) | (point >> (6 * tail)));
  for (int left = tail - 1; left >= 0; --left) {
    out += static_cast<char>(0x80 | ((point >> (6 * left)) & 0x3f));
  }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> uint32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string out;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t point = unit(at);
    if (point >> 10 == 0x36 && at + 3 < bytes.size() && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      point = 0x10000 + ((point & 0x3ff) << 10 | (unit(at) & 0x3ff));
    }
    append_utf8(out, point);
  }
  return out;
}

// UTF-16 without a mark shows as ASCII with a NUL on one side of each character.
bool starts_as_utf16(std::string_view bytes, size_t nul_side) {
  if (bytes.size() < 6) return false;
  for (size_t at = 0; at < 6; ++at) {
    if ((bytes[at] == '\0') != (at % 2 == nul_side)) return false;
  }
  return true;
}

void unify_line_ends(std::string& text) {
  size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  // CR CR LF is one line end that was converted twice.
  for (size_t at = kept; at < text.size(); ++at) {
    const bool doubled = text[at + 1] == '\r' && text[at + 2] == '\n';
    if (text[at] != '\r') {
      text[kept++] = text[at];
    } else if (text[at + 1] != '\n' && !doubled) {
      text[kept++] = '\n';
    }
  }
  text.resize(kept);
}

}  // namespace

std::string clean_text(std::string bytes, std::string_view name) {
  if (bytes.starts_with("\xff\xfe") || starts_as_utf16(bytes, 1)) {
    bytes = from_utf16(bytes, false);
  } else if (bytes.starts_with("\xfe\xff") || starts_as_utf16(bytes, 0)) {
    bytes = from_utf16(bytes, true);
  }
  while (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  while (bytes.ends_with('\0') || bytes.ends_with('\x1a')) bytes.pop_back();
  if (const size_t nul = bytes.find('\0'); nul != std::string::npos) {
    throw Error(ANYSM_ERROR_BAD_INPUT, cat("'", name, "' is not text: it has a NUL at byte ", nul),
                "check that it is the right file, and save it as UTF-8");
  }
  unify_line_ends(bytes);
  return bytes;
}

}  // namespace anysm::base
