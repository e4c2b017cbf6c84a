#pragma once

#include "compile/choose.hpp"
#include "compile/result/built_module.hpp"

// Says in a built module what was chosen for it and why, and warns of what its author should know.
namespace anysm::compile {

/// `built` has the binaries of the plan, and its tables of kernels and variables.
void describe(const Plan& plan, const spec::ResolvedSpec& spec, BuildContext& context,
              BuiltModule& built);

}  // namespace anysm::compile
