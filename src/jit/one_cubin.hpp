#pragma once

#include <memory>
#include <string>
#include <vector>

#include "jit/cached_build.hpp"
#include "spec/spec.hpp"

// What `compile` and `lower` give: all that was asked for, in one file.
namespace anysm::jit {

/// A module, or some of its kernels, as a single cubin.
struct OneCubin {
  std::unique_ptr<CachedBuild> build;
  std::shared_ptr<const CachedBinary> cached;

  compile::BuiltModule built{};  // with the outcomes of the cubin's kernels

  /// Those that the cubin has.
  std::vector<compile::KernelInfo> kernels() const;
};

/// Builds as a launch on that GPU would, through the same cache. `kernels` are those wanted, or all
/// if there are none; a template among them is instantiated. Throws Error.
OneCubin find_or_build_cubin(Runtime& runtime, const spec::Spec& spec, const arch::Target& target,
                             std::vector<std::string> kernels = {});

/// The same choice as PTX. It goes through no cache. `context` is for the target.
compile::LoweredModule lower(const spec::Spec& spec, compile::BuildContext& context,
                             std::vector<std::string> kernels = {});

/// The same code, with its inputs linked into one cubin even if none needs another.
std::shared_ptr<const spec::Package> always_linked(const spec::Package& package);

}  // namespace anysm::jit
