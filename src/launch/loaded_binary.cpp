#include "launch/loaded_binary.hpp"

#include "base/os/system.hpp"
#include "base/strings.hpp"
#include "cuda/driver/driver_devices.hpp"

namespace anysm::launch {

LoadedBinary::LoadedBinary(const ActiveContext& context,
                           std::shared_ptr<const jit::CachedBinary> cached,
                           const std::string& module)
    : driver_(context.driver()), context_(context.ref()), cached_(std::move(cached)) {
  const base::Stopwatch watch;
  if (driver_.library_load != nullptr && context.is_primary()) primary_of_ = context.device();
  const RelaxedCapture relaxed(driver_, may_spoil_capture());
  const compile::Binary& binary = *cached_->binary;
  cuda::JitOptions options =
      binary.kind == compile::Binary::Kind::ptx ? cuda::JitOptions(binary.jit) : cuda::JitOptions();
  const unsigned count = options.count();
  const std::string wrapped = binary.wrapped_for_driver();
  const char* code = wrapped.empty() ? binary.code.c_str() : wrapped.c_str();
  cuda::Result result = cuda::kSuccess;
  if (driver_.library_load == nullptr || primary_of_) {
    result = driver_.module_load(&module_, code, count, options.names(), options.values());
  } else {
    result = driver_.library_load(&library_, code, options.names(), options.values(), count,
                                  nullptr, nullptr, 0);
    if (result == cuda::kSuccess) {
      result =
          driver_.library_get_module(&module_, library_);  // only this shows that it fits the GPU
      if (result != cuda::kSuccess) driver_.library_unload(library_);
    }
  }
  if (result != cuda::kSuccess) {
    arch::Target gpu = cuda::device_target(driver_, context.device());
    cuda::add_names(driver_, context.device(), gpu);
    driver_.fail(result, base::format("load '{}' on {}", module, gpu.describe()), options.log());
  }
  load_seconds_ = watch.seconds();
}

LoadedBinary::~LoadedBinary() {
  if (is_pinned() || !driver_.usable()) return;
  // Programs often end with a reset. Asking for the context's id then would be an error, which
  // compute-sanitizer reports.
  if (primary_of_ && !has_primary_context(driver_, *primary_of_)) return;
  const RelaxedCapture relaxed(driver_);
  if (library_ != nullptr) {
    driver_.library_unload(library_);
  } else if (is_alive(driver_, context_) &&
             driver_.context_push(context_.handle) == cuda::kSuccess) {
    driver_.module_unload(module_);
    driver_.context_pop(&context_.handle);
  }
}

}  // namespace anysm::launch
