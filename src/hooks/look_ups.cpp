// The hooks that give out kernels and functions, or say something about them. They make the pieces
// of a fitted module look like the one module that the program loaded.
#include "hooks/fitted_module.hpp"
#include "hooks/handles.hpp"
#include "hooks/old_runtime.hpp"
#include "hooks/shared_memory.hpp"
#include "load/needs.hpp"

namespace anysm::hooks {
namespace {

// A handle of the program's, with its shipped module if it has one.
struct Known {
  explicit Known(const void* handle) : meaning(handles().find(handle, shipped)) {}

  /// Notes that the handle which a call gave out comes from this one.
  template <class Given>
  Result pass_to(Result result, Given* given) const {
    if (result == cuda::kSuccess) handles().set(*given, meaning);
    return result;
  }

  /// For a look-up of the kernel with this name.
  Result locate(const char* name, const arch::Target* gpu, ShippedModule::Place& place) {
    meaning->kernel = shipped->find_kernel(name);
    return shipped->locate(name, gpu, place);
  }

  /// After a look-up, for each device that the handle serves: all, if `only` is null. A failure
  /// shows in the launch that needed this.
  template <class AttributesOn>
  void apply_needs(const arch::Target* only, AttributesOn attributes_on) const {
    const Machine* machine = meaning && meaning->kernel != nullptr ? Machine::get() : nullptr;
    for (size_t at = 0; machine != nullptr && at < machine->gpus.size(); ++at) {
      const auto device = static_cast<cuda::Device>(at);
      if (only != nullptr && only != &machine->gpus[at]) continue;
      const ptx::LaunchNeeds needs = shipped->needs_of(meaning->kernel, machine->gpus[at]);
      if (needs.must_spill) look_at_every_launch();
      load::apply_needs(needs, machine->driver, device, attributes_on(*machine, device));
    }
  }

