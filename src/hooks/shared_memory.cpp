// A kernel that was lowered may ask for more shared memory than the older GPU has. The driver only
// says "invalid argument".
#include "base/strings.hpp"
#include "hooks/machine.hpp"

namespace anysm::hooks {
namespace {

// `fixed_bytes` reads the kernel's static shared memory. The device is the current one if none is
// given.
template <class Read>
Result explain_shared_bytes(Result result, int attribute, int bytes,
                            std::optional<cuda::Device> given, Read fixed_bytes) {
  if (result != cuda::kInvalidValue || attribute != cuda::kMaxDynamicSharedBytes) return result;
  return guarded([&] {
    Machine* const machine = Machine::get();
    cuda::Device device = given.value_or(0);
    int fixed = 0;
    int limit = 0;
    if (machine == nullptr ||
        (!given && machine->driver.context_get_device(&device) != cuda::kSuccess) ||
        machine->driver.device_get_attribute(&limit, cuda::kSharedBytesOptIn, device) !=
            cuda::kSuccess ||
        fixed_bytes(&fixed) != cuda::kSuccess) {
      return result;
    }
    limit = std::max(limit, 48 << 10);
    if (int64_t{bytes} + fixed <= limit) return result;
    const std::string message = base::format(
        "a kernel asks for {} bytes of dynamic and {} of static shared memory, and a block on {} "
        "may "
        "have {}\n  fix: have the program use smaller tiles or fewer stages on this GPU",
        bytes, fixed, machine->gpus.at(device).describe(), limit);
    machine->runtime.log.warn_once(message, message);
    return result;
  });
}

}  // namespace

ANYSM_HOOK cuFuncSetAttribute(cuda::Function function, int attribute, int value) {
  return explain_shared_bytes(real().cuFuncSetAttribute(function, attribute, value), attribute,
                              value, std::nullopt, [&](int* bytes) {
                                return real().cuFuncGetAttribute(bytes, cuda::kStaticSharedBytes,
                                                                 function);
                              });
}

ANYSM_HOOK cuKernelSetAttribute(int attribute, int value, cuda::Kernel kernel,
                                cuda::Device device) {
  return explain_shared_bytes(real().cuKernelSetAttribute(attribute, value, kernel, device),
                              attribute, value, device, [&](int* bytes) {
                                return real().cuKernelGetAttribute(bytes, cuda::kStaticSharedBytes,
                                                                   kernel, device);
                              });
}

}  // namespace anysm::hooks
