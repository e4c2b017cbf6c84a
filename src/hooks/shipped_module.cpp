#include "hooks/shipped_module.hpp"

#include "base/strings.hpp"
#include "compile/build_module.hpp"
#include "jit/image_route.hpp"
#include "ptx/fit.hpp"

namespace anysm::hooks {

ShippedModule::~ShippedModule() {
  std::vector<cuda::Library> libraries;
  for (const auto& trap : traps_) libraries.push_back(trap.second);
  unload(libraries);
}

void ShippedModule::unload(const std::vector<cuda::Library>& libraries) const {
  if (libraries.empty() || !machine_.driver.usable()) return;
  int mode = cuda::kCaptureModeRelaxed;
  machine_.driver.exchange_capture_mode(&mode);
  for (cuda::Library library : libraries) machine_.driver.library_unload(library);
  machine_.driver.exchange_capture_mode(&mode);
}

void ShippedModule::add(Part part) {
  for (const compile::KernelInfo& kernel : part.built->kernels)
    kernels_[kernel.symbol].push_back({parts_.size(), &kernel});
  parts_.push_back(std::move(part));
}

const char* ShippedModule::find_kernel(const char* symbol) {
  const auto found = kernels_.find(symbol);
  return found != kernels_.end() ? found->second[0].info->symbol.c_str() : nullptr;
}

Result ShippedModule::locate(const char* symbol, const arch::Target* gpu, Place& place) {
  place = {};
  const auto found = kernels_.find(symbol);
  if (found == kernels_.end()) return cuda::kSuccess;
  const Kernel& first = found->second[0];
  try {
    // Whether a kernel is refused may be known only once it has been built.
    if (!explain_if_refused(found->second, gpu)) {
      cuda::Library library = first.part == 0 ? library_with(*first.info) : nullptr;
      if (library == nullptr || !explain_if_refused(found->second, gpu)) {
        place.library = library;
        return cuda::kSuccess;
      }
    }
  } catch (const base::Error& error) {
    explain(parts_[first.part].gpu, error.without_heading());
  }
  return locate_trap(*first.info, place);
}

// What was built for a GPU already has a trap for each kernel that it cannot run. A disagreement is
// known only now, and then one handle cannot be right for some GPUs and a trap for the others.
bool ShippedModule::explain_if_refused(const std::vector<Kernel>& kernels,
                                       const arch::Target* gpu) {
  size_t refused = 0;
  bool disagrees = false;
  for (const Kernel& kernel : kernels) {
    const Part& part = parts_[kernel.part];
    if (gpu != nullptr && gpu->sm != part.gpu.sm) continue;
    const auto binary = binary_with(kernel.part, *kernel.info);
    const compile::KernelInfo info = binary ? binary->with_outcome(*kernel.info) : *kernel.info;
    if (const std::optional<base::Error> obstacle = info.obstacle_on(part.gpu)) {
      explain(part.gpu, jit::for_unchanged_program(*obstacle, info, part.gpu));
      ++refused;
    } else if (part.disagreement) {
      explain(part.gpu, jit::kernel_disagrees(*part.disagreement, *kernel.info, part.gpu));
      disagrees = true;
    }
  }
  return disagrees || refused >= (gpu != nullptr ? 1 : machine_.kinds_of_gpu().size());
}

// With eager loading the runtime looks up every kernel, also those that are never launched.
void ShippedModule::explain(const arch::Target& gpu, const base::Error& obstacle) {
  constexpr int kMostExplained = 5;
  base::Log& log = machine_.runtime.log;
  if (explained_ >= kMostExplained) {
    log.warn_once(
        "more " + name_,
        base::format("more kernels of '{}' cannot run; `anysm check` lists them all", name_));
    return;
  }
  const std::string message =
      base::format("{}\n  a launch of it ends the program's work on the GPU with an error",
                   compile::cannot_build(name_, gpu, obstacle).what());
  if (log.warn_once(message, message)) ++explained_;
}

void ShippedModule::explain_refusals() {
  for (const auto& kernel : kernels_) explain_if_refused(kernel.second, nullptr);
}

// The driver compiles it, since that needs neither a toolkit nor the cache.
Result ShippedModule::locate_trap(const compile::KernelInfo& kernel, Place& place) {
  ptx::Kernel shape{kernel.symbol, 0, {}};
  for (const compile::KernelParameter& parameter : kernel.parameters)
    shape.parameters.push_back({"", parameter.size, static_cast<uint32_t>(parameter.alignment)});
  const std::string text =
      ".version 6.0\n.target sm_35\n.address_size 64\n.visible " + ptx::trap_kernel(shape);
  const cuda::Driver& driver = machine_.driver;
  if (driver.library_load == nullptr)
    return driver.module_load(&place.module, text.c_str(), 0, nullptr, nullptr);
  const std::lock_guard lock(traps_mutex_);
  if (const auto known = traps_.find(kernel.symbol); known != traps_.end()) {
    place.library = known->second;
    return cuda::kSuccess;
  }
  const Result result =
      driver.library_load(&place.library, text.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  if (result == cuda::kSuccess) traps_[kernel.symbol] = place.library;
  return result;
}

ptx::LaunchNeeds ShippedModule::needs_of(const char* symbol, const arch::Target& gpu) const {
  ptx::LaunchNeeds needs;
  const auto found = kernels_.find(symbol);
  if (found == kernels_.end()) return needs;
  for (const Kernel& kernel : found->second) {
    const auto binary =
        parts_[kernel.part].gpu.sm == gpu.sm ? binary_with(kernel.part, *kernel.info) : nullptr;
    if (binary) needs.merge(binary->needs_of(*kernel.info));
  }
  return needs;
}

std::shared_ptr<jit::CachedBuild> ShippedModule::build_on(const arch::Target& /*gpu*/) {
  throw base::Error(ANYSM_ERROR_UNSUPPORTED,
                    "it cannot keep shared memory in global memory, because the driver compiled or "
                    "linked it",
                    "have the program use smaller tiles or fewer stages on this GPU");
}

load::SpilledKernel& ShippedModule::spilled(const char* symbol, const arch::Target& gpu,
                                            const load::ActiveContext& context,
                                            cuda::Module module) {
  const std::lock_guard lock(spilled_mutex_);
  const std::pair key(context.ref().id, symbol);
  if (const auto known = spilled_.find(key); known != spilled_.end()) return known->second;
  return spilled_.try_emplace(key, load::SpilledKernel::Original{build_on(gpu), symbol, module})
      .first->second;
}

std::optional<int> ShippedModule::ptx_version(const char* symbol, const arch::Target* gpu) const {
  const auto found = kernels_.find(symbol);
  if (found == kernels_.end()) return std::nullopt;
  for (const Kernel& kernel : found->second) {
    const Part& part = parts_[kernel.part];
    if (gpu == nullptr || gpu->sm == part.gpu.sm) return part.built->cuda_arch / 10;
  }
  return std::nullopt;
}

}  // namespace anysm::hooks
