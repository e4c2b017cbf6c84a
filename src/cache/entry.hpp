#pragma once

#include <string>

#include "cache/key.hpp"

// An entry, in the encoding of base/binary.hpp. It is the same in every store and in bundles.
//   entry    = "anysm-e\n" version body checksum
//   version  = number (1)
//   body     = bytes (name) bytes (target) bytes (compiler) list(field) bytes (payload)
//   field    = bytes (tag) bytes (value)
//   checksum = the digest of all that precedes it, as 32 hexadecimal digits
namespace anysm::cache {

inline constexpr size_t kMaxEntrySize = size_t{1} << 30;

/// One cached result. The first three members are labels for people and filters; they should hold
/// no path or time, so that the same build always gives the same bytes.
struct Entry {
  std::string name;      // of the module
  std::string target;    // "sm_86"
  std::string compiler;  // "NVRTC 12.9"
  Key key;               // set by Cache::put
  std::string payload;
  bool operator==(const Entry&) const = default;
};

std::string encode_entry(const Entry& entry);
/// Throws Error: unsupported for another version of the format, bad_input for damage. The cause
/// reads on from "the entry ...".
Entry decode_entry(std::string bytes);
/// The same, and it is damage if the entry belongs to another key.
Entry decode_entry(std::string bytes, base::Digest expected_key);

}  // namespace anysm::cache
