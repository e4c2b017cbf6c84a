#include "capi/barrier.hpp"

using namespace anysm::capi;

anysm_status anysm_module_load(anysm_runtime* runtime, const anysm_spec* spec,
                               anysm_module** module) {
  return guarded([&] {
    required(module, "module");
    required(spec, "spec");
    *module =
        new anysm_module(required(runtime, "runtime")->runtime, spec->spec, spec->specialize_later);
  });
}

anysm_status anysm_module_load_package(anysm_runtime* runtime, anysm_package package,
                                       anysm_module** module) {
  anysm_spec spec;
  const anysm_status status = anysm_spec_add_package(&spec, package);
  return status != ANYSM_OK ? status : anysm_module_load(runtime, &spec, module);
}

void anysm_module_destroy(anysm_module* module) { delete module; }

anysm_status anysm_module_preload(anysm_module* module, const char* const* names, size_t count) {
  return guarded([&] {
    std::vector<std::string> wanted;
    wanted.reserve(count);
    for (size_t i = 0; i < count; ++i)
      wanted.emplace_back(required(required(names, "names")[i], "names[]"));
    required(module, "module")->preload(wanted);
  });
}

int anysm_module_ready(const anysm_module* module) {
  return module != nullptr && module->ready() ? 1 : 0;
}

anysm_status anysm_module_wait(anysm_module* module) {
  return guarded([&] { required(module, "module")->wait(); });
}

anysm_status anysm_module_reload(anysm_module* module, int* changed) {
  return guarded([&] {
    required(changed, "changed");
    *changed = required(module, "module")->reload() ? 1 : 0;
  });
}

anysm_status anysm_module_global(anysm_module* module, const char* name, void** address,
                                 size_t* size) {
  return guarded([&] {
    required(address, "address");
    const auto found = required(module, "module")->variable(required(name, "name"));
    *address = reinterpret_cast<void*>(found.address);
    if (size != nullptr) *size = found.size;
  });
}

anysm_status anysm_module_kernel(anysm_module* module, const char* name,
                                 const anysm_parameter* parameters, size_t count,
                                 anysm_kernel** kernel) {
  return anysm_module_typed_kernel(module, name, parameters, nullptr, count, kernel);
}

anysm_status anysm_module_typed_kernel(anysm_module* module, const char* name,
                                       const anysm_parameter* parameters, const char* const* types,
                                       size_t count, anysm_kernel** kernel) {
  return guarded([&] {
    required(kernel, "kernel");
    std::optional<anysm::launch::Signature> signature;
    if (count != ANYSM_UNCHECKED) signature.emplace();
    for (size_t i = 0; signature && i < count; ++i) {
      const anysm_parameter& parameter = required(parameters, "parameters")[i];
      const bool has_type = types != nullptr && types[i] != nullptr;
      signature->push_back({parameter.size, parameter.alignment, has_type ? types[i] : ""});
    }
    auto& found = required(module, "module")->kernel(required(name, "name"), signature);
    *kernel = reinterpret_cast<anysm_kernel*>(&found);
  });
}
