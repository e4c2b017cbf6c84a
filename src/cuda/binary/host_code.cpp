#include "cuda/binary/host_code.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/elf.hpp"
#include "base/error.hpp"
#include "base/strings.hpp"

namespace anysm::cuda {
namespace {

using base::read_integer;

constexpr uint16_t kElfObject = 1;
constexpr uint32_t kElfBytes = 1;
constexpr uint32_t kElfRelocations = 4;
constexpr size_t kRelocationSize = 24;

// Where in .nv_fatbin the fatbins of device links start. A wrapper's pointer is in the file itself
// or in a relocation; in an object it counts from the section's start, whose address is 0 there.
std::set<uint64_t> linked_offsets(const base::Elf& elf, const base::ElfSection& fatbins) {
  const base::ElfSection* section = elf.find_section(".nvFatBinSegment");
  if (section == nullptr || section->type != kElfBytes) return {};
  const std::string_view wrappers = elf.content(*section);
  std::map<uint64_t, uint64_t> pointers;  // by their own addresses
  for (size_t at = 0; at + sizeof(FatbinWrapper) <= wrappers.size(); at += 8) {
    if (read_integer<uint32_t>(wrappers, at) == FatbinWrapper::kMagic &&
        read_integer<uint32_t>(wrappers, at + 4) == FatbinWrapper::kLinkedVersion) {
      pointers[section->address + at + 8] = read_integer<uint64_t>(wrappers, at + 8);
    }
  }
  const base::ElfSection* table =
      elf.find_section(elf.header().type == kElfObject ? ".rela.nvFatBinSegment" : ".rela.dyn");
  if (!pointers.empty() && table != nullptr && table->type == kElfRelocations) {
    const std::string_view relocations = elf.content(*table);
    for (size_t at = 0; at + kRelocationSize <= relocations.size(); at += kRelocationSize) {
      const auto pointer = pointers.find(read_integer<uint64_t>(relocations, at));
      if (pointer != pointers.end()) pointer->second = read_integer<uint64_t>(relocations, at + 16);
    }
  }
  std::set<uint64_t> offsets;
  for (const auto& pointer : pointers) offsets.insert(pointer.second - fatbins.address);
  return offsets;
}

std::string_view section_named(const base::Elf& elf, std::string_view name) {
  const base::ElfSection* section = elf.find_section(name);
  return section != nullptr && section->type == kElfBytes ? elf.content(*section) : "";
}

}  // namespace

bool is_host_code(std::string_view bytes) {
  return bytes.starts_with("\177ELF") && bytes.size() >= 20 && sniff(bytes) == BinaryKind::none;
}

bool is_windows_code(std::string_view bytes) { return bytes.starts_with("MZ\x90"); }

int shared_runtime_in(std::string_view strings) {
  const size_t start = strings.find("libcudart");  // a wheel's copy has a hash after that
  if (start == std::string_view::npos) return 0;
  const std::string_view name = strings.substr(start, strings.find('\0', start) - start);
  const size_t version = name.find(".so.");
  if (version == std::string_view::npos) return 0;
  return static_cast<int>(base::parse_unsigned(name.substr(version + 4, 2)).value_or(0));
}

void HostCode::add(std::string_view bytes, bool is_quick) {
  if (is_windows_code(bytes)) return add_from_data(bytes);
  if (!is_host_code(bytes)) {
    std::ranges::copy(find_fatbins(bytes, name_, after_reading_), std::back_inserter(fatbins_));
    return;
  }
  try {
    add_elf(bytes, is_quick);
  } catch (const base::Error& error) {
    if (!error.fix().empty()) throw;
    throw base::Error(error.code(), base::format("'{}' {}", name_, error.cause()),
                      "copy or build it again");
  }
}

void HostCode::add_elf(std::string_view bytes, bool is_quick) {
  constexpr size_t kLargeFile = 16 << 20;
  const base::Elf elf(bytes);
  files_.push_back(bytes);
  if (elf.sections().empty()) return add_from_data(bytes);
  if (const std::string_view code = section_named(elf, ".nv_fatbin"); !code.empty()) {
    const std::set<uint64_t> linked = linked_offsets(elf, *elf.find_section(".nv_fatbin"));
    for (const std::string_view fatbin : find_fatbins(code, name_, after_reading_)) {
      (linked.contains(fatbin.data() - code.data()) ? linked_ : fatbins_).push_back(fatbin);
    }
    has_runtime_ |=
        elf.header().type != kElfObject && elf.find_section(".nvFatBinSegment") != nullptr;
  }
  for (const std::string_view fatbin :
       find_fatbins(section_named(elf, "__nv_relfatbin"), name_, after_reading_)) {
    objects_.push_back(fatbin);
  }
  const base::ElfSection* strings = elf.find_section(".dynstr");
  const std::string_view imports = strings != nullptr ? elf.content(*strings) : "";
  shared_runtime_ = shared_runtime_in(imports);
  if (is_quick && bytes.size() > kLargeFile &&
      imports.find("cuModuleLoad") == std::string_view::npos &&
      imports.find("LibraryLoad") == std::string_view::npos) {
    return;
  }
  for (const char* name : {".rodata", ".data", ".lrodata", ".ldata"})
    add_from_data(section_named(elf, name));
}

void HostCode::add_from_data(std::string_view bytes) {
  std::ranges::copy(find_fatbins_in_data(bytes, after_reading_), std::back_inserter(fatbins_));
}

std::vector<Image> HostCode::images() const {
  constexpr size_t kImagesAtATime = 32;
  std::vector<Image> all;
  all.reserve(fatbins_.size() + 1);
  for (const std::string_view fatbin : fatbins_) {
    all.emplace_back(name_, fatbin);
    if (after_reading_ && all.size() % kImagesAtATime == 0) after_reading_();
  }
  if (!linked_.empty() || !objects_.empty()) {
    all.emplace_back(name_, linked_.empty() ? "" : linked_[0], objects_);
  }
  for (size_t more = 1; more < linked_.size(); ++more) all.emplace_back(name_, linked_[more]);
  std::erase_if(all, [](const Image& image) { return image.inputs()[0]->empty(); });
  return all;
}

int HostCode::runtime_major() const {
  if (!has_runtime_ || shared_runtime_ != 0) return has_runtime_ ? shared_runtime_ : 0;
  const std::string_view first = !fatbins_.empty()  ? fatbins_[0]
                                 : objects_.empty() ? ""
                                                    : objects_[0];
  return Image(name_, first).toolkit().major;
}

}  // namespace anysm::cuda
