#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "compile/result/built_module.hpp"

// Finds kernels and variables by the names that users write. Every door asks here.
namespace anysm::compile {

/// These throw Error (not_found), with the names that there are. `module` is for the message.
const KernelInfo& existing_kernel(const BuiltModule& built, const std::string& module,
                                  const std::string& name);
const VariableInfo& existing_variable(const BuiltModule& built, const std::string& module,
                                      const std::string& name);

/// Tells whether a kernel's symbol, or its name with or without namespaces and template arguments,
/// is one of these. A `*` in them stands for any text.
std::function<bool(std::string_view symbol)> kernels_named(std::vector<std::string> patterns,
                                                           const std::vector<std::string>& more);

}  // namespace anysm::compile
