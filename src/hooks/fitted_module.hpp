#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cuda/binary/fatbin.hpp"
#include "hooks/shipped_module.hpp"
#include "jit/cached_build.hpp"

namespace anysm::hooks {

/// A program's module whose PTX goes through the pipeline. The program gets the driver's handle for
/// the resident code: the variables, and the kernels that reach them. Each other kernel is built
/// when it is looked up, and loaded as a small library of its own, a piece. Thread-safe.
class FittedModule : public ShippedModule {
 public:
  struct Request {
    std::shared_ptr<const spec::Package> package;
    std::vector<arch::Target> gpus;  // one of each SM to build for
    std::string other_gpus{};        // the fatbin entries that the image has for the rest
    bool may_split = true;
    /// Why code for this `__CUDA_ARCH__` must not run on that GPU.
    std::function<std::optional<base::Error>(int, const arch::Target&)> disagreement{};
  };

  /// Finds or builds the resident code. Throws Error.
  FittedModule(Machine& machine, Request request);
  ~FittedModule() override;

  /// What the driver is to load in place of the image.
  const std::string& resident_code() const { return resident_.code; }
  std::string resident_fatbin() const;
  /// For the driver's compiler, if that is PTX.
  std::unique_ptr<cuda::JitOptions> resident_options() const { return options_for(resident_); }
  bool is_cubin() const { return cuda::sniff(resident_.code) == cuda::BinaryKind::cubin; }

  std::optional<std::vector<const char*>> symbols() const override;
  void build_ahead() override;

 private:
  struct Code {
    std::vector<std::shared_ptr<const jit::CachedBinary>> binaries;
    std::string code;
    cuda::Library library = nullptr;
  };

  bool can_split() const;
  Code find_or_build(const compile::Groups& groups);
  static std::unique_ptr<cuda::JitOptions> options_for(const Code& code);
  cuda::Library library_with(const compile::KernelInfo& kernel) override;
  cuda::Library piece_with(size_t group, const std::string& kernel);
  cuda::Library load(size_t group, Code code);
  cuda::Library original();
  compile::Groups groups_to_build(size_t group);

  Request request_;
  std::atomic<bool> cancelled_ = false;
  std::vector<std::shared_ptr<jit::CachedBuild>> builds_;  // one for each of the request's GPUs
  const compile::BuiltModule* first_ = nullptr;            // whose kernels are those of all
  bool is_split_ = false;
  compile::Groups resident_groups_;
  Code resident_;

  std::mutex mutex_;
  std::multimap<const jit::CachedBinary*, Code> pieces_;  // by their first binaries
  std::map<size_t, cuda::Library> piece_of_group_;
  cuda::Library original_ = nullptr;
  std::chrono::steady_clock::time_point last_look_up_{};
  int quick_compiles_ = 0;
  std::atomic<bool> is_building_ahead_ = false;
  jit::TaskGroup ahead_;
};

}  // namespace anysm::hooks
