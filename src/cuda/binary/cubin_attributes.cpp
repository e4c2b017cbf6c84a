#include "cuda/binary/cubin_attributes.hpp"

#include <algorithm>

#include "base/elf.hpp"
#include "base/error.hpp"

namespace anysm::cuda {
namespace {

enum class Attribute : uint8_t {
  max_threads = 0x05,
  one_sm = 0x09,  // in .nv.compat
  required_threads = 0x10,
  frame_size = 0x11,
  stack_size = 0x12,
  parameter = 0x17,
  exit_offsets = 0x1c,
  registers = 0x2f,
  large_parameter = 0x45,
};

template <class Visit>
void for_each_attribute(std::string_view section, Visit visit) {
  constexpr uint8_t kSizedFormat = 4;
  while (!section.empty()) {
    const bool sized = base::read_integer<uint8_t>(section, 0) == kSizedFormat;
    const size_t size = sized ? base::read_integer<uint16_t>(section, 2) : 0;
    const std::string_view value =
        sized ? base::slice(section, 4, size) : base::slice(section, 2, 2);
    visit(static_cast<Attribute>(section[1]), value);
    section.remove_prefix(4 + size);
  }
}

uint32_t word_of(std::string_view value, size_t index) {
  return base::read_integer<uint32_t>(value, index * 4);
}

}  // namespace

void read_kernel_attributes(std::string_view section, CubinKernel& kernel) {
  std::map<uint32_t, CubinParameter> parameters;
  for_each_attribute(section, [&](Attribute attribute, std::string_view value) {
    if (attribute == Attribute::parameter || attribute == Attribute::large_parameter) {
      const uint32_t place = word_of(value, 1);
      const uint32_t size = word_of(value, 2);
      parameters[place & 0xffff] = {place >> 16,
                                    attribute == Attribute::parameter ? size >> 18 : size & 0xffff};
    } else if (attribute == Attribute::exit_offsets) {
      if (value.size() == 4) kernel.only_exit = word_of(value, 0);
    } else if (attribute == Attribute::max_threads || attribute == Attribute::required_threads) {
      kernel.max_threads = word_of(value, 0) * word_of(value, 1) * word_of(value, 2);
    }
  });
  if (!parameters.empty() && parameters.rbegin()->first + 1 != parameters.size()) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT, "has a damaged list of parameters");
  }
  kernel.parameters.clear();
  for (const auto& numbered : parameters) kernel.parameters.push_back(numbered.second);
}

void read_module_attributes(std::string_view section, const std::map<uint32_t, size_t>& kernels,
                            Cubin& cubin) {
  constexpr uint32_t kUnknown = 0xffffffff;  // the stack of recursive code
  for_each_attribute(section, [&](Attribute attribute, std::string_view value) {
    const bool is_stack = attribute == Attribute::frame_size || attribute == Attribute::stack_size;
    if (!is_stack && attribute != Attribute::registers) return;
    const auto found = kernels.find(word_of(value, 0));
    const uint32_t amount = word_of(value, 1);
    if (found == kernels.end() || amount == kUnknown) return;
    CubinKernel& kernel = cubin.kernels[found->second];
    uint32_t& field = is_stack ? kernel.stack_bytes : kernel.registers;
    field = std::max(field, amount);
  });
}

bool is_for_one_sm(std::string_view section) {
  bool marked = false;
  for_each_attribute(section, [&](Attribute attribute, std::string_view value) {
    if (attribute == Attribute::one_sm) marked = base::read_integer<uint8_t>(value, 0) != 0;
  });
  return marked;
}

}  // namespace anysm::cuda
