#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace anysm::base {

/// XXH3's 128 bits: they guard against accidents, not against an attacker.
struct Digest {
  uint64_t high = 0;
  uint64_t low = 0;

  /// 32 lower-case digits.
  std::string hex() const;
  auto operator<=>(const Digest&) const = default;
};

Digest hash(std::string_view bytes);
std::string to_hex(std::string_view bytes);

}  // namespace anysm::base
