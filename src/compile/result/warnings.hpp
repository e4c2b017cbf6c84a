#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "compile/result/built_module.hpp"

// What a user should know about code that builds all the same.
namespace anysm::compile {

/// Adds the `#error`s and failed `static_assert`s of a compiler's log, each with its file and line.
void add_guards_in(std::string_view log, std::vector<std::string>& guards);
/// That the source was compiled for `sm`, to get past a guard that stops it on the GPU.
Warning passed_guard(const std::string& guard, arch::Sm sm, arch::Sm gpu);

}  // namespace anysm::compile
