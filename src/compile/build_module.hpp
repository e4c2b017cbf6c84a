#pragma once

#include <memory>

#include "compile/build_context.hpp"
#include "compile/result/built_module.hpp"
#include "compile/split.hpp"
#include "spec/resolved_spec.hpp"

namespace anysm::compile {

struct BuildResult {
  BuiltModule built;
  std::shared_ptr<const SplitPtx> split;  // if the module is split; it refers to the spec
};

/// Chooses the first variant that runs as written, or else the first that can be lowered, or else
/// the first of which some kernels run, and builds it. It needs no GPU and touches no cache.
/// Throws Error with the target, each variant, why it was rejected and what would fix it.
BuildResult build_module(const spec::ResolvedSpec& spec, BuildContext& context);

/// Puts the module and the target before an error's cause.
base::Error cannot_build(const std::string& module, const arch::Target& target,
                         const base::Error& error);

}  // namespace anysm::compile
