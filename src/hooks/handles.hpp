#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "hooks/shipped_module.hpp"

namespace anysm::hooks {

/// What the hooks know of one of the driver's handles.
struct Handle {
  std::weak_ptr<ShippedModule> shipped;
  cuda::Library library = nullptr;  // the program's, if it is one or comes from one
  cuda::Module module = nullptr;    // likewise
  cuda::Context context = nullptr;  // of `module`
  const char* kernel = nullptr;     // its symbol, which `shipped` holds
  bool is_kernel = false;           // a CUkernel, and not a CUfunction
  /// Set for the handle that the program loaded, and will unload.
  std::shared_ptr<ShippedModule> owned{};
};

/// The libraries, modules, kernels and functions that stand for shipped modules. The driver uses an
/// address again once its owner has gone, which the hooks may not see. So each hook that gives out
/// a handle says what it is now, even if it is nothing of ours. Thread-safe.
class Handles {
 public:
  /// `shipped` is set if the result is.
  std::optional<Handle> find(const void* handle, std::shared_ptr<ShippedModule>& shipped);
  void set(const void* handle, std::optional<Handle> meaning);
  std::optional<Handle> take(const void* handle);
  /// Lets go of the modules that the program loaded into a context which has ended.
  void drop_modules_of(cuda::Context context);
  /// Whether there may be such modules.
  bool has_modules() const { return has_modules_; }

 private:
  std::atomic<bool> has_any_ = false;
  std::atomic<bool> has_modules_ = false;
  std::mutex mutex_;
  std::unordered_map<const void*, Handle> known_;
  size_t next_sweep_ = 0;
};

Handles& handles();

}  // namespace anysm::hooks
