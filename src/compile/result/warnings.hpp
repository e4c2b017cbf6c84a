#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "compile/result/built_module.hpp"
#include "ptx/goal.hpp"
#include "ptx/index/module.hpp"

// What a user should know about code that builds all the same.
namespace anysm::compile {

/// Adds the `#error`s and failed `static_assert`s of a compiler's log, each with its file and line.
void add_guards_in(std::string_view log, std::vector<std::string>& guards);
/// That the source was compiled for `sm`, to get past a guard that stops it on the GPU.
Warning passed_guard(const std::string& guard, arch::Sm sm, arch::Sm gpu);

/// For source that was compiled for a GPU below sm_70 as it is. Throws Error (timeout, cancelled).
std::vector<Warning> scheduling_warnings(const ptx::Module& module, const ptx::Goal& goal);

/// Tells whether a kernel's symbol, or its name with or without namespaces and template arguments,
/// is one of these. A `*` in them stands for any text.
std::function<bool(std::string_view symbol)> kernels_named(std::vector<std::string> patterns,
                                                           const std::vector<std::string>& more);

}  // namespace anysm::compile
