#include "launch/module.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/strings.hpp"
#include "compile/build_context.hpp"
#include "jit/entry/keys.hpp"
#include "launch/deduction.hpp"
#include "launch/trial.hpp"
#include "spec/names.hpp"
#include "spec/options.hpp"

namespace anysm::launch {
namespace {

// The same files, wherever the process's current folder may be later.
spec::Spec anchored(spec::Spec spec) {
  const auto anchor = [](std::vector<spec::SpecInput>& inputs) {
    for (spec::SpecInput& input : inputs) {
      if (!input.bytes && !input.package) input.name = base::absolute_path(input.name);
    }
  };
  anchor(spec.inputs);
  for (spec::SpecVariant& variant : spec.variants) anchor(variant.inputs);
  spec.options = spec::move_include_folders(spec.options, base::absolute_path);
  return spec;
}

// Null if no variant is left.
std::shared_ptr<const spec::Package> without_source(spec::ResolvedSpec spec) {
  std::erase_if(spec.variants, [](spec::Variant& variant) {
    bool incomplete = false;
    for (spec::Input& input : variant.inputs) {
      std::erase_if(input.forms, [](const spec::InputForm& form) {
        return form.kind == spec::FormKind::source;
      });
      incomplete |= input.forms.empty();
    }
    return incomplete;
  });
  return spec.variants.empty() ? nullptr : std::make_shared<spec::Package>(std::move(spec));
}

void refuse_state(const compile::BuiltModule& built, const std::string& module) {
  const compile::VariableInfo* used = built.first_used_variable();
  if (used == nullptr) return;
  throw base::Error(
      ANYSM_ERROR_SPLIT_STATE,
      base::format(
          "'{}' cannot be specialised later: its variable '{}' would be lost in the switch", module,
          used->name),
      "load it without ANYSM_SPECIALIZE_LATER, or pass the data as an argument");
}

}  // namespace

Module::Module(std::shared_ptr<jit::Runtime> runtime, const spec::Spec& spec, bool specialize_later,
               std::shared_ptr<Trial> trial)
    : runtime_(std::move(runtime)),
      specialize_later_(specialize_later),
      trial_(std::move(trial)),
      background_(runtime_->workers) {
  spec::Resolved resolved = spec::resolve(spec);
  if (!resolved.files_read.empty()) spec_ = anchored(spec);
  versions_.push_back(
      std::make_unique<Versions>(*runtime_, std::move(resolved.package), cancelled_, !trial_));
}

Module::Versions& Module::current() {
  const std::lock_guard lock(mutex_);
  return *versions_.back();
}

void Module::meet(const load::ActiveContext& context) {
  const std::lock_guard lock(mutex_);
  const auto is_this = [&](load::ContextRef known) { return known.id == context.ref().id; };
  const bool is_new = std::none_of(contexts_.begin(), contexts_.end(), is_this);
  if (is_new) context.watch();
  home_.offer(context.ref(), context.device());
  if (!is_new) return;
  std::erase_if(contexts_, [&](load::ContextRef known) {
    // A worker may still be in a context that was destroyed too early.
    if (!background_.idle() || is_alive(context.driver(), known)) return false;
    for (auto& item : kernels_) item.second.forget(known.id);
    for (const auto& versions : versions_) {
      versions->full.forget(known.id);
      if (versions->interim) versions->interim->forget(known.id);
    }
    return true;
  });
  contexts_.push_back(context.ref());
}

Kernel& Module::kernel(const std::string& name, const std::optional<Signature>& signature) {
  const load::ActiveContext context = activate();
  const std::pair asked(spec::normal_name(name), signature);
  std::string whole_name = asked.first;
  std::unique_lock lock(mutex_);
  if (signature && !kernels_.contains(asked)) {
    lock.unlock();
    std::vector<spec::ArgumentType> call;
    for (const HostParameter& parameter : *signature) call.push_back({parameter.type});
    if (lacks_template_arguments(name)) whole_name = deduce_name(name, call);
    lock.lock();
  }
  Kernel& kernel = kernels_.try_emplace(asked, *this, whole_name, signature).first->second;
  lock.unlock();
  code_of(kernel, context);
  return kernel;
}

bool Module::lacks_template_arguments(const std::string& name) {
  return launch::lacks_template_arguments(current().full, spec::normal_name(name), activate());
}

std::string Module::deduce_name(const std::string& name,
                                const std::vector<spec::ArgumentType>& call) {
  return launch::deduce_name(current().full, spec::normal_name(name), call, activate());
}

std::vector<std::string> Module::kernel_names() {
  const load::ActiveContext context = activate();
  jit::CachedBuild& whole = current().full.built("", context);
  const std::vector<compile::KernelInfo>& kernels = whole.module().kernels;
  std::map<std::string_view, int> namesakes;
  for (const compile::KernelInfo& kernel : kernels) ++namesakes[kernel.display_name()];
  std::vector<std::string> names;
  names.reserve(kernels.size());
  for (const compile::KernelInfo& kernel : kernels)
    names.push_back(namesakes[kernel.display_name()] > 1 ? kernel.symbol : kernel.display_name());
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> Module::names_looked_up() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  names.reserve(kernels_.size());
  for (const auto& item : kernels_) names.push_back(item.second.name());
  return names;
}

void Module::launch(LoadedKernel& code, const load::ActiveContext& context,
                    const anysm_launch& shape, void** arguments) {
  trial_ ? trial_->launch(code, context, shape, arguments) : code.launch(shape, arguments);
}

DeviceVariable Module::variable(const std::string& name) {
  const load::ActiveContext context = activate();
  meet(context);
  ModuleVersion& version = current().full;
  if (specialize_later_) {
    jit::CachedBuild& whole = version.built("", context);
    refuse_state(whole.module(), whole.name());
  }
  return version.variable(spec::normal_name(name), context);
}

LoadedKernel& Module::bind(Kernel& kernel, const load::ActiveContext& context) {
  meet(context);
  while (true) {
    Versions& versions = current();
    LoadedKernel* interim = specialize_later_ ? interim_code(kernel, versions, context) : nullptr;
    LoadedKernel& loaded =
        interim != nullptr ? *interim : versions.full.kernel(kernel.name(), context);
    if (specialize_later_) refuse_state(loaded.built(), versions.full.package().summary().name);
    kernel.check(loaded);
    if (!publish(kernel, loaded, versions, context.ref(), false)) continue;
    if (interim != nullptr) specialize_in_background(kernel, versions, context);
    return loaded;
  }
}

bool Module::publish(Kernel& kernel, LoadedKernel& loaded, const Versions& versions,
                     load::ContextRef context, bool replace) {
  const std::lock_guard lock(mutex_);
  if (&versions != versions_.back().get()) return false;
  if (replace || kernel.find(context.id) == nullptr) kernel.bind(context.id, loaded);
  return true;
}

LoadedKernel* Module::interim_code(const Kernel& kernel, Versions& versions,
                                   const load::ActiveContext& context) {
  const spec::Package& package = versions.full.package();
  if (!package.summary().has_source || versions.full.build(kernel.name(), context).find())
    return nullptr;
  {
    const std::lock_guard lock(mutex_);
    const auto prebuilt = versions.has_tried_interim ? nullptr : without_source(package.spec());
    if (prebuilt) versions.interim.emplace(*runtime_, prebuilt, cancelled_);
    versions.has_tried_interim = true;
  }
  try {
    return versions.interim ? &versions.interim->kernel(kernel.name(), context) : nullptr;
  } catch (const base::Error& error) {
    if (!compile::is_rejection(error)) throw;
    runtime_->log.info(
        base::format("waiting for the source of '{}': {}", kernel.name(), error.cause()));
    return nullptr;
  }
}

void Module::specialize_in_background(Kernel& kernel, Versions& versions,
                                      const load::ActiveContext& context) {
  in_background(context, [this, &kernel, &versions](const load::ActiveContext& active) {
    try {
      LoadedKernel& loaded = versions.full.kernel(kernel.name(), active);
      refuse_state(loaded.built(), versions.full.package().summary().name);
      kernel.check(loaded);
      publish(kernel, loaded, versions, active.ref(), true);
    } catch (const base::Error& error) {
      if (active.driver().usable() && !cancelled_)
        runtime_->log.warn(
            base::format("'{}' keeps its prebuilt code: {}", kernel.name(), error.what()));
      throw;
    }
  });
}

void Module::in_background(const load::ActiveContext& context,
                           std::function<void(const load::ActiveContext&)> task) {
  background_.run([&driver = context.driver(), ref = context.ref(), task = std::move(task)] {
    task(load::ActiveContext(driver, ref));
  });
}

void Module::prebuild(const std::vector<std::string>& names) {
  const load::ActiveContext context = activate();
  meet(context);
  for (const std::string& name : names) {
    in_background(context,
                  [&version = current().full, normal = spec::normal_name(name)](
                      const load::ActiveContext& active) { version.built(normal, active); });
  }
}

void Module::preload(const std::vector<std::string>& names) {
  const load::ActiveContext context = activate();
  meet(context);
  ModuleVersion& version = current().full;
  for (const std::string& name : names) {
    in_background(context,
                  [&version, normal = spec::normal_name(name)](const load::ActiveContext& active) {
                    version.kernel(normal, active);
                  });
  }
  if (!names.empty()) return;
  in_background(context, [this, &version](const load::ActiveContext& planning) {
    jit::CachedBuild& whole = version.built("", planning);
    for (compile::Groups& batch : whole.module().batches()) {
      in_background(planning, [&version, &whole,
                               groups = std::move(batch)](const load::ActiveContext& active) {
        version.load(whole, groups, active);
      });
    }
  });
}

bool Module::reload() {
  bool changed = false;
  base::Log::while_locked([&] {
    const std::lock_guard reloading(reloading_);
    changed = spec_ && reload_alone();
  });
  return changed;
}

bool Module::reload_alone() {
  std::string version;  // of the files; or why they cannot be read
  try {
    auto package = spec::resolve(*spec_).package;
    ModuleVersion& running = current().full;
    const std::string headers = running.edited_headers();
    const bool unchanged = package->summary() == running.package().summary() && headers.empty();
    if (unchanged) last_failure_.clear();
    version = jit::module_key(package->summary()).digest().hex() + headers;
    if (unchanged || version == last_failure_) return false;
    switch_to(std::make_unique<Versions>(*runtime_, std::move(package), cancelled_));
    last_failure_.clear();
    last_passing_failure_.clear();
    return true;
  } catch (const base::Error& error) {
    if (version.empty()) version = error.cause();
    // A compiler that died says nothing about these files, so they are tried again.
    const bool may_pass =
        error.code() == ANYSM_ERROR_COMPILER_FAILED || error.code() == ANYSM_ERROR_OUT_OF_MEMORY;
    if (std::exchange(may_pass ? last_passing_failure_ : last_failure_, version) == version) {
      return false;
    }
    throw;
  }
}

void Module::switch_to(std::unique_ptr<Versions> next) {
  const load::ActiveContext context = activate();
  meet(context);
  std::vector<std::pair<Kernel*, LoadedKernel*>> changes;
  std::unique_lock lock(mutex_);
  for (auto& item : kernels_) {
    if (item.second.was_ever_bound()) changes.emplace_back(&item.second, nullptr);
  }
  lock.unlock();
  for (auto& [kernel, loaded] : changes) {
    loaded = &next->full.kernel(kernel->name(), context);
    kernel->check(*loaded);
  }
  lock.lock();
  versions_.push_back(std::move(next));
  ++reload_count_;
  for (auto& item : kernels_) item.second.unbind_all();
  for (const auto& [kernel, loaded] : changes) kernel->bind(context.ref().id, *loaded);
}

}  // namespace anysm::launch
