#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <tuple>

#include "jit/cached_build.hpp"
#include "load/context.hpp"

// Runs a launch that asks for more shared memory than the GPU has, through the kernel's twin. See
// ptx/passes/spill.cpp for how the twin works.
namespace anysm::load {

/// A block may have this much, static and dynamic together.
inline constexpr uint64_t kMostSpilledBytes = 1 << 20;

/// One kernel in one context. Its twins and their pool of global memory stay until the context
/// ends, since a graph may launch them at any time. Thread-safe.
class SpilledKernel {
 public:
  struct Original {
    std::shared_ptr<jit::CachedBuild> build;  // of its module
    std::string symbol;
    cuda::Module module = nullptr;  // that has its variables
  };
  /// What to launch in its place, with the same grid, block and arguments.
  struct Launch {
    cuda::Function function = nullptr;
    unsigned shared_bytes = 0;
  };

  explicit SpilledKernel(Original original) : original_(std::move(original)) {}

  /// It may compile and allocate, also while a stream is being captured. Throws Error, whose cause
  /// starts with "it".
  Launch prepare(const ActiveContext& context, uint64_t dynamic_bytes, uint64_t threads);

 private:
  struct Twin {
    std::shared_ptr<jit::CachedBuild> build;
    ptx::LaunchNeeds needs;
    uint32_t kept_bytes = 0;  // 0 until it has been loaded
    /// It is loaded once for each content of its SpillControl: by the slot's and the dynamic bytes.
    std::map<std::pair<uint32_t, uint64_t>, cuda::Function> loaded{};
  };

  Twin& twin_for(uint64_t threads);
  std::pair<cuda::Module, cuda::Function> load(const cuda::Driver& driver, const Twin& twin) const;
  void fill_in(const ActiveContext& context, const Twin& twin, cuda::Module module,
               ptx::SpillControl control) const;

  Original original_;
  std::mutex mutex_;
  std::map<unsigned, Twin> twins_;  // by the most threads of a block
};

}  // namespace anysm::load
