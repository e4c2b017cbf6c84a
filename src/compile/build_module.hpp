#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compile/build_context.hpp"
#include "compile/result/built_module.hpp"
#include "compile/split.hpp"
#include "spec/resolved_spec.hpp"

// The way into this layer: asks the Chooser for a plan, carries it out, and describes the result.
// It needs no GPU and touches no cache.
namespace anysm::compile {

struct BuildResult {
  BuiltModule built;
  std::shared_ptr<const SplitPtx> split;  // if the module is split; it refers to the spec
};

/// Throws Error with the target, each variant, why it was rejected and what would fix it.
BuildResult build_module(const spec::ResolvedSpec& spec, BuildContext& context);

struct LoweredModule {
  /// Has the kernels that were wanted, and those that came with them. Its one binary is the PTX.
  BuiltModule built;
  std::shared_ptr<const ptx::Fitted> fitted;
  /// Why the PTX lacks a wanted kernel or an export, if it does.
  std::optional<base::Error> refusal{};
};

/// The same choice, with PTX as the result, for somebody else to assemble. It keeps its exports and
/// its line numbers. If `kernels` names any, it has only those and the others of their groups.
LoweredModule lower_module(const spec::ResolvedSpec& spec, BuildContext& context,
                           const std::vector<std::string>& kernels = {});

/// Puts the module and the target before an error's cause.
base::Error cannot_build(const std::string& module, const arch::Target& target,
                         const base::Error& error);

}  // namespace anysm::compile
