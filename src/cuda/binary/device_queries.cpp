#include "cuda/binary/device_queries.hpp"

#include <algorithm>
#include <vector>

#include "base/elf.hpp"
#include "cuda/binary/host_code.hpp"

namespace anysm::cuda {
namespace {

// The parts that PyTorch's at::cuda::get[Current]DeviceProperties and all versions of the runtime's
// and the driver's functions have in their names.
bool mentions_query(std::string_view text) {
  for (const std::string_view name :
       {"cudaGetDeviceProperties", "cudaDeviceGetAttribute", "cuDeviceGetAttribute",
        "cuDeviceComputeCapability", "4cuda19getDeviceProperties", "getCurrentDeviceProperties"}) {
    if (text.find(name) != std::string_view::npos) return true;
  }
  return false;
}

// Whether an instruction calls one of the addresses, jumps to it or, on x86-64, loads it.
bool refers_to(const base::Elf& elf, const base::ElfSection& code,
               const std::vector<uint64_t>& addresses) {
  constexpr uint16_t kElfArm64 = 183;
  const bool is_arm = elf.header().machine == kElfArm64;
  const std::string_view bytes = elf.content(code);
  for (size_t at = is_arm ? 0 : 2; at + 4 <= bytes.size(); at += is_arm ? 4 : 1) {
    int32_t word = 0;
    std::memcpy(&word, bytes.data() + at, sizeof word);
    // B and BL have a distance of 26 bits, in words. That of CALL, JMP and LEA follows their
    // opcode, and counts from its own end.
    const bool has_distance =
        is_arm ? (word & 0x7c000000) == 0x14000000
               : bytes[at - 1] == '\xe8' || bytes[at - 1] == '\xe9' || bytes[at - 2] == '\x8d';
    if (!has_distance) continue;
    const int64_t distance = is_arm ? (word << 6) >> 4 : int64_t{word} + 4;
    if (std::ranges::find(addresses, code.address + at + distance) != addresses.end()) return true;
  }
  return false;
}

}  // namespace

bool may_ask_for_capability(std::string_view elf_bytes) {
  const base::Elf elf(elf_bytes);
  if (elf.sections().empty()) return true;
  const auto content = [&](std::string_view name) {
    const base::ElfSection* section = elf.find_section(name);
    return section != nullptr ? elf.content(*section) : "";
  };
  if (mentions_query(content(".dynstr"))) return true;
  // The static runtime has all of these functions and names, whether they are used or not.
  const bool has_static_runtime =
      content(".rodata").find("cudaErrorInvalidDeviceFunction") != std::string_view::npos &&
      shared_runtime_in(content(".dynstr")) == 0;
  if (!has_static_runtime && mentions_query(content(".rodata"))) return true;  // names for dlsym

  std::vector<uint64_t> own_functions;
  for (const base::ElfSymbol& symbol : elf.symbols()) {
    if (!mentions_query(symbol.name)) continue;
    if (symbol.section == 0) return true;
    own_functions.push_back(symbol.address);
  }
  if (!has_static_runtime) return false;
  const base::ElfSection* code = elf.find_section(".text");
  const bool is_stripped = own_functions.empty() || code == nullptr;
  return is_stripped || refers_to(elf, *code, own_functions);
}

}  // namespace anysm::cuda
