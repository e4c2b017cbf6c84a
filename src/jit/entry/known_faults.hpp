#pragma once

#include <cstdint>

#include "arch/target.hpp"
#include "compile/result/built_module.hpp"
#include "spec/package.hpp"

// The kinds of entry that earlier releases could build wrongly.
namespace anysm::jit {

/// Whether a module that this generation built from the package is of a kind that can give wrong
/// results. Such an entry is a miss even where nothing can build it again.
bool has_known_fault(const compile::BuiltModule& built, uint64_t generation,
                     const spec::Package& package, const arch::Target& target,
                     const std::vector<std::string>& safe_kernels);

}  // namespace anysm::jit
