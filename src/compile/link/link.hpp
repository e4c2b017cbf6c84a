#pragma once

#include <set>
#include <string>
#include <vector>

#include "compile/choose.hpp"
#include "compile/result/built_module.hpp"

// Links the objects of a variant, with nvJitLink or the driver, and checks their symbols first.
namespace anysm::compile {

/// Throws Error (link), naming the symbol and the inputs, if one is undefined or defined twice.
/// What LTO-IR defines is left to the linker. Gives those that the toolkit's libraries must define.
std::set<std::string> check_symbols(const Objects& objects);
/// The same, also for LTO-IR made from source. That has no table of symbols, and its linker makes
/// up a variable that nobody defines. So where the source may name one, or launch a kernel, it is
/// compiled to PTX too.
std::set<std::string> check_symbols_behind_lto(const Objects& objects, BuildContext& context);
/// Whether any object is incomplete on its own, or shares a name with another.
bool need_linking(const Objects& objects);
/// An nvJitLink, or else the driver. Throws Error (compiler_too_old).
Assembler choose_linker(const Objects& objects, BuildContext& context);

/// Gives the binary and its tables of kernels and variables. Throws Error.
BuiltModule link(const Plan& plan, const spec::BuildFlags& flags, BuildContext& context);

/// A DriverLink for a GPU that is elsewhere. The build goes on as if its driver had linked, and a
/// linked binary has no code, so the build is only to be looked at.
std::string link_on_trust(const std::vector<cuda::DriverLinkInput>& inputs,
                          const cuda::JitSettings& settings);

}  // namespace anysm::compile
