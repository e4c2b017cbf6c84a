#include "hooks/substitute.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/lowered_ptx.hpp"
#include "jit/image_route.hpp"
#include "spec/image_package.hpp"
#include "spec/spec.hpp"

namespace anysm::hooks {
namespace {

// A file of PTX has the key that `anysm warm FILE` gives it.
std::shared_ptr<const spec::Package> package_for(const Machine& machine, const cuda::Image& image,
                                                 const std::string& path,
                                                 std::vector<std::string> options) {
  if (path.empty() || (!image.members().empty() && !image.members()[0].entry.empty())) {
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

// The image's own cubin as an entry of another fatbin. One from a group is unpacked.
std::string entry_of(const cuda::Image& image, const cuda::FatbinMember& cubin) {
  if (!cubin.is_in_group && !cubin.entry.empty()) return std::string(cubin.entry);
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
      needs_unpacking |= cubins[0]->is_in_group && gpu.driver < cuda::kFirstReleaseWithGroups;
    }
  }
  if (request.gpus.empty() && machine.is_reporting()) {
    machine.report(base::format("'{}': {}; it has machine code for {}", image.name(),
                                needs_unpacking ? "unpacked for the driver" : "untouched",
                                base::join(image.sm_names(cuda::MemberKind::cubin), ", ")));
  }
  if (request.gpus.empty() && !needs_unpacking) return {};
  for (const cuda::FatbinMember* cubin : own_cubins) request.other_gpus += entry_of(image, *cubin);
  if (request.gpus.empty()) return {.code = cuda::write_fatbin(request.other_gpus)};

  auto options = load.options.for_pipeline();
  if (!options) {
    machine.report(base::format(
        "'{}': fitted for the driver's compiler, which alone knows its options", image.name()));
    return {.code = fitted_ptx(machine, image, load.gpus)};
  }
  request.package = package_for(machine, image, load.path, std::move(*options));
  return {std::make_shared<FittedModule>(machine, std::move(request))};
}

}  // namespace

const char* Substitute::bytes() const {
  if (fitted) return fitted->resident_code().c_str();
  return code.empty() ? nullptr : code.c_str();
}

Substitute substitute_for(Machine& machine, const cuda::Image& image, const Load& load) {
  try {
    return choose(machine, image, load);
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

std::string fitted_ptx(Machine& machine, const cuda::Image& image,
                       const std::vector<arch::Target>& gpus) {
  const auto oldest = std::min_element(gpus.begin(), gpus.end(), [](const auto& a, const auto& b) {
    return a.feature_sm().number < b.feature_sm().number;
  });
  compile::BuildContext context = machine.runtime.context_for(*oldest);
  const auto package = spec::image_package(image, machine.flags);
  compile::Binary ptx = std::move(compile::lower_module(package->spec(), context).binaries[0]);
  return ptx.jit.ptxas_options.empty() ? std::move(ptx.code) : ptx.wrapped_for_driver();
}

}  // namespace anysm::hooks