  std::shared_ptr<ShippedModule> shipped;
  std::optional<Handle> meaning;
};

// Null if the driver does not say.
const arch::Target* gpu_of(cuda::Context context) {
  const Machine* machine = Machine::get();
  if (machine == nullptr) return nullptr;
  if (context == nullptr || machine->gpus.size() == 1) return machine->current_gpu();
  if (machine->driver.context_push(context) != cuda::kSuccess) return nullptr;
  const arch::Target* gpu = machine->current_gpu();
  machine->driver.context_pop(&context);
  return gpu;
}

Result module_of_piece(cuda::Module& module, cuda::Library piece, cuda::Context context) {
  const Machine* machine = Machine::get();
  if (machine == nullptr) return cuda::kNotInitialized;
  Result result = machine->driver.context_push(context);
  if (result != cuda::kSuccess) return result;
  result = real().cuLibraryGetModule(&module, piece);
  machine->driver.context_pop(&context);
  return result;
}

Result correct_ptx_version(Result result, int* value, int attribute, const void* handle,
                           std::optional<cuda::Device> device) {
  if (result != cuda::kSuccess || attribute != cuda::kPtxVersion) return result;
  return guarded([&] {
    const Known known(handle);
    if (const Machine* machine =
            known.meaning && known.meaning->kernel != nullptr ? Machine::get() : nullptr) {
      const arch::Target* gpu = device ? &machine->gpus.at(*device) : machine->current_gpu();
      *value = known.shipped->ptx_version(known.meaning->kernel, gpu).value_or(*value);
    }
    return result;
  });
}

template <class Parent>
Result count_kernels(unsigned* count, Parent parent, Result (*count_in_driver)(unsigned*, Parent)) {
  const Result result = count_in_driver(count, parent);
  if (result != cuda::kSuccess) return result;
  return guarded([&] {
    const Known known(parent);
    if (const auto symbols = known.shipped ? known.shipped->symbols() : std::nullopt)
      *count = static_cast<unsigned>(symbols->size());
    return result;
  });
}

template <class Given, class Parent>
Result list_kernels(Given* given, unsigned room, Parent parent,
                    Result (*list_in_driver)(Given*, unsigned, Parent),
                    Result (*count_in_driver)(unsigned*, Parent),
                    Result (*look_up)(Given*, Parent, const char*)) {
  return guarded([&]() -> Result {
    const Known known(parent);
    const auto symbols = known.shipped ? known.shipped->symbols() : std::nullopt;
    if (!symbols || given == nullptr) {
      unsigned count = 0;
      const Result result = list_in_driver(given, room, parent);
      if (result == cuda::kSuccess) count_in_driver(&count, parent);
      for (unsigned i = 0; given != nullptr && i < std::min(count, room); ++i)
        known.pass_to(result, given + i);
      return result;
    }
    known.shipped->build_ahead();
    for (size_t i = 0; i < std::min<size_t>(symbols->size(), room); ++i) {
      if (const Result result = look_up(given + i, parent, (*symbols)[i])) return result;
    }
    return cuda::kSuccess;
  });
}

}  // namespace

ANYSM_HOOK cuLibraryGetModule(cuda::Module* module, cuda::Library library) {
  const Result result = real().cuLibraryGetModule(module, library);
  if (result != cuda::kSuccess) return result;
  return guarded([&] {
    Known known(library);
    if (known.meaning) {
      known.meaning->module = *module;
      real().cuCtxGetCurrent(&known.meaning->context);
    }
    return known.pass_to(result, module);
  });
}

ANYSM_HOOK cuLibraryGetKernel(cuda::Kernel* kernel, cuda::Library library, const char* name) {
  return guarded([&] {
    Known known(library);
    ShippedModule::Place place;
    if (known.shipped && kernel != nullptr && name != nullptr) {
      if (const Result result = known.locate(name, nullptr, place)) return result;
    }
    if (place.library != nullptr) library = place.library;
    const Result result = real().cuLibraryGetKernel(kernel, library, name);
    if (result != cuda::kSuccess) return result;
    known.apply_needs(nullptr, [&](const Machine& /*machine*/, cuda::Device device) {
      return load::Attributes{
          [=](int* value, int attribute) {
            return real().cuKernelGetAttribute(value, attribute, *kernel, device);
          },
          [=](int attribute, int value) {
            return real().cuKernelSetAttribute(attribute, value, *kernel, device);
          }};
    });
    if (known.meaning) known.meaning->is_kernel = true;
    return known.pass_to(result, kernel);
  });
}

ANYSM_HOOK cuModuleGetFunction(cuda::Function* function, cuda::Module module, const char* name) {
  return guarded([&] {
    if (function == nullptr || name == nullptr)
      return real().cuModuleGetFunction(function, module, name);
    Known known(module);
    if (!known.shipped && (known.shipped = old_runtimes_module_with(name))) {
      known.meaning = {.shipped = known.shipped, .module = module};
      real().cuCtxGetCurrent(&known.meaning->context);
    }
    ShippedModule::Place place;
    Result result = cuda::kSuccess;
    const arch::Target* gpu = known.shipped ? gpu_of(known.meaning->context) : nullptr;
    if (known.shipped) result = known.locate(name, gpu, place);
    if (place.module != nullptr) module = place.module;
    if (place.library != nullptr)
      result = module_of_piece(module, place.library, known.meaning->context);
    if (result == cuda::kSuccess) result = real().cuModuleGetFunction(function, module, name);
    if (result != cuda::kSuccess) return result;
    known.apply_needs(gpu, [&](const Machine& machine, cuda::Device /*device*/) {
      return load::attributes_of(machine.driver, *function);
    });
    return known.pass_to(result, function);
  });
}

ANYSM_HOOK cuKernelGetFunction(cuda::Function* function, cuda::Kernel kernel) {
  const Result result = real().cuKernelGetFunction(function, kernel);
  return guarded([&] {
    Known known(kernel);
    if (known.meaning) known.meaning->is_kernel = false;
    return known.pass_to(result, function);
  });
}

ANYSM_HOOK cuKernelGetLibrary(cuda::Library* library, cuda::Kernel kernel) {
  const Result result = real().cuKernelGetLibrary(library, kernel);
  return guarded([&] {
    if (const Known known(kernel); known.meaning && result == cuda::kSuccess)
      *library = known.meaning->library;
    return result;
  });
}

ANYSM_HOOK cuFuncGetModule(cuda::Module* module, cuda::Function function) {
  const Result result = real().cuFuncGetModule(module, function);
  if (result != cuda::kSuccess) return result;
  return guarded([&] {
    const Known known(function);
    if (!known.meaning) return result;
    if (known.meaning->module == nullptr) return cuLibraryGetModule(module, known.meaning->library);
    *module = known.meaning->module;
    return result;
  });
}

ANYSM_HOOK cuFuncGetAttribute(int* value, int attribute, cuda::Function function) {
  return correct_ptx_version(real().cuFuncGetAttribute(value, attribute, function), value,
                             attribute, function, std::nullopt);
}

ANYSM_HOOK cuKernelGetAttribute(int* value, int attribute, cuda::Kernel kernel,
                                cuda::Device device) {
  return correct_ptx_version(real().cuKernelGetAttribute(value, attribute, kernel, device), value,
                             attribute, kernel, device);
}

ANYSM_HOOK cuModuleGetFunctionCount(unsigned* count, cuda::Module module) {
  return count_kernels(count, module, real().cuModuleGetFunctionCount);
}

ANYSM_HOOK cuLibraryGetKernelCount(unsigned* count, cuda::Library library) {
  return count_kernels(count, library, real().cuLibraryGetKernelCount);
}

ANYSM_HOOK cuModuleEnumerateFunctions(cuda::Function* functions, unsigned room,
                                      cuda::Module module) {
  return list_kernels(functions, room, module, real().cuModuleEnumerateFunctions,
                      real().cuModuleGetFunctionCount, cuModuleGetFunction);
}

ANYSM_HOOK cuLibraryEnumerateKernels(cuda::Kernel* kernels, unsigned room, cuda::Library library) {
  return list_kernels(kernels, room, library, real().cuLibraryEnumerateKernels,
                      real().cuLibraryGetKernelCount, cuLibraryGetKernel);
}

}  // namespace anysm::hooks
