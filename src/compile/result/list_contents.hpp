#pragma once

#include "compile/result/built_module.hpp"
#include "cuda/binary/cubin.hpp"
#include "ptx/fit.hpp"
#include "ptx/index/groups.hpp"
#include "ptx/index/module.hpp"

// Fills in a module's tables of kernels and variables.
namespace anysm::compile {

void list_contents(const cuda::Cubin& cubin, size_t group, BuiltModule& built);
/// Every kernel and state variable goes to `group`; kernels keep the module's order.
void list_contents(const ptx::Module& module, size_t group, BuiltModule& built);
/// Those that say anything.
std::vector<KernelOutcome> outcomes_of(const ptx::Module& module, const ptx::Fitted& fitted);

/// Marks what a cubin cannot tell: which parameters of the kernels of `module` are floats.
void mark_float_parameters(const ptx::Module& module, BuiltModule& built);

/// Marks the variables of `group` that no kernel of `module` reaches; `groups` are the module's.
void mark_unused_variables(const ptx::Module& module, const std::vector<ptx::Group>& groups,
                           size_t group, BuiltModule& built);

/// Marks the variables of `group` that no kernel of `module` writes.
void mark_unwritten_variables(const ptx::Module& module, size_t group, BuiltModule& built);

}  // namespace anysm::compile
