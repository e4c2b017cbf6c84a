#pragma once

#include <set>
#include <string_view>

#include "ptx/index/module.hpp"

// Finds the tables of a module, which its kernels only read.
namespace anysm::ptx {

/// Those of the module's state variables that none of its code can write. A variable in global
/// memory counts only if its address is used for loads alone, in the functions that name it.
std::set<std::string_view> unwritten_variables(const Module& module);

}  // namespace anysm::ptx
