#include "base/pe.hpp"

#include "base/elf.hpp"
#include "base/error.hpp"

namespace anysm::base {

Pe::Pe(std::string_view bytes) : bytes_(bytes) {
  constexpr uint64_t kPlaceOfHeader = 0x3c;
  if (bytes.starts_with("MZ")) header_ = read_integer<uint32_t>(bytes, kPlaceOfHeader);
  if (header_ == 0 || slice(bytes, header_, 4) != std::string_view("PE\0\0", 4)) {
    throw Error(ANYSM_ERROR_BAD_INPUT, "is not a program or a DLL for Windows");
  }
}

bool Pe::is_x64() const { return read_integer<uint16_t>(bytes_, header_ + 4) == 0x8664; }

std::string_view Pe::section(std::string_view name) const {
  constexpr uint64_t kRowSize = 40;
  uint64_t row = header_ + 24 + read_integer<uint16_t>(bytes_, header_ + 20);
  for (int left = read_integer<uint16_t>(bytes_, header_ + 6); left > 0; --left, row += kRowSize) {
    const std::string_view padded = slice(bytes_, row, 8);
    if (padded.substr(0, padded.find('\0')) != name) continue;
    return slice(bytes_, read_integer<uint32_t>(bytes_, row + 20),
                 read_integer<uint32_t>(bytes_, row + 16));
  }
  return {};
}

}  // namespace anysm::base
