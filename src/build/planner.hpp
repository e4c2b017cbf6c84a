#pragma once

#include <memory>

#include "build/program.hpp"
#include "build/spec.hpp"
#include "build/split.hpp"
#include "build/workbench.hpp"

namespace anysm::build {

struct Plan {
  Program program;
  std::shared_ptr<const SplitPtx> split;  // if the program is split; it refers to the spec
};

/// Chooses the first variant that runs as written, or else the first that can be lowered, or else
/// the first of which some kernels run, and builds it. It needs no GPU and touches no cache.
/// Throws Error with the target, each variant, why it was rejected and what would fix it.
Plan make_plan(const ModuleSpec& spec, Workbench& bench);

/// Puts the module and the target before an error's cause.
base::Error cannot_build(const std::string& module, const target::Target& target,
                         const base::Error& error);

}  // namespace anysm::build
