#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Looks at 16 bytes at a time, in vectors that GCC and Clang map to any processor's own.
namespace anysm::ptx {

using Bytes = uint8_t __attribute__((vector_size(16)));
/// What comparing Bytes gives: all ones or all zeros in each byte.
using ByteFlags = int8_t __attribute__((vector_size(16)));

inline Bytes load_bytes(const char* at) {
  Bytes bytes;
  std::memcpy(&bytes, at, sizeof bytes);
  return bytes;
}

/// One bit for each byte, the first byte's lowest.
inline uint64_t bits_of(ByteFlags flags) {
#ifdef __SSE2__
  return static_cast<uint32_t>(_mm_movemask_epi8(reinterpret_cast<__m128i>(flags)));
#else
  static_assert(std::endian::native == std::endian::little);
  uint64_t halves[2];
  std::memcpy(halves, &flags, sizeof halves);
  const auto gather = [](uint64_t half) {
    return (half & 0x8040201008040201) * 0x0101010101010101 >> 56;
  };
  return gather(halves[0]) | gather(halves[1]) << 8;
#endif
}

}  // namespace anysm::ptx
