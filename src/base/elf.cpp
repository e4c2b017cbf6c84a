#include "base/elf.hpp"

#include "base/error.hpp"

namespace anysm::base {
namespace {

constexpr uint64_t kElfSectionSize = 64;
constexpr uint64_t kElfSymbolSize = 24;
constexpr uint16_t kElfExtendedIndex = 0xffff;

std::string_view string_at(std::string_view table, uint32_t offset) {
  const size_t end = table.find('\0', offset);
  if (end == std::string_view::npos) throw Error(ANYSM_ERROR_BAD_INPUT, "has a damaged name table");
  return table.substr(offset, end - offset);
}

const ElfSection& section_at(const std::vector<ElfSection>& sections, uint32_t index) {
  if (index >= sections.size()) throw Error(ANYSM_ERROR_BAD_INPUT, "has a damaged section table");
  return sections[index];
}

}  // namespace

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw Error(ANYSM_ERROR_BAD_INPUT, "is cut short or damaged");
  }
  return bytes.substr(offset, size);
}

Elf::Elf(std::string_view bytes) : bytes_(bytes) {
  if (!bytes.starts_with("\177ELF\2\1")) {
    throw Error(ANYSM_ERROR_BAD_INPUT, "is not a 64-bit ELF file");
  }
  header_ = {read_integer<uint8_t>(bytes, 7),   read_integer<uint8_t>(bytes, 8),
             read_integer<uint16_t>(bytes, 16), read_integer<uint16_t>(bytes, 18),
             read_integer<uint32_t>(bytes, 20), read_integer<uint32_t>(bytes, 48)};
  // The program headers are not used here, but they come last in a cubin, where a cut shows.
  slice(bytes, read_integer<uint64_t>(bytes, 32),
        uint64_t{read_integer<uint16_t>(bytes, 54)} * read_integer<uint16_t>(bytes, 56));
  read_sections();
}

void Elf::read_sections() {
  const auto table = read_integer<uint64_t>(bytes_, 40);
  if (table == 0) return;
  // Numbers too large for the header are kept in the first section's entry.
  const std::string_view first = slice(bytes_, table, kElfSectionSize);
  uint32_t count = read_integer<uint16_t>(bytes_, 60);
  if (count == 0) count = read_integer<uint32_t>(first, 32);
  uint32_t names_index = read_integer<uint16_t>(bytes_, 62);
  if (names_index == kElfExtendedIndex) names_index = read_integer<uint32_t>(first, 40);

  const std::string_view entries = slice(bytes_, table, count * kElfSectionSize);
  for (uint64_t at = 0; at < entries.size(); at += kElfSectionSize) {
    sections_.push_back({{},
                         read_integer<uint32_t>(entries, at + 4),
                         read_integer<uint64_t>(entries, at + 24),
                         read_integer<uint64_t>(entries, at + 32),
                         read_integer<uint32_t>(entries, at + 40),
                         read_integer<uint32_t>(entries, at + 44),
                         read_integer<uint64_t>(entries, at + 16)});
  }
  const std::string_view names = content(section_at(sections_, names_index));
  for (size_t i = 0; i < sections_.size(); ++i) {
    sections_[i].name = string_at(names, read_integer<uint32_t>(entries, i * kElfSectionSize));
  }
}

const ElfSection* Elf::find_section(std::string_view name) const {
  for (const ElfSection& section : sections_) {
    if (section.name == name) return &section;
  }
  return nullptr;
}

std::string_view Elf::content(const ElfSection& section) const {
  return slice(bytes_, section.offset, section.size);
}

std::vector<ElfSymbol> Elf::symbols() const {
  const ElfSection* table = find_section(".symtab");
  if (table == nullptr) return {};
  const std::string_view entries = content(*table);
  const std::string_view names = content(section_at(sections_, table->link));
  const ElfSection* extended = find_section(".symtab_shndx");
  std::vector<ElfSymbol> symbols;
  for (uint64_t at = 0; at < entries.size(); at += kElfSymbolSize) {
    const auto info = read_integer<uint8_t>(entries, at + 4);
    uint32_t section = read_integer<uint16_t>(entries, at + 6);
    if (section == kElfExtendedIndex && extended != nullptr) {
      section = read_integer<uint32_t>(content(*extended), symbols.size() * sizeof section);
    }
    symbols.push_back(
        {string_at(names, read_integer<uint32_t>(entries, at)), static_cast<uint8_t>(info & 15),
         static_cast<uint8_t>(info >> 4), read_integer<uint8_t>(entries, at + 5), section,
         read_integer<uint64_t>(entries, at + 16), read_integer<uint64_t>(entries, at + 8)});
  }
  return symbols;
}

std::vector<std::string_view> Elf::needed_libraries() const {
  constexpr uint32_t kDynamicSection = 6;
  constexpr uint64_t kNeededTag = 1;
  const ElfSection* table = find_section(".dynamic");
  if (table == nullptr || table->type != kDynamicSection) return {};
  const std::string_view entries = content(*table);
  const std::string_view names = content(section_at(sections_, table->link));
  std::vector<std::string_view> needed;
  for (uint64_t at = 0; at < entries.size(); at += 16) {
    if (read_integer<uint64_t>(entries, at) == kNeededTag)
      needed.push_back(string_at(names, read_integer<uint32_t>(entries, at + 8)));
  }
  return needed;
}

std::string_view Elf::build_id() const {
  const ElfSection* section = find_section(".note.gnu.build-id");
  if (section == nullptr) return {};
  // Three words (name size, content size, type), "GNU\0", and the content.
  const std::string_view note = content(*section);
  return slice(note, 16, read_integer<uint32_t>(note, 4));
}

}  // namespace anysm::base
