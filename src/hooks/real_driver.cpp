#include "hooks/real_driver.hpp"

#include "base/os/shared_library.hpp"
#include "base/path.hpp"
#include "hooks/linux/loaded_files.hpp"
#include "hooks/linux/names.hpp"
#include "hooks/linux/relocations.hpp"
#include "hooks/old_runtime.hpp"

namespace anysm::hooks {
namespace {

const char* real_driver_name = kRealDriverName;

template <class... Parameters>
void bind_or_refuse(const std::optional<base::SharedLibrary>& library,
                    Result (*&function)(Parameters...), const char* symbol) {
  if (library && library->bind(function, symbol)) return;
  function = [](Parameters...) -> Result { return cuda::kNotSupported; };
}

const RealDriver* open_driver(const std::string& name) {
  auto* driver = new RealDriver{.name = name};
  std::string why_not;
  const auto library = base::SharedLibrary::open(driver->name, why_not);
#define ANYSM_BIND(symbol, parameters) bind_or_refuse(library, driver->symbol, #symbol);
  ANYSM_HOOKED_FUNCTIONS(ANYSM_BIND)
  ANYSM_WATCHED_FUNCTIONS(ANYSM_BIND)
#undef ANYSM_BIND
  return driver;
}

template <class Function>
void replace(void*& found, Function* original, Function* hook) {
  if (found == reinterpret_cast<void*>(original)) found = reinterpret_cast<void*>(hook);
}

// WSL's libcuda.so.1 only passes calls on to another library, whose addresses cuGetProcAddress
// gives out.
const RealDriver& driver_behind(const void* function) {
  static const RealDriver* const driver = [&] {
    const std::string path = file_at(function).path;
    const bool is_same = path == file_at(reinterpret_cast<void*>(real().cuInit)).path;
    return is_same || !base::file_name(path).starts_with("libcuda.so") ? &real()
                                                                       : open_driver(path);
  }();
  return *driver;
}

// By address and not by name, since the driver may have a newer function under the same name.
void replace_with_hook(void*& found, const RealDriver& driver) {
#define ANYSM_REPLACE(symbol, parameters) replace(found, driver.symbol, symbol);
  ANYSM_HOOKED_FUNCTIONS(ANYSM_REPLACE)
#undef ANYSM_REPLACE
}

// Programs find out with dlsym what a driver can do.
void hide_hooks_missing_from(const char* name) {
#define ANYSM_HIDE(symbol, parameters) \
  hide_unless_in(name, #symbol, reinterpret_cast<void*>(symbol));
  ANYSM_HOOKED_FUNCTIONS(ANYSM_HIDE)
#undef ANYSM_HIDE
}

// Under the auditor, the driver is loaded together with the hooks.
__attribute__((constructor)) void hide_hooks_when_loaded() {
  hide_hooks_missing_from(kRealDriverName);
}

Result get_context_for_old_runtime(cuda::Context* context) {
  fit_old_runtimes_modules();
  return real().cuCtxGetCurrent(context);
}

Result get_device_for_old_runtime(cuda::Device* device) {
  fit_old_runtimes_modules();
  return real().cuCtxGetDevice(device);
}

}  // namespace

const RealDriver& real() {
  static const RealDriver* const driver = open_driver(real_driver_name);  // it never ends
  return *driver;
}

ANYSM_HOOK anysm_hooks_use_driver(const char* path) {
  real_driver_name = path;
  real();
  hide_hooks_missing_from(path);
  return cuda::kSuccess;
}

ANYSM_HOOK cuInit(unsigned flags) {
  const Result result = real().cuInit(flags);
  if (result == cuda::kSuccess) look_for_old_runtime();
  return result;
}

// Runtimes from CUDA 12 on call the other one.
ANYSM_HOOK cuGetProcAddress(const char* name, void** function, int version, uint64_t flags) {
  const Result result = real().cuGetProcAddress(name, function, version, flags);
  if (result != cuda::kSuccess || *function == nullptr) return result;
  note_old_runtime();
  const RealDriver& driver = driver_behind(*function);
  replace_with_hook(*function, driver);
  replace(*function, driver.cuCtxGetCurrent, get_context_for_old_runtime);
  replace(*function, driver.cuCtxGetDevice, get_device_for_old_runtime);
  return result;
}

ANYSM_HOOK cuGetProcAddress_v2(const char* name, void** function, int version, uint64_t flags,
                               int* status) {
  const Result result = real().cuGetProcAddress_v2(name, function, version, flags, status);
  if (result == cuda::kSuccess && *function != nullptr)
    replace_with_hook(*function, driver_behind(*function));
  return result;
}

}  // namespace anysm::hooks
