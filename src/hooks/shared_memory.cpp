// A kernel that was lowered may ask for more shared memory than the older GPU has. The driver only
// says "invalid argument". Under ANYSM_MAX_ARCH, the limit is that of the older GPU.
#include "base/strings.hpp"
#include "hooks/handles.hpp"
#include "load/needs.hpp"

namespace anysm::hooks {
namespace {

// True, after a warning, if a block may not have that much. `read_fixed` reads the kernel's static
// shared memory. The device is the current one if none is given.
template <class Read>
bool explain_if_too_much(int bytes, bool is_rehearsed, std::optional<cuda::Device> given,
                         Read read_fixed) {
  Machine* const machine = Machine::get();
  cuda::Device device = given.value_or(0);
  int fixed = 0;
  if (machine == nullptr ||
      (!given && machine->driver.context_get_device(&device) != cuda::kSuccess) ||
      read_fixed(&fixed) != cuda::kSuccess) {
    return false;
  }
  const arch::Target& gpu = machine->gpus.at(device);
  int limit = load::shared_bytes_limit(machine->driver, device);
  if (is_rehearsed && gpu.ceiling)
    limit = std::min(limit, arch::shared_memory_of(*gpu.ceiling).per_block);
  if (int64_t{bytes} + fixed <= limit) return false;
  const std::string message = base::format(
      "a kernel cannot run on {}: {}\n  fix: have the program use smaller tiles or fewer stages on "
      "this GPU",
      gpu.describe(), load::too_much_shared_memory(bytes, fixed, limit));
  machine->runtime.log.warn_once(message, message);
  return true;
}

// Machine code for the real GPU keeps that GPU's limit.
bool is_rehearsed(const void* kernel) {
  std::shared_ptr<ShippedModule> shipped;
  const Machine* machine = handles().find(kernel, shipped) ? Machine::get() : nullptr;
  return machine != nullptr && machine->runtime.settings.max_arch;
}

template <class Set, class Read>
Result set_attribute(const void* kernel, int attribute, int value,
                     std::optional<cuda::Device> device, Set set, Read read_fixed) {
  if (attribute != cuda::kMaxDynamicSharedBytes) return set();
  return guarded([&]() -> Result {
    if (is_rehearsed(kernel) && explain_if_too_much(value, true, device, read_fixed))
      return cuda::kInvalidValue;
    const Result result = set();
    if (result == cuda::kInvalidValue) explain_if_too_much(value, false, device, read_fixed);
    return result;
  });
}

}  // namespace

ANYSM_HOOK cuFuncSetAttribute(cuda::Function function, int attribute, int value) {
  return set_attribute(
      function, attribute, value, std::nullopt,
      [&] { return real().cuFuncSetAttribute(function, attribute, value); },
      [&](int* bytes) {
        return real().cuFuncGetAttribute(bytes, cuda::kStaticSharedBytes, function);
      });
}

ANYSM_HOOK cuKernelSetAttribute(int attribute, int value, cuda::Kernel kernel,
                                cuda::Device device) {
  return set_attribute(
      kernel, attribute, value, device,
      [&] { return real().cuKernelSetAttribute(attribute, value, kernel, device); },
      [&](int* bytes) {
        return real().cuKernelGetAttribute(bytes, cuda::kStaticSharedBytes, kernel, device);
      });
}

}  // namespace anysm::hooks
