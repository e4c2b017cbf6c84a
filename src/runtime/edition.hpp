#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "runtime/loaded_kernel.hpp"

namespace anysm::runtime {

struct DeviceVariable {
  cuda::DevicePointer address = 0;
  size_t size = 0;
};

/// One version of a module's code, as built for each GPU and loaded into each context. What it
/// hands out lives as long as it does. Thread-safe.
class Edition {
 public:
  Edition(Engine& engine, std::shared_ptr<const build::Package> package);

  const build::Package& package() const { return *package_; }
  /// What provides this kernel on the context's GPU; with no name, the module as it was specified.
  Compilation& compilation(const std::string& kernel, const ActiveContext& context);
  /// Builds and loads what it must. `name` is as normal_name gives it.
  LoadedKernel& kernel(const std::string& name, const ActiveContext& context);
  DeviceVariable variable(const std::string& name, const ActiveContext& context);
  /// Builds and loads these groups as one unit, unless all are loaded already.
  Image& load(Compilation& compilation, const Groups& groups, const ActiveContext& context);

 private:
  /// One compilation in one context.
  struct Placement {
    std::mutex mutex;
    std::map<size_t, std::shared_ptr<Image>> images;  // by group; the first one loaded stays
    std::map<const build::KernelInfo*, LoadedKernel> kernels;
  };

  Placement& place(Compilation& compilation, const ActiveContext& context);
  /// Throws Error (split_state) if another compilation has the variables in this context.
  void claim_state(Compilation& compilation, const build::VariableInfo& variable,
                   const ActiveContext& context);
  Compilation* state_holder(const ActiveContext& context);
  std::shared_ptr<Image> load_image(Compilation& compilation, const Groups& groups,
                                    const ActiveContext& context);

  Engine& engine_;
  std::shared_ptr<const build::Package> package_;
  std::mutex mutex_;
  std::map<std::pair<int, std::string>, Compilation> compilations_;  // by SM and instantiation
  std::map<std::pair<uint64_t, const Compilation*>, Placement> placements_;
  std::map<uint64_t, Compilation*> state_holders_;  // whose variables a context has
};

}  // namespace anysm::runtime
