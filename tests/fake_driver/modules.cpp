#include <algorithm>

#include "base/os/files.hpp"
#include "fake_driver/state.hpp"

namespace anysm::fake {
namespace {

constexpr int kDefaultSharedBytes = 48 << 10;

Result load_into_context(State& state, const Image& image, const ErrorLog& log, CUmod_st*& module) {
  CUctx_st* context = this_thread().top();
  FAKE_CHECK(check_context(context));
  if (image.is_fatbin) {
    const Image* member = choose_member(state.machine, image, context->gpu);
    return member != nullptr ? load_into_context(state, *member, log, module)
                             : cuda::kNoImageForGpu;
  }
  FAKE_CHECK(check_image(state.machine, image, context->gpu, log));
  if (image.has_undefined) {
    return log.write(cuda::kInvalidPtx, "ptxas fatal   : Unresolved extern function");
  }
  module = add(state.modules);
  module->context = context;
  module->load = {image.is_ptx, image.contents.sm.number, context->gpu, {}, image.options};
  for (const cuda::CubinKernel& kernel : image.contents.kernels) {
    module->load.kernels.push_back(kernel.name);
    CUfunc_st& function = module->functions[kernel.name];
    function = {module, kernel, kDefaultSharedBytes - static_cast<int>(kernel.shared_bytes)};
    state.functions[&function] = module;
  }
  for (const cuda::CubinVariable& variable : image.contents.variables) {
    module->variables[variable.name].resize(variable.size);
  }
  state.loads.push_back(module->load);
  return cuda::kSuccess;
}

// As under lazy loading, whether the image fits a GPU shows only when a context needs it.
Result load_library(CUlib_st** library, const void* data, int* options, void** values,
                    unsigned count, int* /*library_options*/, void** /*library_values*/,
                    unsigned /*library_count*/) {
  FAKE_ENTER_AS("cuLibraryLoadData");
  Image image;
  FAKE_CHECK(read_image(data, ErrorLog(count, options, values), image));
  *library = add(state->libraries);
  (*library)->image = image;
  return cuda::kSuccess;
}

Result get_library_module(CUmod_st** module, CUlib_st* library) {
  FAKE_ENTER_AS("cuLibraryGetModule");
  if (!state->libraries.contains(library)) return kInvalidHandle;
  for (const auto& owned : state->modules) {
    *module = owned.second.get();
    if ((*module)->library == library && (*module)->context == this_thread().top()) {
      return cuda::kSuccess;
    }
  }
  *module = nullptr;
  FAKE_CHECK(load_into_context(*state, library->image, {}, *module));
  (*module)->library = library;
  return cuda::kSuccess;
}

Result unload_library(CUlib_st* library) {
  FAKE_ENTER_AS("cuLibraryUnload");
  if (!state->libraries.contains(library)) return kInvalidHandle;
  FAKE_CHECK(check_capture_safety(*state));
  for (auto next = state->modules.begin(); next != state->modules.end();) {
    const CUmod_st* module = (next++)->first;
    if (module->library == library) drop_module(*state, module);
  }
  state->libraries.erase(library);
  return cuda::kSuccess;
}

Result get_library_kernel(CUkern_st** kernel, CUlib_st* library, const char* name) {
  FAKE_ENTER_AS("cuLibraryGetKernel");
  if (!state->libraries.contains(library)) return kInvalidHandle;
  const auto has_it = [&](const Image& image) {
    return image.contents.find_kernel(name) != nullptr;
  };
  const std::vector<Image>& members = library->image.members;
  if (!has_it(library->image) && std::none_of(members.begin(), members.end(), has_it))
    return cuda::kNotFound;
  *kernel = &(library->kernels[name] = {library, name});
  return cuda::kSuccess;
}

Result get_function(CUfunc_st** function, CUmod_st* module, const char* name) {
  FAKE_ENTER_AS("cuModuleGetFunction");
  if (!state->modules.contains(module)) return kInvalidHandle;
  const auto found = module->functions.find(name);
  if (found == module->functions.end()) return cuda::kNotFound;
  *function = &found->second;
  return cuda::kSuccess;
}

Result get_kernel_function(CUfunc_st** function, CUkern_st* kernel) {
  CUmod_st* module = nullptr;
  FAKE_CHECK(get_library_module(&module, kernel->library));
  return get_function(function, module, kernel->name.c_str());
}

}  // namespace

FAKE_EXPORT_SINCE(12000, cuLibraryGetKernel, get_library_kernel);
FAKE_EXPORT_SINCE(12000, cuKernelGetFunction, get_kernel_function);
FAKE_EXPORT_SINCE(12000, cuLibraryLoadData, load_library);
FAKE_EXPORT_SINCE(12000, cuLibraryGetModule, get_library_module);
FAKE_EXPORT_SINCE(12000, cuLibraryUnload, unload_library);

FAKE_EXPORT cuModuleLoadDataEx(CUmod_st** module, const void* data, unsigned count, int* options,
                               void** values) {
  FAKE_ENTER();
  const ErrorLog log(count, options, values);
  Image image;
  FAKE_CHECK(read_image(data, log, image));
  return load_into_context(*state, image, log, *module);
}

FAKE_EXPORT cuModuleUnload(CUmod_st* module) {
  FAKE_ENTER();
  if (!state->modules.contains(module) || module->library != nullptr) return kInvalidHandle;
  if (module->context != this_thread().top()) return cuda::kInvalidContext;
  FAKE_CHECK(check_capture_safety(*state));
  drop_module(*state, module);
  return cuda::kSuccess;
}

FAKE_EXPORT cuModuleLoadData(CUmod_st** module, const void* data) {
  return cuModuleLoadDataEx(module, data, 0, nullptr, nullptr);
}

FAKE_EXPORT cuModuleLoad(CUmod_st** module, const char* path) {
  return cuModuleLoadData(module, base::read_file(path).c_str());
}

FAKE_EXPORT cuModuleGetFunction(CUfunc_st** function, CUmod_st* module, const char* name) {
  return get_function(function, module, name);
}

FAKE_EXPORT cuFuncGetModule(CUmod_st** module, CUfunc_st* function) {
  FAKE_ENTER();
  if (!state->functions.contains(function)) return kInvalidHandle;
  *module = function->module;
  return cuda::kSuccess;
}

FAKE_EXPORT cuModuleGetFunctionCount(unsigned* count, CUmod_st* module) {
  FAKE_ENTER();
  if (!state->modules.contains(module)) return kInvalidHandle;
  *count = static_cast<unsigned>(module->functions.size());
  return cuda::kSuccess;
}

FAKE_EXPORT cuModuleEnumerateFunctions(CUfunc_st** functions, unsigned room, CUmod_st* module) {
  FAKE_ENTER();
  if (!state->modules.contains(module)) return kInvalidHandle;
  for (auto next = module->functions.begin(); room-- > 0 && next != module->functions.end();
       ++next) {
    *functions++ = &next->second;
  }
  return cuda::kSuccess;
}

FAKE_EXPORT cuModuleGetGlobal_v2(cuda::DevicePointer* pointer, size_t* size, CUmod_st* module,
                                 const char* name) {
  FAKE_ENTER();
  if (!state->modules.contains(module)) return kInvalidHandle;
  const auto found = module->variables.find(name);
  if (found == module->variables.end()) return cuda::kNotFound;
  if (pointer != nullptr) *pointer = reinterpret_cast<uintptr_t>(found->second.data());
  if (size != nullptr) *size = found->second.size();
  return cuda::kSuccess;
}

// It knows only the names that have never had a second version.
FAKE_EXPORT cuGetProcAddress(const char* name, void** function, int /*version*/,
                             uint64_t /*flags*/) {
  const std::map<std::string_view, void*> known{
      {"cuModuleLoadData", reinterpret_cast<void*>(cuModuleLoadData)},
      {"cuModuleGetGlobal", reinterpret_cast<void*>(cuModuleGetGlobal_v2)}};
  *function = known.contains(name) ? known.at(name) : nullptr;
  return cuda::kSuccess;
}

}  // namespace anysm::fake
