#pragma once

#include "build/package.hpp"
#include "cli/warm_outcome.hpp"
#include "runtime/engine.hpp"
#include "target/target.hpp"

namespace anysm::cli {

/// Warms one package for one target in another process of this tool. NVRTC parses under one lock
/// for the whole process, so on threads source would not scale, and a runaway would stop the rest.
/// Throws Error if the process gives no result.
WarmOutcome warm_in_child(const build::Package& package, const target::Target& target, bool whole,
                          runtime::Engine& engine);

}  // namespace anysm::cli
