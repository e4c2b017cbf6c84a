#pragma once

#include <compare>
#include <cstddef>
#include <vector>

#include "compile/result/built_module.hpp"

namespace anysm::launch {

struct HostParameter {
  size_t size = 0;
  size_t alignment = 0;
  std::string type{};  // as in C++; empty if the host does not say
  auto operator<=>(const HostParameter&) const = default;
};
using Signature = std::vector<HostParameter>;

/// Throws Error (signature), naming the parameter, unless the kernel takes what the host passes.
void check_signature(const compile::BuiltModule& built, const compile::KernelInfo& kernel,
                     const Signature& host);
/// Whether arguments for one kernel suit the other, as far as sizes tell.
bool takes_same_arguments(const compile::KernelInfo& a, const compile::KernelInfo& b);

}  // namespace anysm::launch
