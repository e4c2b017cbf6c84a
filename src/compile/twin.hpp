#pragma once

#include "compile/build_module.hpp"

// Builds the twin of a kernel, which keeps the shared memory that does not fit in global memory.
// A twin is a module of its own, so it is cached, recorded and warmed like any other.
namespace anysm::compile {

/// The module for the twin of a kernel of `built`, which came from `spec`, for blocks of up to
/// `threads`. Throws Error (unsupported) if there can be none.
spec::ResolvedSpec twin_spec(const spec::ResolvedSpec& spec, const BuiltModule& built,
                             const std::string& symbol, unsigned threads);

bool is_twin(const spec::ResolvedSpec& spec);
/// Throws Error.
BuiltModule build_twin(const spec::ResolvedSpec& spec, BuildContext& context);

/// For those who take code away, and launch it themselves. Nothing unless the kernel runs only
/// through its twin.
std::optional<base::Error> lack_of_loader(const Binary& binary, const KernelInfo& kernel);

}  // namespace anysm::compile
