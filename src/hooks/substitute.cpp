#include "hooks/substitute.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/build_module.hpp"
#include "hooks/untouched_module.hpp"
#include "jit/image_route.hpp"
#include "spec/image_package.hpp"
#include "spec/spec.hpp"

namespace anysm::hooks {
namespace {

// A file of PTX has the key that `anysm warm FILE` gives it.
std::shared_ptr<const spec::Package> package_for(const Machine& machine, const cuda::Image& image,
                                                 const std::string& path,
                                                 std::vector<std::string> options) {
  if (path.empty() || image.has_recovered_ptx() ||
      (!image.members().empty() && !image.members()[0].entry.empty())) {
    return spec::image_package(image, machine.flags, options);
  }
  return spec::resolve(
             {.inputs = {{path, spec::InputKind::ptx, std::string(image.members()[0].payload)}},
              .options = std::move(options),
              .flags = machine.flags})
      .package;
}

void explain_lack_of_code(Machine& machine, const cuda::Image& image, const arch::Target& gpu) {
  if (jit::prebuilt_kernels(image, gpu).empty()) return;  // nvcc adds such a module to each program
  machine.runtime.log.warn_once(
      base::format("no code {} {}", image.name(), gpu.sm.name()),
      base::format("cannot help on {}: {}", gpu.describe(), jit::no_code_error(image, gpu).what()));
}

// The image's own cubin as an entry of another fatbin. It is unpacked if some drivers cannot do
// that.
std::string entry_of(const cuda::Image& image, const cuda::FatbinMember& cubin) {
  if (cubin.lowest_driver() == arch::Cuda{} && !cubin.entry.empty())
    return std::string(cubin.entry);
  return cuda::fatbin_entry(cubin.kind, cubin.sm, {}, cuda::extract_member(cubin, image.name()));
}

Substitute choose(Machine& machine, const cuda::Image& image, const Load& load) {
  FittedModule::Request request{.may_split = load.may_split};
  std::vector<const cuda::FatbinMember*> own_cubins;
  bool needs_unpacking = false;
  for (const arch::Target& gpu : load.gpus) {
    const jit::Route route = jit::route_of(image, gpu);
    if (route == jit::Route::build) {
      request.gpus.push_back(gpu);
    } else if (route == jit::Route::no_code) {
      explain_lack_of_code(machine, image, gpu);
    } else if (const auto cubins = image.cubins_for(gpu); cubins.size() == 1) {
      own_cubins.push_back(cubins[0]);
      needs_unpacking |= gpu.driver < cubins[0]->lowest_driver();
    }
  }
  if (request.gpus.empty() && machine.is_reporting()) {
    machine.report(base::format("'{}': {}; it has machine code for {}", image.name(),
                                needs_unpacking ? "unpacked for the driver" : "untouched",
                                base::join(image.sm_names(cuda::MemberKind::cubin), ", ")));
  }
  if (request.gpus.empty() && !needs_unpacking) {
    if (own_cubins.empty() || load.owner.is_left_alone()) return {};
    return {.shipped = UntouchedModule::of(machine, image, load.owner.holds_image)};
  }
  for (const cuda::FatbinMember* cubin : own_cubins) request.other_gpus += entry_of(image, *cubin);
  if (request.gpus.empty()) return {.code = cuda::write_fatbin(request.other_gpus)};

  auto options = load.options.for_pipeline();
  if (!options) {
    machine.report(base::format(
        "'{}': fitted for the driver's compiler, which alone knows its options", image.name()));
    const auto shipped = std::make_shared<ShippedModule>(machine, image.name());
    return {.code = fitted_ptx(machine, image, load, *shipped), .shipped = shipped};
  }
  request.disagreement = [&](int cuda_arch, const arch::Target& gpu) {
    return load.owner.disagreement(machine, image, cuda_arch, gpu);
  };
  request.package = package_for(machine, image, load.path, std::move(*options));
  return {std::make_shared<FittedModule>(machine, std::move(request))};
}

}  // namespace

const char* Substitute::bytes() const {
  if (fitted) return fitted->resident().bytes().c_str();
  return code.empty() ? nullptr : code.c_str();
}

Substitute substitute_for(Machine& machine, const cuda::Image& image, const Load& load) {
  try {
    const auto lacks_code = [&](const arch::Target& gpu) {
      return image.cubins_for(gpu).empty() || (gpu.ceiling && load.owner.holds_image);
    };
    const bool recovers = !load.owner.is_left_alone() && std::ranges::any_of(load.gpus, lacks_code);
    const cuda::Image whole = recovers ? image.with_recovered_ptx() : image;
    if (load.owner.holds_image) load.owner.file->warn_if_rehearsed_gpu_lacks(whole, load.gpus[0]);
    return choose(machine, load.owner.code_for(whole, load.gpus), load);
  } catch (const base::Error& error) {
    if (error.code() == ANYSM_ERROR_NOT_CACHED) {
      machine.runtime.log.warn_once(error.what(), error.what());
      return {.refusal = cuda::kNoImageForGpu};
    }
    machine.leave_to_driver(image.name(), error);
  } catch (const std::exception& error) {
    machine.leave_to_driver(image.name(), error);
  }
  return {};
}

Owner Owner::of(Machine& machine, const void* image, const void* caller) {
  HostFile* holder = image != nullptr ? HostFile::at(machine, image) : nullptr;
  return {holder != nullptr ? holder : HostFile::at(machine, caller), holder != nullptr};
}

bool Owner::is_left_alone() const { return holds_image && jit::always_sees_real_gpu(file->name()); }

cuda::Image Owner::code_for(const cuda::Image& image, const std::vector<arch::Target>& gpus) const {
  if (file == nullptr) return image;
  const jit::Presenter& presenter = file->presenter();
  const auto is_like_first = [&](const arch::Target& gpu) {
    return presenter.world_on(gpu).sm == presenter.world_on(gpus[0]).sm;
  };
  const bool is_cut = holds_image && std::ranges::all_of(gpus, is_like_first);
  return is_cut ? presenter.code_for(image, gpus[0]) : image;
}

std::optional<base::Error> Owner::disagreement(Machine& machine, const cuda::Image& image,
                                               int cuda_arch, const arch::Target& gpu) const {
  // Code that loads a cubin from elsewhere, as a JIT compiler does, has chosen its SM itself.
  if (file == nullptr || (!holds_image && image.has_recovered_ptx())) return std::nullopt;
  if (const auto device = machine.device_with(gpu.sm)) file->world_on(*device);  // for the report
  const jit::Presenter& presenter = file->presenter();
  std::optional<base::Error> found = presenter.disagreement(image, cuda_arch, gpu);
  if (!found || (holds_image && !presenter.only_truth())) return found;
  machine.runtime.log.warn_once(
      "disagrees " + file->name(),
      base::format(
          "'{0}' is told {1}, and runs kernels that were compiled for sm_{2}\n  fix: if it "
          "chooses their launches by the compute capability, use --present sm_{2}:{0}",
          file->name(), presenter.world_on(gpu).sm.name(), cuda_arch / 10));
  return std::nullopt;
}

// The driver takes the PTX with the highest target that the GPU can run.
std::string fitted_ptx(Machine& machine, const cuda::Image& image, const Load& load,
                       ShippedModule& shipped) {
  std::vector<arch::Target> gpus = load.gpus;
  std::ranges::sort(gpus, {}, [](const arch::Target& gpu) { return gpu.sm.number; });
  const auto package = spec::image_package(image, machine.flags);
  std::map<std::string, compile::Binary> by_target;
  std::vector<ShippedModule::Part> parts;
  for (const arch::Target& gpu : gpus) {
    compile::BuildContext context = machine.runtime.context_for(gpu);
    compile::LoweredModule lowered = compile::lower_module(package->spec(), context);
    if (lowered.refusal) throw base::Error(*lowered.refusal);
    auto built = std::make_shared<compile::BuiltModule>(std::move(lowered.built));
    compile::Binary ptx = std::move(std::exchange(built->binaries, {})[0]);
    auto binary = std::make_shared<compile::Binary>(compile::Binary{.outcomes = ptx.outcomes});
    by_target.try_emplace(lowered.fitted->target.name(), std::move(ptx));
    parts.push_back({gpu, built, load.owner.disagreement(machine, image, built->cuda_arch, gpu),
                     std::move(binary)});
  }
  for (ShippedModule::Part& part : parts) shipped.add(std::move(part));
  compile::Binary& first = by_target.begin()->second;
  if (by_target.size() == 1 && first.jit.ptxas_options.empty()) return std::move(first.code);
  std::string entries;
  for (const auto& ptx : by_target) entries += ptx.second.fatbin_entry();
  return cuda::write_fatbin(entries);
}

}  // namespace anysm::hooks
