#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "launch/loaded_kernel.hpp"

namespace anysm::launch {

struct DeviceVariable {
  cuda::DevicePointer address = 0;
  size_t size = 0;
};

/// One version of a module's code, as built for each GPU and loaded into each context. What it
/// hands out lives as long as it and the context do. Thread-safe.
class ModuleVersion {
 public:
  /// ANYSM_RECORD learns of its builds only if `is_recorded`.
  ModuleVersion(jit::Runtime& runtime, std::shared_ptr<const spec::Package> package,
                const std::atomic<bool>& cancelled, bool is_recorded = true);

  const spec::Package& package() const { return *package_; }
  /// What provides this kernel on the context's GPU; with no name, the module as it was specified.
  jit::CachedBuild& build(const std::string& kernel, const load::ActiveContext& context);
  /// The same, once its module has been found or built.
  jit::CachedBuild& built(const std::string& kernel, const load::ActiveContext& context);
  /// Builds and loads what it must. `name` is as normal_name gives it.
  LoadedKernel& kernel(const std::string& name, const load::ActiveContext& context);
  DeviceVariable variable(const std::string& name, const load::ActiveContext& context);
  /// Builds and loads these groups as one binary, unless all are loaded already.
  LoadedBinary& load(jit::CachedBuild& build, const compile::Groups& groups,
                     const load::ActiveContext& context);
  /// Unloads what a context had, once it has been destroyed and no thread works in it.
  void forget(uint64_t context_id);
  /// As CachedBuild::edited_headers, for all its builds.
  std::string edited_headers();

 private:
  /// One build in one context.
  struct Placement {
    std::mutex mutex;
    // By group; the first one loaded stays.
    std::map<size_t, std::shared_ptr<LoadedBinary>> binaries;
    std::map<const compile::KernelInfo*, LoadedKernel> kernels;
  };

  /// The variables that one context has.
  struct State {
    jit::CachedBuild* holder;  // the build that the host and the plain kernels get
    bool may_change = false;
    bool is_copied = false;  // another build has them too
  };

  Placement& place(jit::CachedBuild& build, const load::ActiveContext& context);
  /// Throws Error (split_state) if the context would have two copies of variables that may change.
  void claim_state(jit::CachedBuild& build, const compile::VariableInfo& variable, bool may_change,
                   const load::ActiveContext& context);
  jit::CachedBuild* state_holder(const load::ActiveContext& context);

  jit::Runtime& runtime_;
  std::shared_ptr<const spec::Package> package_;
  const std::atomic<bool>& cancelled_;
  bool is_recorded_;
  std::mutex mutex_;
  std::map<std::pair<int, std::string>, std::shared_ptr<jit::CachedBuild>>
      builds_;  // by SM and instantiation
  std::map<std::pair<uint64_t, const jit::CachedBuild*>, Placement> placements_;
  std::map<uint64_t, State> states_;  // by context
};

}  // namespace anysm::launch
