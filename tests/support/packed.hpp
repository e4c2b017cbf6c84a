#pragma once

#include <cstring>
#include <string>

#include "base/compress.hpp"
#include "cuda/binary/fatbin.hpp"

namespace anysm::test {

/// A fatbin of one member, as `nvcc --compress-mode=size` would write it.
inline std::string packed_with_zstd(const std::string& plain) {
  std::string entry = plain.substr(16, 64);
  const std::string packed = base::compress(plain.substr(80));
  const auto put = [&](size_t at, auto value) { std::memcpy(&entry[at], &value, sizeof value); };
  put(8, uint64_t{(packed.size() + 7) / 8 * 8});
  put(16, static_cast<uint32_t>(packed.size()));
  put(40, uint64_t{0x8011});
  put(56, uint64_t{plain.size() - 80});
  return cuda::write_fatbin(entry + packed + std::string(-packed.size() % 8, '\0'));
}

}  // namespace anysm::test
