#pragma once

#include <string>
#include <vector>

#include "compile/branches.hpp"
#include "compile/build_context.hpp"
#include "compile/result/built_module.hpp"
#include "ptx/goal.hpp"
#include "ptx/index/module.hpp"

// PTX as the result, for somebody else to assemble.
namespace anysm::compile {

struct InputPtx {
  std::shared_ptr<const ptx::Module> module;
  arch::Sm sm;  // what it was compiled for
  bool is_raised = false;
  std::vector<spec::KernelType> kernel_types{};
  decltype(Branches::refused) stubs{};

  /// Throws Error if one of these symbols is that of a stub; with none, if any kernel is.
  void refuse_stubs(const std::vector<std::string>& wanted = {}) const;
};

/// The shipped PTX of a variant's first input; or else its source, compiled for the context's SM or
/// the lowest newer one that accepts it. `kernels` may name templates to instantiate, and come back
/// as symbols. `name` is for messages. Throws Error.
InputPtx read_as_ptx(const spec::Variant& variant, const spec::BuildFlags& flags,
                     const std::string& name, std::vector<std::string>& kernels,
                     BuildContext& context);

/// What PTX for this target must fit. With no driver given, it suits the last toolkit that has the
/// GPU.
ptx::Goal goal_for_output(const arch::Target& target, const spec::BuildFlags& flags);

/// The PTX, with its exports and line numbers, of the first variant that runs as written, or else
/// of the first that can be lowered. It is the result's one binary. Throws Error.
BuiltModule lower_module(const spec::ResolvedSpec& spec, BuildContext& context);

}  // namespace anysm::compile
