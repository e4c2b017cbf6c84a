#include "launch/module_version.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/result/look_up.hpp"
#include "cuda/driver/driver_devices.hpp"
#include "jit/lookup.hpp"

namespace anysm::launch {
namespace {

jit::BuildHooks hooks_for(const cuda::Driver& driver, cuda::Device device) {
  return {[&driver, device](arch::Target& target) { cuda::add_names(driver, device, target); },
          [&driver](const std::vector<cuda::DriverLinkInput>& inputs,
                    const cuda::JitSettings& settings) {
            const load::RelaxedCapture relaxed(driver);
            return cuda::link_with_driver(driver, inputs, settings);
          }};
}

}  // namespace

ModuleVersion::ModuleVersion(jit::Runtime& runtime, std::shared_ptr<const spec::Package> package,
                             const std::atomic<bool>& cancelled, bool is_recorded)
    : runtime_(runtime),
      package_(std::move(package)),
      cancelled_(cancelled),
      is_recorded_(is_recorded) {}

jit::CachedBuild& ModuleVersion::build(const std::string& kernel,
                                       const load::ActiveContext& context) {
  jit::CachedBuild* holder = state_holder(context);
  if (holder != nullptr && (kernel.empty() || holder->module().find_kernel(kernel) != nullptr))
    return *holder;
  const cuda::Device device = context.device();
  arch::Target target = cuda::device_target(context.driver(), device);
  if (runtime_.settings.max_arch) target.limit_to(*runtime_.settings.max_arch);
  const bool extra = spec::needs_instantiating(package_->summary(), kernel);
  const std::pair<int, std::string> key(target.sm.number, extra ? kernel : "");

  std::unique_lock lock(mutex_);
  if (const auto found = builds_.find(key); found != builds_.end()) return *found->second;
  const auto package =
      extra ? std::make_shared<spec::Package>(package_, std::vector{kernel}) : package_;
  // Precompiling costs more than a plain compile, so it waits for a sign that more will follow.
  // With slow headers a template is sign enough: one reuse saves three times that cost.
  jit::BuildHooks hooks = hooks_for(context.driver(), device);
  hooks.cancelled = &cancelled_;
  if (extra) {
    hooks.precompile_headers =
        builds_.empty() ? compile::Precompile::if_slow : compile::Precompile::yes;
  }
  jit::CachedBuild& made = *(builds_[key] = std::make_shared<jit::CachedBuild>(
                                 runtime_, package, target, jit::Purpose::run, std::move(hooks)));
  lock.unlock();
  if (is_recorded_) runtime_.record(*package);
  return made;
}

jit::CachedBuild& ModuleVersion::built(const std::string& kernel,
                                       const load::ActiveContext& context) {
  jit::CachedBuild& source = build(kernel, context);
  source.find_or_build();
  return source;
}

LoadedKernel& ModuleVersion::kernel(const std::string& name, const load::ActiveContext& context) {
  jit::CachedBuild& source = built(name, context);
  const compile::KernelInfo& listed =
      compile::existing_kernel(source.module(), source.name(), name);
  jit::require_runnable(source, listed);
  LoadedBinary& binary = load(source, {listed.group}, context);
  jit::require_runnable(source, binary.cached().binary->with_outcome(listed));
  Placement& placement = place(source, context);
  const std::lock_guard lock(placement.mutex);
  return placement.kernels.try_emplace(&listed, context, source, listed, binary).first->second;
}

DeviceVariable ModuleVersion::variable(const std::string& name,
                                       const load::ActiveContext& context) {
  jit::CachedBuild& source = built("", context);
  const compile::VariableInfo& info =
      compile::existing_variable(source.module(), source.name(), name);
  claim_state(source, info, true, context);
  const LoadedBinary& binary = load(source, {info.group}, context);
  const cuda::Driver& driver = context.driver();
  const load::RelaxedCapture relaxed(driver);
  DeviceVariable found;
  driver.check(
      driver.module_get_global(&found.address, &found.size, binary.handle(), info.symbol.c_str()),
      base::format("find the variable '{}'", name));
  return found;
}

LoadedBinary& ModuleVersion::load(jit::CachedBuild& build, const compile::Groups& groups,
                                  const load::ActiveContext& context) {
  Placement& placement = place(build, context);
  std::unique_lock lock(placement.mutex);
  const auto is_loaded = [&](size_t group) { return placement.binaries.contains(group); };
  if (!std::all_of(groups.begin(), groups.end(), is_loaded)) {
    lock.unlock();
    const auto binary = std::make_shared<LoadedBinary>(
        context, load::Code({{build.shared_from_this(), groups}}), build.name());
    lock.lock();
    for (const size_t group : binary->cached().groups)
      placement.binaries.try_emplace(group, binary);
  }
  return *placement.binaries.at(groups.front());
}

void ModuleVersion::forget(uint64_t context_id) {
  const std::lock_guard lock(mutex_);
  states_.erase(context_id);
  auto placed = placements_.lower_bound({context_id, nullptr});
  while (placed != placements_.end() && placed->first.first == context_id) {
    for (const auto& item : placed->second.binaries) item.second->unpin();
    placed = placements_.erase(placed);
  }
}

std::string ModuleVersion::edited_headers() {
  const std::lock_guard lock(mutex_);
  std::string edited;
  for (const auto& item : builds_) edited += item.second->edited_headers();
  return edited;
}

void ModuleVersion::claim_state(jit::CachedBuild& build, const compile::VariableInfo& variable,
                                bool may_change, const load::ActiveContext& context) {
  const std::lock_guard lock(mutex_);
  State& state = states_.try_emplace(context.ref().id, State{&build}).first->second;
  const State wanted{state.holder, state.may_change || may_change,
                     state.is_copied || state.holder != &build};
  if (wanted.may_change && wanted.is_copied) {
    throw base::Error(ANYSM_ERROR_SPLIT_STATE,
                      base::format("the instantiations of '{}' are compiled apart, so each would "
                                   "have its own copy of the variable '{}'",
                                   build.name(), variable.name),
                      "list every instantiation with instantiate() before the module is loaded");
  }
  state = wanted;
}

ModuleVersion::Placement& ModuleVersion::place(jit::CachedBuild& build,
                                               const load::ActiveContext& context) {
  if (const auto* written = build.module().first_written_variable()) {
    claim_state(build, *written, true, context);
  } else if (const auto* used = build.module().first_used_variable()) {
    claim_state(build, *used, false, context);
  }
  const std::lock_guard lock(mutex_);
  return placements_[{context.ref().id, &build}];
}

jit::CachedBuild* ModuleVersion::state_holder(const load::ActiveContext& context) {
  const std::lock_guard lock(mutex_);
  const auto found = states_.find(context.ref().id);
  return found == states_.end() ? nullptr : found->second.holder;
}

}  // namespace anysm::launch
