#pragma once

#include <anysm/anysm.h>

#include <atomic>
#include <mutex>
#include <set>
#include <string>

#include "launch/loaded_binary.hpp"
#include "load/spilled_kernel.hpp"

namespace anysm::launch {

/// Keeps the strings of reports, which outlive the contexts that they tell of. Thread-safe.
class Strings {
 public:
  const char* keep(const std::string& text) {
    const std::lock_guard lock(mutex_);
    return kept_.insert(text).first->c_str();
  }

 private:
  std::mutex mutex_;
  std::set<std::string> kept_;
};

/// One kernel in one context. Thread-safe.
class LoadedKernel {
 public:
  /// The module and the binary must outlive it.
  LoadedKernel(const load::ActiveContext& context, jit::CachedBuild& build,
               const compile::KernelInfo& info, LoadedBinary& binary);

  const compile::BuiltModule& built() const { return built_; }
  const compile::KernelInfo& info() const { return info_; }
  cuda::Function function() const { return function_; }
  LoadedBinary& binary() const { return binary_; }

  /// Its context must be current. Allocates nothing and takes no lock, unless it fails or must
  /// raise the limit on shared memory, or go beyond it.
  void launch(const anysm_launch& launch, void** arguments);
  /// Its context must be current.
  anysm_report report(Strings& strings) const;
  /// How many such blocks one multiprocessor runs at once. Its context must be current.
  int occupancy(unsigned block_threads, unsigned shared_bytes);

 private:
  int attribute(cuda::FunctionAttribute which) const;
  unsigned max_threads() const;
  cuda::LaunchConfig shape(const anysm_launch& launch) const;
  /// The kernel, or its twin if the shared memory does not fit; `config` then gets the twin's.
  cuda::Function function_for(cuda::LaunchConfig& config);
  /// False if the GPU does not have that much.
  bool allow_shared_bytes(unsigned dynamic);
  load::SpilledKernel::Launch spill(const cuda::LaunchConfig& config);
  cuda::Result launch_in_clusters(cuda::Function function, const anysm_launch& launch,
                                  cuda::LaunchConfig config, void** arguments) const;
  base::Error launch_error(const std::string& cause, const std::string& fix) const;
  [[noreturn]] void explain_failure(cuda::Result result, const cuda::LaunchConfig& config) const;

  const cuda::Driver& driver_;
  cuda::Device device_;
  load::ContextRef context_;
  jit::CachedBuild& build_;
  const compile::BuiltModule& built_;
  const compile::KernelInfo& info_;
  LoadedBinary& binary_;
  cuda::Function function_ = nullptr;
  mutable std::atomic<int> max_threads_{0};  // 0 until it is needed
  double load_seconds_ = 0;
  std::mutex raising_;
  std::atomic<unsigned> allowed_shared_bytes_{0};
  bool must_spill_ = false;
  load::SpilledKernel spilled_;
};

}  // namespace anysm::launch
