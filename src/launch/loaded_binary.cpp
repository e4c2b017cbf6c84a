#include "launch/loaded_binary.hpp"

#include "base/os/system.hpp"
#include "base/strings.hpp"
#include "cuda/driver/driver_devices.hpp"

namespace anysm::launch {

LoadedBinary::LoadedBinary(const load::ActiveContext& context, load::Code code,
                           const std::string& module)
    : driver_(context.driver()), context_(context.ref()) {
  if (driver_.library_load != nullptr && context.is_primary()) primary_of_ = context.device();
  const cuda::Result result = code.load([&](const char* bytes, cuda::JitOptions& options) {
    const base::Stopwatch watch;
    const load::RelaxedCapture relaxed(driver_, may_spoil_capture());
    cuda::Result loaded = cuda::kSuccess;
    if (driver_.library_load == nullptr || primary_of_) {
      loaded =
          driver_.module_load(&module_, bytes, options.count(), options.names(), options.values());
    } else {
      loaded = driver_.library_load(&library_, bytes, options.names(), options.values(),
                                    options.count(), nullptr, nullptr, 0);
      if (loaded != cuda::kSuccess) return loaded;
      loaded =
          driver_.library_get_module(&module_, library_);  // only this shows that it fits the GPU
      if (loaded != cuda::kSuccess) driver_.library_unload(library_);
    }
    load_seconds_ = watch.seconds();
    return loaded;
  });
  if (result != cuda::kSuccess) {
    arch::Target gpu = cuda::device_target(driver_, context.device());
    cuda::add_names(driver_, context.device(), gpu);
    driver_.fail(result, base::format("load '{}' on {}", module, gpu.describe()), code.log());
  }
  cached_ = code.binaries()[0];
}

LoadedBinary::~LoadedBinary() {
  if (is_pinned() || !driver_.usable()) return;
  // Programs often end with a reset. Asking for the context's id then would be an error, which
  // compute-sanitizer reports.
  if (primary_of_ && !load::has_primary_context(driver_, *primary_of_)) return;
  const load::RelaxedCapture relaxed(driver_);
  if (library_ != nullptr) {
    driver_.library_unload(library_);
  } else if (is_alive(driver_, context_) &&
             driver_.context_push(context_.handle) == cuda::kSuccess) {
    driver_.module_unload(module_);
    driver_.context_pop(&context_.handle);
  }
}

}  // namespace anysm::launch
