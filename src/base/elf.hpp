#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace anysm::base {

/// `size` bytes from `offset`. Throws Error (bad_input) if they are not all there.
std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size);

/// A little-endian integer. Throws as `slice` does.
template <class Integer>
Integer read_integer(std::string_view bytes, uint64_t offset) {
  Integer value{};
  std::memcpy(&value, slice(bytes, offset, sizeof value).data(), sizeof value);
  return value;
}

struct ElfHeader {
  uint8_t os_abi = 0;
  uint8_t abi_version = 0;
  uint16_t type = 0;
  uint16_t machine = 0;
  uint32_t version = 0;
  uint32_t flags = 0;
};

struct ElfSection {
  std::string_view name;
  uint32_t type = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint32_t link = 0;
  uint32_t info = 0;
  uint64_t address = 0;  // in a program or library, from its base
};

struct ElfSymbol {
  std::string_view name;
  uint8_t type = 0;
  uint8_t binding = 0;
  uint8_t other = 0;
  uint32_t section = 0;  // 0: undefined
  uint64_t size = 0;
  uint64_t address = 0;
};

/// A view of a 64-bit little-endian ELF file, whose bytes must outlive it. Every read is checked:
/// all members throw Error (bad_input) with a cause that completes "the file ...".
class Elf {
 public:
  explicit Elf(std::string_view bytes);

  const ElfHeader& header() const { return header_; }
  const std::vector<ElfSection>& sections() const { return sections_; }
  /// Null if there is none.
  const ElfSection* find_section(std::string_view name) const;
  std::string_view content(const ElfSection& section) const;
  /// All of .symtab, in order.
  std::vector<ElfSymbol> symbols() const;
  /// The names of the shared libraries that it is linked with.
  std::vector<std::string_view> needed_libraries() const;
  /// The GNU build ID's bytes; empty if there is none.
  std::string_view build_id() const;

 private:
  void read_sections();

  std::string_view bytes_;
  ElfHeader header_;
  std::vector<ElfSection> sections_;
};

}  // namespace anysm::base
