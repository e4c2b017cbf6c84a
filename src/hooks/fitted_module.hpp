#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "cuda/binary/fatbin.hpp"
#include "hooks/shipped_module.hpp"
#include "load/code.hpp"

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
  load::Code& resident() { return *resident_; }
  std::string resident_fatbin() const;
  bool is_cubin() const { return cuda::sniff(resident_->bytes()) == cuda::BinaryKind::cubin; }

  std::optional<std::vector<const char*>> symbols() const override;
  void build_ahead() override;
  std::shared_ptr<jit::CachedBuild> build_on(const arch::Target& gpu) override;

 private:
  using Binaries = std::vector<std::shared_ptr<const jit::CachedBinary>>;
  struct LoadedPiece {
    Binaries binaries;
    cuda::Library library = nullptr;
  };

  bool can_split() const;
  bool is_resident(size_t group) const { return !is_split_ || resident_groups_.contains(group); }
  void report(const jit::CachedBuild& build, const jit::CachedBinary& resident);
  cuda::Library library_with(const compile::KernelInfo& kernel) override;
  std::shared_ptr<const compile::Binary> binary_with(
      size_t part, const compile::KernelInfo& kernel) const override;
  cuda::Library piece_with(const compile::KernelInfo& kernel);
  cuda::Library load_piece(size_t group, load::Code code);
  cuda::Library original();
  compile::Groups groups_to_build(size_t group);
  void build_large_kernels_beside(size_t group);

  Request request_;
  std::atomic<bool> cancelled_ = false;
  std::vector<std::shared_ptr<jit::CachedBuild>> builds_;  // one for each of the request's GPUs
  const compile::BuiltModule* first_ = nullptr;            // whose kernels are those of all
  bool is_split_ = false;
  std::set<size_t> resident_groups_;
  std::optional<load::Code> resident_;

  mutable std::mutex mutex_;
  std::multimap<const jit::CachedBinary*, LoadedPiece> pieces_;  // by their first binaries
  std::map<size_t, const LoadedPiece*> piece_of_group_;
  std::set<size_t> begun_;  // the large groups whose builds have begun
  cuda::Library original_ = nullptr;
  std::chrono::steady_clock::time_point last_look_up_{};
  int quick_compiles_ = 0;
  std::atomic<bool> is_building_ahead_ = false;
  jit::TaskGroup ahead_;
};

}  // namespace anysm::hooks
