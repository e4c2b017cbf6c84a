// What Python code is told about a GPU: the same as its distribution's libraries would be, since it
// may choose among them, or size their launches. python/_anysm_hooks.py asks here.
#include "base/path.hpp"
#include "base/python_distribution.hpp"
#include "base/strings.hpp"
#include "hooks/host_files.hpp"
#include "jit/image_route.hpp"

namespace anysm::hooks {
namespace {

struct PythonCaller {
  std::string path;
  std::string module;
  std::vector<std::string> search_path;
  std::optional<base::PythonDistribution> distribution = base::distribution_of(path);

  std::string package() const { return module.substr(0, module.find('.')); }

  bool is_named(const std::string& name) const {
    if (module == name || module.starts_with(name + '.') || jit::names_file(name, path))
      return true;
    if (distribution && distribution->name == base::normal_distribution_name(name)) return true;
    return base::is_editable_install_of(name, search_path, package(), path);
  }
};

// Those with code that anysm may build. Nothing if the distribution has PyTorch's own.
std::optional<std::vector<const jit::Presenter*>> libraries_of(const PythonCaller& caller,
                                                               Machine& machine) {
  std::vector<const jit::Presenter*> libraries;
  if (!caller.distribution) return libraries;
  for (const std::string& path : caller.distribution->libraries) {
    const std::string name = base::file_name(path);
    if (name.starts_with("libtorch_cuda")) return std::nullopt;
    if (jit::always_sees_real_gpu(name)) continue;
    const jit::Presenter& library = HostFile::named(machine, path).presenter();
    if (!library.file().images.empty()) libraries.push_back(&library);
  }
  return libraries;
}

// A distribution may have one library for each SM, of which its Python code picks one.
jit::World world_of(const std::vector<const jit::Presenter*>& libraries, const arch::Target& gpu) {
  const auto remoteness = [&](const jit::Presenter* library) {
    const jit::World& world = library->world_on(gpu);
    const auto runs = [&](const cuda::Image& image) {
      return jit::route_of(image, gpu) != jit::Route::no_code && image.has_kernels();
    };
    const bool is_of_no_use = libraries.size() > 1 && !world.is_presented &&
                              std::ranges::none_of(library->file().images, runs);
    return std::tuple(is_of_no_use, world.is_presented,
                      arch::remoteness(world.sm, gpu.feature_sm()));
  };
  const jit::Presenter& nearest = **std::ranges::min_element(libraries, {}, remoteness);
  jit::World world = nearest.world_on(gpu);
  world.reason = base::format("so is its library '{}'", nearest.file().name);
  world.refused_rule.reset();
  return world;
}

jit::World world_of(const PythonCaller& caller, Machine& machine, const arch::Target& gpu) {
  const auto libraries = libraries_of(caller, machine);
  if (!libraries) return {gpu.sm, "it is PyTorch's"};
  std::optional<arch::Sm> wanted =
      machine.present.sm_for([&](const std::string& name) { return caller.is_named(name); });
  std::optional<base::Error> obstacle;
  for (const jit::Presenter* library : *libraries) {
    if (wanted && !obstacle) obstacle = library->obstacle_to(*wanted, gpu);
  }
  if (libraries->empty() || (wanted && !obstacle)) {
    const jit::Presenter alone({.name = caller.module, .is_program = !caller.distribution},
                               machine.present.only_truth, wanted);
    return alone.world_on(gpu);
  }
  jit::World world = world_of(*libraries, gpu);
  world.refused_rule = obstacle;
  return world;
}

}  // namespace

/// What the code of one module, from the file `path`, is told about a GPU of the SM `real_sm`.
/// `search_path` is sys.path, a folder to a line. `told` gets the SM, and the limits of shared
/// memory for a block and for a multiprocessor; it stays as it is where they are the real GPU's.
ANYSM_HOOK anysm_hooks_python_world(const char* path, const char* module, const char* search_path,
                                    int real_sm, int* told) {
  return guarded([&] {
    Machine* const machine = Machine::get();
    const auto device = machine != nullptr ? machine->device_with({real_sm}) : std::nullopt;
    if (!device) return cuda::kSuccess;
    const arch::Target& gpu = machine->gpus[*device];
    const PythonCaller caller{path, module, base::split(search_path, "\n")};
    const jit::World world = world_of(caller, *machine, gpu);
    report_world(*machine, base::format("the Python module '{}'", module), world, gpu);
    told[0] = world.sm.number;
    if (world.limits) {
      told[1] = arch::shared_memory_of(*world.limits).per_block;
      told[2] = arch::shared_memory_of(*world.limits).per_multiprocessor;
    }
    return cuda::kSuccess;
  });
}

/// What Triton and Inductor are told about a GPU of the SM `real_sm`. `usable_sm` is the SM that
/// the installed Triton can compile for in its place, or 0 if it is to be left alone. `told` gets
/// that SM, the limits of shared memory for a block and for a multiprocessor, and the true SM,
/// which is 0 under `--present none`.
ANYSM_HOOK anysm_hooks_triton_world(int real_sm, int usable_sm, int* told) {
  constexpr arch::Sm kFirstWithTensorCores{80};  // in the code that Triton writes
  return guarded([&]() -> Result {
    Machine* const machine = Machine::get();
    const auto device = machine != nullptr ? machine->device_with({real_sm}) : std::nullopt;
    if (!device) return cuda::kNoDevice;
    const arch::Target& gpu = machine->gpus[*device];
    jit::World world{gpu.feature_sm(), "that is the GPU", false, gpu.ceiling};
    const auto wanted =
        machine->present.sm_for([](const std::string& name) { return name == "triton"; });
    if (usable_sm == 0 || machine->present.only_truth) {
      world.reason = "it is left alone";
    } else if (wanted) {
      world = {*wanted, "--present names it", true, gpu.ceiling};
    } else if (world.sm.number < kFirstWithTensorCores.number) {
      world = {kFirstWithTensorCores, "it writes better code for that SM", true, gpu.ceiling};
    } else if (!gpu.ceiling && usable_sm != real_sm) {
      world = {{usable_sm}, "its compiler does not know this GPU", true};
    }
    if (usable_sm != 0) report_world(*machine, "Triton", world, gpu);
    told[0] = world.sm.number;
    told[1] = machine->shared_limits[*device].rehearsed;
    told[2] = gpu.ceiling ? arch::shared_memory_of(*gpu.ceiling).per_multiprocessor : 0;
    told[3] = machine->present.only_truth ? 0 : gpu.feature_sm().number;
    return cuda::kSuccess;
  });
}

}  // namespace anysm::hooks
