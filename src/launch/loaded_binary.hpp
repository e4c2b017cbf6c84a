#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "load/code.hpp"
#include "load/context.hpp"

namespace anysm::launch {

/// A binary, loaded into one context.
class LoadedBinary {
 public:
  /// Throws Error if the driver refuses it.
  LoadedBinary(const load::ActiveContext& context, load::Code code, const std::string& module);
  ~LoadedBinary();
  LoadedBinary(const LoadedBinary&) = delete;
  LoadedBinary& operator=(const LoadedBinary&) = delete;

  cuda::Module handle() const { return module_; }
  const jit::CachedBinary& cached() const { return *cached_; }
  /// Whether loading it or a kernel of it could spoil a capture. CUDA 13's driver allows a module.
  bool may_spoil_capture() const { return !primary_of_ || driver_.version.major < 13; }
  double load_seconds() const { return load_seconds_; }
  /// Leaves it loaded until its context goes, for a graph that may launch it at any later time.
  void pin() { pinned_.store(true, std::memory_order_relaxed); }
  /// For when its context has gone.
  void unpin() { pinned_ = false; }
  bool is_pinned() const { return pinned_.load(std::memory_order_relaxed); }

 private:
  const cuda::Driver& driver_;
  load::ContextRef context_;
  std::optional<cuda::Device> primary_of_;
  std::shared_ptr<const jit::CachedBinary> cached_;
  // A library can be unloaded whatever became of the context, but is slower to load than a module.
  // So it serves only in a context whose handle may be freed: one that is not primary.
  cuda::Library library_ = nullptr;
  cuda::Module module_ = nullptr;
  double load_seconds_ = 0;
  std::atomic<bool> pinned_{false};
};

}  // namespace anysm::launch
