// The hooks that end a context. Its modules go with it, but their pieces are libraries, which
// belong to no context.
#include "hooks/handles.hpp"

namespace anysm::hooks {
namespace {

// Null unless it is in use, and the hooks may have a module in it.
cuda::Context primary_context(const Machine* machine, cuda::Device device) {
  unsigned flags = 0;
  int is_active = 0;
  cuda::Context context = nullptr;
  if (machine == nullptr || machine->driver.primary_context_get_state == nullptr ||
      machine->driver.primary_context_get_state(device, &flags, &is_active) != cuda::kSuccess ||
      is_active == 0 ||
      machine->driver.primary_context_retain(&context, device) != cuda::kSuccess) {
    return nullptr;
  }
  real().cuDevicePrimaryCtxRelease_v2(device);
  return context;
}

Result end_primary_context(cuda::Device device, Result (*end_in_driver)(cuda::Device),
                           bool is_certain) {
  return guarded([&] {
    const Machine* machine = handles().has_modules() ? Machine::get() : nullptr;
    cuda::Context context = primary_context(machine, device);
    const Result result = end_in_driver(device);
    if (result == cuda::kSuccess && context != nullptr &&
        (is_certain || primary_context(machine, device) == nullptr)) {
      handles().drop_modules_of(context);
    }
    return result;
  });
}

}  // namespace

ANYSM_HOOK cuCtxDestroy_v2(cuda::Context context) {
  return guarded([&] {
    // First, since another thread may be given its address at once.
    if (context != nullptr) handles().drop_modules_of(context);
    return real().cuCtxDestroy_v2(context);
  });
}

ANYSM_HOOK cuDevicePrimaryCtxReset_v2(cuda::Device device) {
  return end_primary_context(device, real().cuDevicePrimaryCtxReset_v2, true);
}

ANYSM_HOOK cuDevicePrimaryCtxRelease_v2(cuda::Device device) {
  return end_primary_context(device, real().cuDevicePrimaryCtxRelease_v2, false);
}

}  // namespace anysm::hooks
