#include "launch/signature.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "launch/parameter_type.hpp"
#include "spec/names.hpp"

namespace anysm::launch {
namespace {

// Parameters start at an address with this alignment, so a stricter one shifts what follows.
constexpr size_t kParameterBaseAlignment = 16;

[[noreturn]] void throw_mismatch(const compile::KernelInfo& kernel, const std::string& detail) {
  std::string cause = base::format("the host's signature for '{}' is not the kernel's: {}",
                                   kernel.display_name(), detail);
  if (!kernel.name.empty()) cause += "\n  the kernel is " + spec::demangle(kernel.symbol);
  throw base::Error(ANYSM_ERROR_SIGNATURE, cause, "look it up with the types that it declares");
}

std::string parameter_title(const compile::KernelInfo& kernel, size_t index) {
  const std::string& name = kernel.parameters[index].name;
  return base::format("parameter {} of {}{}", index + 1, kernel.parameters.size(),
                      name.empty() ? "" : " ('" + name + "')");
}

void check_types(const compile::BuiltModule& built, const compile::KernelInfo& kernel,
                 const Signature& host) {
  const std::vector<std::string> types = built.parameter_types(kernel);
  for (size_t i = 0; i < host.size(); ++i) {
    const auto given = ParameterType::named(host[i].type);
    const bool is_real =
        given.pointers == 0 && given.element.code == kFloat && given.element.bits > 16;
    const bool is_only_known_as_integer = types[i].empty() && kernel.parameters[i].is_integer;
    if (is_only_known_as_integer ? !is_real : can_pass(given, ParameterType::named(types[i])))
      continue;
    throw_mismatch(kernel,
                   base::format("{} is {}; the host passes {}", parameter_title(kernel, i),
                                is_only_known_as_integer ? "an integer or a pointer" : types[i],
                                host[i].type));
  }
}

}  // namespace

void check_signature(const compile::BuiltModule& built, const compile::KernelInfo& kernel,
                     const Signature& host) {
  const std::vector<compile::KernelParameter>& device = kernel.parameters;
  if (host.size() != device.size()) {
    const std::string missing =
        host.size() < device.size() ? ", and lacks " + parameter_title(kernel, host.size()) : "";
    throw_mismatch(kernel, base::format("the kernel takes {} parameters; the host passes {}{}",
                                        device.size(), host.size(), missing));
  }
  uint64_t offset = 0;
  bool offset_is_known = true;
  for (size_t i = 0; i < host.size(); ++i) {
    if (host[i].size != device[i].size) {
      throw_mismatch(kernel,
                     base::format("{} has {} bytes; the host passes {}", parameter_title(kernel, i),
                                  device[i].size, host[i].size));
    }
    const size_t alignment = std::max<size_t>(host[i].alignment, 1);
    offset = (offset + alignment - 1) / alignment * alignment;
    offset_is_known &= alignment <= kParameterBaseAlignment;
    const bool from_ptx = device[i].alignment != 0;
    if (from_ptx ? alignment != device[i].alignment
                 : offset_is_known && offset != device[i].offset) {
      throw_mismatch(
          kernel,
          base::format("{}{}; the host's type is aligned to {}", parameter_title(kernel, i),
                       from_ptx
                           ? base::format(" is aligned to {} bytes", device[i].alignment)
                           : base::format(" lies at offset {}, not {}", device[i].offset, offset),
                       alignment));
    }
    offset += host[i].size;
  }
  check_types(built, kernel, host);
}

bool takes_same_arguments(const compile::KernelInfo& a, const compile::KernelInfo& b) {
  return std::equal(a.parameters.begin(), a.parameters.end(), b.parameters.begin(),
                    b.parameters.end(),
                    [](const compile::KernelParameter& x, const compile::KernelParameter& y) {
                      return x.size == y.size;
                    });
}

}  // namespace anysm::launch
