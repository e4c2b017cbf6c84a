#pragma once

#include <string>
#include <string_view>

#include "base/binary.hpp"

// What the cache's formats share. This frame stays the same in every version, so that a file from
// another release can be told from a damaged one.
//   sealed(body) = magic version body checksum
//   version      = number
//   checksum     = the digest of all that precedes it, as 32 hexadecimal digits
namespace anysm::cache {

struct Format {
  std::string_view magic;
  uint64_t version;
};

std::string seal(Format format, std::string_view body);
/// The body. Throws Error: unsupported for another version, bad_input for anything else. The cause
/// is a phrase such as "it is cut off or damaged".
std::string_view unseal(Format format, std::string_view bytes);

}  // namespace anysm::cache
