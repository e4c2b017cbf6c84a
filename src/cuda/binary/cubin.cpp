#include "cuda/binary/cubin.hpp"

#include <algorithm>
#include <map>

#include "arch/symbols.hpp"
#include "base/elf.hpp"
#include "base/error.hpp"
#include "base/strings.hpp"
#include "cuda/binary/cubin_attributes.hpp"
#include "cuda/binary/fatbin.hpp"
#include "cuda/tool_text.hpp"

namespace anysm::cuda {
namespace {

constexpr uint16_t kRelocatableFile = 1;
constexpr uint8_t kObjectSymbol = 1;
constexpr uint8_t kFunctionSymbol = 2;
constexpr uint8_t kCudaObjectSymbol = 13;  // a variable in relocatable code
constexpr uint8_t kLocalBinding = 0;
constexpr uint8_t kWeakBinding = 2;
constexpr uint8_t kKernelFlag = 0x10;
constexpr uint32_t kReservedSharedBytes = 1024;

void read_target(const base::Elf& elf, Cubin& cubin) {
  const base::ElfHeader& header = elf.header();
  if (header.abi_version <= 7) {
    cubin.sm = {static_cast<int>(header.flags & 0xff), (header.flags & 0x800) != 0 ? 'a' : '\0'};
    const auto release = static_cast<int>(header.version % 1000);
    if (release >= 10) cubin.toolkit = arch::Cuda{release / 10, release % 10};
    return;
  }
  cubin.sm = {static_cast<int>(header.flags >> 8 & 0xff), (header.flags & 0x8) != 0 ? 'a' : '\0'};
  if (const base::ElfSection* tool = elf.find_section(".note.nv.tkinfo")) {
    cubin.toolkit = version_after(elf.content(*tool), "release ");
    if (contains(elf.content(*tool), base::format("-arch sm_{}f", cubin.sm.number))) {
      cubin.sm.suffix = 'f';
    }
  }
  if (const base::ElfSection* compatibility = elf.find_section(".nv.compat")) {
    if (is_for_one_sm(elf.content(*compatibility))) cubin.sm.suffix = 'a';
  }
}

base::Error damaged_cubin(const base::Error& error, std::string_view name) {
  return {error.code(), base::format("the cubin '{}' {}", name, error.cause()),
          "copy or build it again"};
}

bool holds_variables(std::string_view section) {
  return section.starts_with(".nv.global") || section == ".nv.constant3";
}

// Returns where each kernel went, by its symbol's index.
std::map<uint32_t, size_t> read_symbols(const base::Elf& elf, Cubin& cubin) {
  std::map<uint32_t, size_t> kernels;
  const std::vector<base::ElfSymbol> symbols = elf.symbols();
  for (uint32_t index = 0; index < symbols.size(); ++index) {
    const base::ElfSymbol& symbol = symbols[index];
    const bool is_variable = symbol.type == kObjectSymbol || symbol.type == kCudaObjectSymbol;
    if (!is_variable && symbol.type != kFunctionSymbol) continue;
    const std::string name(symbol.name);
    const bool visible = symbol.binding != kLocalBinding;
    const bool weak = symbol.binding == kWeakBinding;
    if (symbol.section == 0) {
      const bool is_dynamic_shared = is_variable && (symbol.other & 0xe0) == 0x40;
      if (!visible || weak || is_dynamic_shared || arch::is_provided_by_driver(name)) continue;
      cubin.undefined.push_back(name);
    } else if (is_variable) {
      if (symbol.section >= elf.sections().size()) continue;
      if (!holds_variables(elf.sections()[symbol.section].name)) continue;
      cubin.variables.push_back(
          {name, symbol.size, visible, weak,
           !arch::is_compiler_table(name) && !arch::is_library_constant(name, symbol.size)});
    } else if ((symbol.other & kKernelFlag) != 0) {
      kernels[index] = cubin.kernels.size();
      cubin.kernels.push_back({name, weak});
    } else {
      cubin.functions.push_back({name, visible, weak});
    }
  }
  return kernels;
}

void read_kernel_sections(const base::Elf& elf, Cubin& cubin) {
  std::map<std::string_view, CubinKernel*> kernels;
  for (CubinKernel& kernel : cubin.kernels) kernels[kernel.name] = &kernel;
  const auto owner = [&](std::string_view section, std::string_view prefix) -> CubinKernel* {
    if (!section.starts_with(prefix)) return nullptr;
    const auto found = kernels.find(section.substr(prefix.size()));
    return found != kernels.end() ? found->second : nullptr;
  };
  // From Hopper on, linking puts the system's own shared memory in front of the kernel's.
  const uint32_t reserved = cubin.sm.number >= 90 && !cubin.relocatable ? kReservedSharedBytes : 0;
  for (const base::ElfSection& section : elf.sections()) {
    if (CubinKernel* described = owner(section.name, ".nv.info.")) {
      read_kernel_attributes(elf.content(section), *described);
    } else if (CubinKernel* sharing = owner(section.name, ".nv.shared.")) {
      const auto size = static_cast<uint32_t>(section.size);
      sharing->shared_bytes = size >= reserved ? size - reserved : size;
    } else if (CubinKernel* coded = owner(section.name, ".text.")) {
      elf.content(section);                   // it must all be there
      coded->registers = section.info >> 24;  // where older tools keep the count
    }
  }
}

}  // namespace

bool Cubin::has_empty_kernel() const {
  // The stack pointer and an address are set first, so no store comes before this offset.
  const uint32_t first_store = sm.number < 70 ? 0x30 : 0x20;
  return std::ranges::any_of(kernels, [&](const CubinKernel& kernel) {
    return kernel.only_exit && *kernel.only_exit <= first_store;
  });
}

const CubinKernel* Cubin::find_kernel(std::string_view name) const {
  const auto found = std::find_if(kernels.begin(), kernels.end(),
                                  [&](const CubinKernel& kernel) { return kernel.name == name; });
  return found != kernels.end() ? &*found : nullptr;
}

Cubin read_cubin(std::string_view bytes, std::string_view name) {
  if (sniff(bytes) != BinaryKind::cubin) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT, base::format("'{}' is not a cubin", name),
                      "check that it is the right file");
  }
  try {
    const base::Elf elf(bytes);
    if (elf.find_section(".symtab") == nullptr) {
      throw base::Error(ANYSM_ERROR_BAD_INPUT, "has no symbols");
    }
    Cubin cubin;
    cubin.relocatable = elf.header().type == kRelocatableFile;
    read_target(elf, cubin);
    const std::map<uint32_t, size_t> kernels = read_symbols(elf, cubin);
    read_kernel_sections(elf, cubin);
    if (const base::ElfSection* attributes = elf.find_section(".nv.info")) {
      read_module_attributes(elf.content(*attributes), kernels, cubin);
    }
    return cubin;
  } catch (const base::Error& error) {
    throw damaged_cubin(error, name);
  }
}

arch::Sm cubin_sm(std::string_view bytes, std::string_view name) {
  try {
    Cubin cubin;
    read_target(base::Elf(bytes), cubin);
    return cubin.sm;
  } catch (const base::Error& error) {
    throw damaged_cubin(error, name);
  }
}

}  // namespace anysm::cuda
