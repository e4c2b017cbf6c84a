#pragma once

#include <string>

#include "jit/cached_build.hpp"

// Tells a user which kernels of a module cannot run, and which run as something else.
namespace anysm::jit {

/// Throws Error with the reason, if the kernel is refused on the target.
void require_runnable(const CachedBuild& build, const compile::KernelInfo& kernel);

/// Warns, once for each reason and SM, if the module or this binary of it is lowered or is a
/// fallback.
void warn_of_verdict(const CachedBuild& build, const compile::Binary& binary);

}  // namespace anysm::jit
