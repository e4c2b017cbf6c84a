#include "hooks/shared_memory.hpp"

#include "base/strings.hpp"
#include "hooks/handles.hpp"
#include "load/needs.hpp"
#include "spec/names.hpp"

namespace anysm::hooks {
namespace {

constexpr int kUsualStaticBytes = 48 << 10;  // the most that a kernel has without an `a` target

// Each launch with fewer dynamic bytes than this fits. It is 1 until the GPUs are known.
std::atomic<size_t> surely_fitting_bytes = 1;

// A handle of the program's for a kernel, on one GPU.
struct Kernel {
  Kernel(Machine& its_machine, cuda::Function its_handle, cuda::Device its_device)
      : machine(its_machine),
        handle(its_handle),
        device(its_device),
        gpu(machine.gpus.at(device)),
        meaning(handles().find(handle, shipped)) {
    // Machine code for the real GPU keeps that GPU's limit.
    const bool is_rehearsed = gpu.ceiling && shipped && !shipped->parts().empty();
    limit =
        is_rehearsed ? machine.shared_limits[device].rehearsed : machine.shared_limits[device].real;
  }

  bool is_known() const { return meaning && meaning->kernel != nullptr; }
  bool must_spill() const {
    return surely_fitting_bytes == 0 && is_known() &&
           shipped->needs_of(meaning->kernel, gpu).must_spill;
  }

  int static_bytes(bool is_kernel) const {
    int bytes = 0;
    if (is_kernel) {
      real().cuKernelGetAttribute(&bytes, cuda::kStaticSharedBytes,
                                  reinterpret_cast<cuda::Kernel>(handle), device);
    } else {
      real().cuFuncGetAttribute(&bytes, cuda::kStaticSharedBytes, handle);
    }
    return bytes;
  }

  void explain(const std::string& cause, const std::string& fix) const {
    const std::string name =
        is_known() ? base::format("kernel '{}'", spec::name_of_symbol(meaning->kernel))
                   : "a kernel";
    const std::string message =
        base::format("{} cannot run on {}: {}\n  fix: {}", name, gpu.describe(), cause, fix);
    machine.runtime.log.warn_once(message, message);
  }

  load::SpilledKernel::Launch spill(size_t bytes, uint64_t threads,
                                    const load::ActiveContext& context) const {
    cuda::Module module = meaning->module;
    if (module == nullptr)
      machine.driver.check(real().cuLibraryGetModule(&module, meaning->library), "find its module");
    return shipped->spilled(meaning->kernel, gpu, context, module).prepare(context, bytes, threads);
  }

  Machine& machine;
  cuda::Function handle;
  cuda::Device device;
  const arch::Target& gpu;
  std::shared_ptr<ShippedModule> shipped;
  std::optional<Handle> meaning;
  int limit = 0;
};

Result spill_if_needed(Machine& machine, Launched& launched, uint64_t threads,
                       cuda::Stream stream) {
  if (size_t unknown = 1; surely_fitting_bytes == unknown) {
    const int least =
        std::ranges::min(machine.shared_limits, {}, &Machine::SharedLimit::rehearsed).rehearsed;
    surely_fitting_bytes.compare_exchange_strong(unknown,
                                                 std::max(least - kUsualStaticBytes, 0) + 1);
  }
  std::shared_ptr<ShippedModule> shipped;
  if (!handles().find(launched.function, shipped)) return cuda::kSuccess;
  load::HomeContext home;
  std::optional<load::ActiveContext> context;
  if (machine.gpus.size() > 1) context.emplace(machine.driver, stream, home);
  const Kernel kernel(machine, launched.function, context ? context->device() : 0);
  if (!kernel.is_known()) return cuda::kSuccess;
  const int fixed = kernel.static_bytes(kernel.meaning->is_kernel);
  const bool must_spill = kernel.must_spill();
  if (!must_spill && launched.shared_bytes + fixed <= static_cast<size_t>(kernel.limit))
    return cuda::kSuccess;
  try {
    if (!context) context.emplace(machine.driver, stream, home);
    const load::SpilledKernel::Launch twin = kernel.spill(launched.shared_bytes, threads, *context);
    launched = {twin.function, twin.shared_bytes};
    return cuda::kSuccess;
  } catch (const base::Error& error) {
    const std::string sizes =
        must_spill ? "it has more static shared memory than this GPU allows"
                   : load::too_much_shared_memory(static_cast<int64_t>(launched.shared_bytes),
                                                  fixed, kernel.limit);
    kernel.explain(sizes + "\n  " + error.cause(), error.fix());
    if (!must_spill)
      return error.code() == ANYSM_ERROR_OUT_OF_MEMORY ? cuda::kOutOfMemory : cuda::kInvalidValue;
    launched.shared_bytes = 0;  // its own code traps, so that the program cannot go on
    return cuda::kSuccess;
  }
}

// Triton asks for the whole limit whatever it needs, so only a launch tells whether to spill.
template <class Set>
Result set_attribute(cuda::Function handle, bool is_kernel, int attribute, int value,
                     std::optional<cuda::Device> given, Set set) {
  Machine* const machine = attribute == cuda::kMaxDynamicSharedBytes ? Machine::get() : nullptr;
  cuda::Device device = given.value_or(0);
  if (machine == nullptr || (!given && machine->driver.context_get_device(&device) != 0) ||
      static_cast<size_t>(device) >= machine->gpus.size())
    return set(value);
  return guarded([&]() -> Result {
    const Kernel kernel(*machine, handle, device);
    const int fixed = kernel.static_bytes(is_kernel);
    if (int64_t{value} + fixed <= kernel.limit) return set(value);
    if (kernel.is_known() && static_cast<uint64_t>(value) <= load::kMostSpilledBytes)
      return set(std::max(kernel.limit - fixed, 0));
    kernel.explain(load::too_much_shared_memory(value, fixed, kernel.limit),
                   "have the program use smaller tiles or fewer stages on this GPU");
    return cuda::kInvalidValue;
  });
}

}  // namespace

void look_at_every_launch() { surely_fitting_bytes = 0; }

Result fit_shared_memory(Launched& launched, uint64_t threads, cuda::Stream stream) noexcept {
  if (launched.shared_bytes < surely_fitting_bytes.load(std::memory_order_relaxed))
    return cuda::kSuccess;
  try {
    Machine* const machine = Machine::get();
    return machine != nullptr ? spill_if_needed(*machine, launched, threads, stream)
                              : cuda::kSuccess;
  } catch (const std::exception&) {
    return cuda::kSuccess;  // the stream or the context is wrong, as the driver will say
  }
}

ANYSM_HOOK cuFuncSetAttribute(cuda::Function function, int attribute, int value) {
  return set_attribute(function, false, attribute, value, std::nullopt, [&](int allowed) {
    return real().cuFuncSetAttribute(function, attribute, allowed);
  });
}

ANYSM_HOOK cuKernelSetAttribute(int attribute, int value, cuda::Kernel kernel,
                                cuda::Device device) {
  return set_attribute(
      reinterpret_cast<cuda::Function>(kernel), true, attribute, value, device,
      [&](int allowed) { return real().cuKernelSetAttribute(attribute, allowed, kernel, device); });
}

}  // namespace anysm::hooks
