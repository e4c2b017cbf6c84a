#include "base/text.hpp"

#include "base/error.hpp"
#include "base/os/utf16.hpp"
#include "base/strings.hpp"

namespace anysm::base {
namespace {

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
  const bool little_endian = bytes.starts_with("\xff\xfe");
  if (little_endian || bytes.starts_with("\xfe\xff")) {
    std::optional<std::string> text = utf16_to_utf8(bytes, !little_endian);
    if (!text) {
      throw Error(ANYSM_ERROR_BAD_INPUT, base::format("'{}' cannot be read as UTF-16", name),
                  "check that it is the right file, and save it as UTF-8");
    }
    bytes = std::move(*text);
  }
  while (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  while (bytes.ends_with('\0') || bytes.ends_with('\x1a')) bytes.pop_back();
  if (const size_t nul = bytes.find('\0'); nul != std::string::npos) {
    throw Error(ANYSM_ERROR_BAD_INPUT,
                base::format("'{}' is not text: it has a NUL at byte {}, as binary files do, and "
                             "UTF-16 with no byte order mark",
                             name, nul),
                "check that it is the right file, and save it as UTF-8");
  }
  unify_line_ends(bytes);
  return bytes;
}

}  // namespace anysm::base
