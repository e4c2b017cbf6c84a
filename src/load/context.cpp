#include "load/context.hpp"

#include <map>

#include "base/error.hpp"

namespace anysm::load {
namespace {

// Drivers before CUDA 12 give contexts no id, and later ones read freed memory if they are asked
// for that of a destroyed context, unless it is a primary one. An allocation has an id too, and
// dies with its context. So such a context gets one byte of ours, for the life of the process.
class ContextMarkers {
 public:
  static ContextMarkers& get() {
    static auto* const markers = new ContextMarkers;
    return *markers;
  }

  // Zero if the context has no marker, or has been destroyed since it got one.
  uint64_t id_of(const cuda::Driver& driver, cuda::Context context) {
    const std::lock_guard lock(mutex_);
    return live_id(driver, markers_[context]);
  }

  cuda::Result mark_current(const cuda::Driver& driver, ContextRef& context) {
    const std::lock_guard lock(mutex_);
    Marker& marker = markers_[context.handle];
    context.id = live_id(driver, marker);
    if (context.id != 0) return cuda::kSuccess;
    const cuda::Result result = allocate(driver, marker);
    if (result == cuda::kSuccess) context.id = marker.buffer_id + 1;
    return result;
  }

  // For the current context, which has an id from the driver. With no memory left, it goes without.
  void watch_current(const cuda::Driver& driver, uint64_t id) {
    const std::lock_guard lock(mutex_);
    Marker marker;
    if (!watched_.contains(id) && allocate(driver, marker) == cuda::kSuccess) watched_[id] = marker;
  }

  bool has_seen_end(const cuda::Driver& driver, uint64_t id) {
    const std::lock_guard lock(mutex_);
    const auto found = watched_.find(id);
    return found != watched_.end() && live_id(driver, found->second) == 0;
  }

 private:
  struct Marker {
    cuda::DevicePointer address = 0;
    unsigned long long buffer_id = 0;
  };

  static cuda::Result allocate(const cuda::Driver& driver, Marker& marker) {
    const RelaxedCapture relaxed(driver);
    Marker made;
    cuda::Result result = driver.memory_allocate(&made.address, 1);
    if (result != cuda::kSuccess) return result;
    result = driver.pointer_get_attribute(&made.buffer_id, cuda::kPointerBufferId, made.address);
    if (result == cuda::kSuccess) {
      marker = made;
    } else {
      driver.memory_free(made.address);
    }
    return result;
  }

  static uint64_t live_id(const cuda::Driver& driver, Marker marker) {
    unsigned long long now = 0;
    const bool alive = marker.address != 0 &&
                       driver.pointer_get_attribute(&now, cuda::kPointerBufferId, marker.address) ==
                           cuda::kSuccess &&
                       now == marker.buffer_id;
    return alive ? now + 1 : 0;
  }

  std::mutex mutex_;
  std::map<cuda::Context, Marker> markers_;
  std::map<uint64_t, Marker> watched_;  // by the driver's id
};

cuda::Result identify_current(const cuda::Driver& driver, ContextRef& context) {
  if (driver.context_get_id == nullptr) return ContextMarkers::get().mark_current(driver, context);
  unsigned long long id = 0;
  const cuda::Result result = driver.context_get_id(context.handle, &id);
  context.id = id;
  return result;
}

// Null, CU_STREAM_LEGACY and CU_STREAM_PER_THREAD belong to whichever context is current.
bool is_default_stream(cuda::Stream stream) { return reinterpret_cast<uintptr_t>(stream) <= 2; }

}  // namespace

bool is_alive(const cuda::Driver& driver, ContextRef context) {
  if (driver.context_get_id == nullptr)
    return ContextMarkers::get().id_of(driver, context.handle) == context.id;
  if (ContextMarkers::get().has_seen_end(driver, context.id)) return false;
  unsigned long long id = 0;
  return driver.context_get_id(context.handle, &id) == cuda::kSuccess && id == context.id;
}

bool has_primary_context(const cuda::Driver& driver, cuda::Device device) {
  unsigned flags = 0;
  int is_active = 0;
  return driver.primary_context_get_state(device, &flags, &is_active) == cuda::kSuccess &&
         is_active != 0;
}

void HomeContext::offer(ContextRef context, cuda::Device device) {
  const std::lock_guard lock(mutex_);
  if (context_) return;
  context_ = context;
  device_ = device;
}

cuda::Context HomeContext::get(const cuda::Driver& driver) {
  const std::lock_guard lock(mutex_);
  if (context_ && is_alive(driver, *context_)) return context_->handle;
  context_.reset();
  cuda::Device device = device_.value_or(0);
  if (!device_) driver.check(driver.device_get(&device, 0), "open GPU 0");
  // Never released, as by the CUDA runtime: the host may come to keep its memory there.
  cuda::Context primary = nullptr;
  driver.check(driver.primary_context_retain(&primary, device), "make a context on the GPU");
  return primary;
}

void ActiveContext::Pushed::push(cuda::Context context) {
  driver.check(driver.context_push(context), "switch to the GPU's context");
  active = true;
}

ActiveContext::Pushed::~Pushed() {
  cuda::Context popped = nullptr;
  if (active) driver.context_pop(&popped);
}

ActiveContext::ActiveContext(const cuda::Driver& driver, cuda::Stream stream, HomeContext& home)
    : pushed_{driver} {
  driver.check(driver.context_get_current(&ref_.handle), "find the current context");
  if (!is_default_stream(stream)) {
    cuda::Context current = ref_.handle;
    driver.check(driver.stream_get_context(stream, &ref_.handle), "find the stream's context");
    if (ref_.handle != current) pushed_.push(ref_.handle);
    driver.check(identify_current(driver, ref_), "use the stream's context");
    return;
  }
  cuda::Result result =
      ref_.handle == nullptr ? cuda::kInvalidContext : identify_current(driver, ref_);
  // After cudaDeviceReset the thread still has the primary context, which must be woken again.
  if (result == cuda::kInvalidContext || result == cuda::kContextDestroyed) {
    ref_.handle = home.get(driver);
    pushed_.push(ref_.handle);
    result = identify_current(driver, ref_);
  }
  driver.check(result, "use the current context");
}

ActiveContext::ActiveContext(const cuda::Driver& driver, ContextRef context)
    : pushed_{driver}, ref_(context) {
  if (!is_alive(driver, context)) {
    throw base::Error(ANYSM_ERROR_DRIVER,
                      "the context was destroyed before its kernels were loaded",
                      "wait for the module before destroying the context");
  }
  pushed_.push(context.handle);
}

cuda::Device ActiveContext::device() const {
  cuda::Device device = 0;
  driver().check(driver().context_get_device(&device), "find the context's GPU");
  return device;
}

bool ActiveContext::is_primary() const {
  const cuda::Device gpu = device();
  if (!has_primary_context(driver(), gpu)) return false;  // to retain it would start it
  cuda::Context primary = nullptr;
  driver().check(driver().primary_context_retain(&primary, gpu), "find the primary context");
  driver().check(driver().primary_context_release(gpu), "find the primary context");
  return primary == ref_.handle;
}

void ActiveContext::watch() const {
  if (driver().library_load != nullptr && !is_primary())
    ContextMarkers::get().watch_current(driver(), ref_.id);
}

RelaxedCapture::RelaxedCapture(const cuda::Driver& driver, bool is_needed)
    : driver_(driver),
      changed_(is_needed && driver.exchange_capture_mode(&mode_) == cuda::kSuccess) {}

RelaxedCapture::~RelaxedCapture() {
  if (changed_) driver_.exchange_capture_mode(&mode_);
}

}  // namespace anysm::load
