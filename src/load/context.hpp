#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "cuda/driver/driver.hpp"

// Tells contexts apart, also after one has been destroyed, and makes the right one current.
namespace anysm::load {

/// A context. The driver reuses a destroyed one's handle, but never its id.
struct ContextRef {
  cuda::Context handle = nullptr;
  uint64_t id = 0;
};

/// Safe for a destroyed context only if ActiveContext::watch() was called for it.
bool is_alive(const cuda::Driver& driver, ContextRef context);
/// False before its first use, and after a reset until the next. Needs a driver for CUDA 12.
bool has_primary_context(const cuda::Driver& driver, cuda::Device device);

/// Where a module runs when a thread has no context: the one that it first used, and once that is
/// gone, the primary context of the same GPU. Thread-safe.
class HomeContext {
 public:
  void offer(ContextRef context, cuda::Device device);
  cuda::Context get(const cuda::Driver& driver);

 private:
  std::mutex mutex_;
  std::optional<ContextRef> context_;
  std::optional<cuda::Device> device_;
};

/// Makes the right context current for a scope, if it is not already.
class ActiveContext {
 public:
  /// The stream's context, or else the thread's, or else `home`.
  ActiveContext(const cuda::Driver& driver, cuda::Stream stream, HomeContext& home);
  /// This one. Throws Error if it has been destroyed.
  ActiveContext(const cuda::Driver& driver, ContextRef context);
  ActiveContext(const ActiveContext&) = delete;
  ActiveContext& operator=(const ActiveContext&) = delete;

  const cuda::Driver& driver() const { return pushed_.driver; }
  ContextRef ref() const { return ref_; }
  cuda::Device device() const;
  /// Whether it is its GPU's primary context, whose handle the driver never frees. Needs a driver
  /// for CUDA 12.
  bool is_primary() const;
  /// Makes it safe to ask is_alive() about this context after it has been destroyed.
  void watch() const;

 private:
  struct Pushed {
    void push(cuda::Context context);
    ~Pushed();
    const cuda::Driver& driver;
    bool active = false;
  };
  Pushed pushed_;
  ContextRef ref_;
};

/// For a scope, lets this thread load and unload code while any stream is being captured.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const cuda::Driver& driver, bool is_needed = true);
  ~RelaxedCapture();
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  const cuda::Driver& driver_;
  int mode_ = cuda::kCaptureModeRelaxed;
  bool changed_;
};

}  // namespace anysm::load
