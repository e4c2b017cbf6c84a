#include "build/headers/standard.hpp"

#include <algorithm>

namespace anysm::build {
namespace {

// kStandardHeaders and kStandardHeadersDigest, from tools/cmake/StandardHeaders.cmake.
#include "standard_headers.inc"

}  // namespace

std::span<const StandardHeader> standard_headers() { return kStandardHeaders; }

const StandardHeader* find_standard_header(std::string_view name) {
  const auto* found =
      std::find_if(std::begin(kStandardHeaders), std::end(kStandardHeaders),
                   [&](const StandardHeader& header) { return header.name == name; });
  return found == std::end(kStandardHeaders) ? nullptr : found;
}

std::string_view standard_headers_digest() { return kStandardHeadersDigest; }

}  // namespace anysm::build
