// The hooks that load and unload modules and libraries.
#include <functional>

#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "hooks/handles.hpp"
#include "hooks/linking.hpp"
#include "hooks/linux/loaded_files.hpp"
#include "hooks/substitute.hpp"
#include "jit/image_route.hpp"

namespace anysm::hooks {
namespace {

// What a program asks the driver to load: bytes in memory, or a file.
struct Source {
  const void* caller;
  const void* image = nullptr;
  const char* path = nullptr;
};

Substitute substitute_for_source(Machine& machine, const Source& source, Load load) {
  const HostFile* loader = HostFile::at(machine, source.caller);
  const std::string caller = loader != nullptr ? loader->name() : "";
  load.owner = Owner::of(machine, source.image, source.caller);
  std::string name = source.path != nullptr   ? base::file_name(source.path)
                     : load.owner.holds_image ? load.owner.file->name()
                                              : "";
  if (name.empty()) name = "code from " + caller;
  if (jit::is_nvidia_library(caller) || jit::is_nvidia_library(name)) {
    if (machine.is_reporting())
      machine.report(base::format("'{}': untouched; it is NVIDIA's", name));
    if (load.owner.file != nullptr && jit::is_nvidia_library(load.owner.file->name()))
      load.owner.file->warn_if_rehearsed_gpu_lacks({name, ""}, load.gpus[0]);
    return {};
  }
  try {
    if (source.path == nullptr) {
      const cuda::Image image = cuda::Image::in_memory(name, source.image);
      if (auto linked = linked_module(image)) return {.shipped = std::move(linked)};
      return substitute_for(machine, image, load);
    }
    if (!base::is_file(source.path)) return {};  // a pipe can be read only once
    load.path = source.path;
    const std::string bytes = base::read_file(load.path);
    return substitute_for(machine, {name, bytes}, load);
  } catch (const base::Error& error) {
    machine.report(base::format("'{}': untouched; {}", name, error.cause()));
    return {};
  }
}

// `load` takes the substitute's bytes and options; `pass_on` makes the program's own call.
template <class Loaded>
Result load_through_hooks(Loaded* loaded, const Source& source, GivenOptions options,
                          const std::function<Result(const char*, GivenOptions)>& load,
                          const std::function<Result()>& pass_on) {
  constexpr bool kIsModule = std::is_same_v<Loaded, cuda::Module>;
  Machine* machine = Machine::get();
  Substitute substitute;
  if (machine != nullptr && loaded != nullptr &&
      (source.image != nullptr || source.path != nullptr)) {
    if (!kIsModule) {
      substitute = substitute_for_source(*machine, source,
                                         {.gpus = machine->kinds_of_gpu(), .options = options});
    } else if (const arch::Target* gpu = machine->current_gpu()) {
      substitute = substitute_for_source(*machine, source, {.gpus = {*gpu}, .options = options});
    }
  }
  if (substitute.refusal != cuda::kSuccess) return substitute.refusal;

  Result result = cuda::kNotFound;
  if (substitute.bytes() != nullptr) {
    const RealJitTarget target(options, *machine, source.caller);
    options.clear_logs();
    const auto load_fitted = [&](const char* code, cuda::JitOptions& own) {
      return load(code, options.count == 0 ? GivenOptions{own.count(), own.names(), own.values()}
                                           : options);
    };
    try {
      result = substitute.fitted ? substitute.fitted->resident().load(load_fitted)
                                 : load(substitute.bytes(), options);
    } catch (const base::Error& error) {
      machine->runtime.log.info(error.what());
      result = cuda::kInvalidImage;
    }
    if (result != cuda::kSuccess) {
      machine->leave_to_driver(
          base::file_name(file_at(source.caller).path),
          base::Error(ANYSM_ERROR_DRIVER,
                      base::format("loading its fitted code gave error {}", result)));
      substitute.shipped = nullptr;
    }
  }
  if (result != cuda::kSuccess) result = pass_on();
  if (result != cuda::kSuccess) return result;

  std::optional<Handle> meaning;
  if (substitute.shipped) {
    meaning = {.shipped = substitute.shipped, .owned = substitute.shipped};
    if constexpr (kIsModule) {
      meaning->module = *loaded;
      real().cuCtxGetCurrent(&meaning->context);
    } else {
      meaning->library = *loaded;
    }
  }
  handles().set(*loaded, std::move(meaning));
  return result;
}

Result load_module(cuda::Module* module, const Source& source, GivenOptions options,
                   const std::function<Result()>& pass_on) {
  return guarded([&] {
    const auto load = [&](const char* code, GivenOptions given) {
      return real().cuModuleLoadDataEx(module, code, given.count, given.names, given.values);
    };
    return load_through_hooks(module, source, options, load, pass_on);
  });
}

// The array of values may be null, as cuBLASLt's is.
Result load_library(cuda::Library* library, const Source& source, GivenOptions options,
                    GivenOptions library_options, const std::function<Result()>& pass_on) {
  constexpr int kBinaryIsPreserved = 1;  // a substitute may not be
  return guarded([&] {
    const auto load = [&](const char* code, GivenOptions given) {
      std::vector<int> names;
      std::vector<void*> values;
      for (unsigned i = 0; i < library_options.count && library_options.names != nullptr; ++i) {
        if (library_options.names[i] == kBinaryIsPreserved) continue;
        names.push_back(library_options.names[i]);
        values.push_back(library_options.values != nullptr ? library_options.values[i] : nullptr);
      }
      return real().cuLibraryLoadData(library, code, given.names, given.values, given.count,
                                      names.data(), values.data(),
                                      static_cast<unsigned>(names.size()));
    };
    return load_through_hooks(library, source, options, load, pass_on);
  });
}

// The handle is forgotten first, since another thread may be given its address at once.
template <class Loaded>
Result unload(Loaded loaded, Result (*unload_in_driver)(Loaded)) {
  return guarded([&] {
    std::optional<Handle> meaning = handles().take(loaded);
    const Result result = unload_in_driver(loaded);
    if (meaning && result != cuda::kSuccess && result != cuda::kShutDown) {
      handles().set(loaded, std::move(meaning));
    }
    return result;
  });
}

}  // namespace

ANYSM_HOOK cuModuleLoad(cuda::Module* module, const char* path) {
  return load_module(module, {.caller = ANYSM_CALLER, .path = path}, {},
                     [&] { return real().cuModuleLoad(module, path); });
}

ANYSM_HOOK cuModuleLoadData(cuda::Module* module, const void* image) {
  return load_module(module, {ANYSM_CALLER, image}, {},
                     [&] { return real().cuModuleLoadData(module, image); });
}

ANYSM_HOOK cuModuleLoadFatBinary(cuda::Module* module, const void* image) {
  return load_module(module, {ANYSM_CALLER, image}, {},
                     [&] { return real().cuModuleLoadFatBinary(module, image); });
}

ANYSM_HOOK cuModuleLoadDataEx(cuda::Module* module, const void* image, unsigned count, int* names,
                              void** values) {
  return load_module(module, {ANYSM_CALLER, image}, {count, names, values}, [&] {
    return real().cuModuleLoadDataEx(module, image, count, names, values);
  });
}

ANYSM_HOOK cuLibraryLoadData(cuda::Library* library, const void* image, int* names, void** values,
                             unsigned count, int* own_names, void** own_values,
                             unsigned own_count) {
  return load_library(library, {ANYSM_CALLER, image}, {count, names, values},
                      {own_count, own_names, own_values}, [&] {
                        return real().cuLibraryLoadData(library, image, names, values, count,
                                                        own_names, own_values, own_count);
                      });
}

ANYSM_HOOK cuLibraryLoadFromFile(cuda::Library* library, const char* path, int* names,
                                 void** values, unsigned count, int* own_names, void** own_values,
                                 unsigned own_count) {
  return load_library(library, {.caller = ANYSM_CALLER, .path = path}, {count, names, values},
                      {own_count, own_names, own_values}, [&] {
                        return real().cuLibraryLoadFromFile(library, path, names, values, count,
                                                            own_names, own_values, own_count);
                      });
}

ANYSM_HOOK cuModuleUnload(cuda::Module module) { return unload(module, real().cuModuleUnload); }

ANYSM_HOOK cuLibraryUnload(cuda::Library library) {
  return unload(library, real().cuLibraryUnload);
}

}  // namespace anysm::hooks
