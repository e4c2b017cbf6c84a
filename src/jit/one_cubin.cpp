#include "jit/one_cubin.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/result/look_up.hpp"
#include "compile/twin.hpp"
#include "jit/lookup.hpp"
#include "spec/names.hpp"

namespace anysm::jit {
namespace {

template <class Items>
void sort_unique(Items& items) {
  std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

std::shared_ptr<const spec::Package> with_templates(std::shared_ptr<const spec::Package> package,
                                                    std::vector<std::string> kernels) {
  const auto is_unlisted = [&](const std::string& name) {
    return spec::needs_instantiating(package->summary(), name);
  };
  if (std::none_of(kernels.begin(), kernels.end(), is_unlisted)) return package;
  std::erase_if(kernels,
                [](const std::string& name) { return name.find('<') == std::string::npos; });
  sort_unique(kernels);
  return std::make_shared<spec::Package>(package, kernels);
}

// Inputs that need each other come as one cubin anyway, under the key that launches and `warm` use.
std::unique_ptr<CachedBuild> build_as_one(Runtime& runtime,
                                          const std::shared_ptr<const spec::Package>& package,
                                          const arch::Target& target, bool has_several_inputs) {
  auto plain = std::make_unique<CachedBuild>(runtime, package, target, Purpose::compile);
  if (!has_several_inputs) return plain;
  auto linked =
      std::make_unique<CachedBuild>(runtime, always_linked(*package), target, Purpose::compile);
  if (!plain->find() && linked->find()) return linked;
  plain->find_or_build();
  return std::move(plain->module().binaries.size() > 1 ? linked : plain);
}

// All, if none is named. Throws Error if one cannot run.
std::vector<const compile::KernelInfo*> runnable_kernels(const CachedBuild& build,
                                                         const compile::BuiltModule& built,
                                                         const std::vector<std::string>& names) {
  std::vector<const compile::KernelInfo*> kernels;
  kernels.reserve(names.size());
  for (const std::string& name : names)
    kernels.push_back(&compile::existing_kernel(built, build.name(), name));
  for (size_t at = 0; names.empty() && at < built.kernels.size(); ++at)
    kernels.push_back(&built.kernels[at]);
  for (const compile::KernelInfo* kernel : kernels) require_runnable(build, *kernel);
  return kernels;
}

Groups wanted_groups(CachedBuild& build, const std::vector<std::string>& names) {
  build.find_or_build();
  Groups groups = names.empty() ? build.module().all_groups() : Groups();
  for (const compile::KernelInfo* kernel : runnable_kernels(build, build.module(), names))
    groups.push_back(kernel->group);
  sort_unique(groups);
  return groups;
}

base::Error no_cubin_error(CachedBuild& build, const Trace& trace) {
  const compile::BuildContext context = build.new_context();
  build.runtime().search_again();
  if (trace.failure) return compile::cannot_build(build.name(), context.target, *trace.failure);
  const bool from_source = build.module().input == compile::BuiltFrom::source &&
                           context.candidates(cuda::ToolKind::nvrtc).empty();
  const base::Error missing =
      context.lack_of(from_source ? cuda::ToolKind::nvrtc : cuda::ToolKind::ptxas);
  std::string cause = missing.cause();
  if (!from_source && arch::lowest_isa(context.target.sm) &&
      !context.candidates(cuda::ToolKind::nvjitlink).empty()) {
    cause += "\nnvJitLink would give this code more registers than it needs";
  }
  cause += "\nno cubin can be made here; on that GPU, anysm would hand PTX to the driver";
  return compile::cannot_build(build.name(), context.target,
                               {missing.code(), cause, missing.fix()});
}

}  // namespace

std::vector<compile::KernelInfo> OneCubin::kernels() const {
  std::vector<compile::KernelInfo> held = built.kernels;
  std::erase_if(held, [&](const compile::KernelInfo& kernel) {
    return kernel.refusal ||
           !std::binary_search(cached->groups.begin(), cached->groups.end(), kernel.group);
  });
  return held;
}

OneCubin find_or_build_cubin(Runtime& runtime, const spec::Spec& spec, const arch::Target& target,
                             std::vector<std::string> kernels) {
  for (std::string& name : kernels) name = spec::normal_name(name);
  const auto package = with_templates(spec::resolve(spec).package, kernels);
  OneCubin made{build_as_one(runtime, package, target, spec.inputs.size() > 1)};
  Groups groups = wanted_groups(*made.build, kernels);
  if (!made.build->module().split && groups.size() > 1) {  // a package's or a variant's inputs
    made.build = build_as_one(runtime, package, target, true);
    groups = wanted_groups(*made.build, kernels);
  }
  made.cached = made.build->find_or_build(groups);
  made.built = made.build->module();
  made.built.take_outcomes(made.cached->binary->outcomes);
  for (const compile::KernelInfo* kernel : runnable_kernels(*made.build, made.built, kernels)) {
    if (const auto error = compile::lack_of_loader(*made.cached->binary, *kernel))
      throw compile::cannot_build(made.build->name(), made.build->named_target(), *error);
  }
  if (made.cached->binary->kind != compile::Binary::Kind::cubin) {
    throw no_cubin_error(*made.build, made.cached->trace);
  }
  warn_of_verdict(*made.build, *made.cached->binary);
  return made;
}

compile::LoweredModule lower(const spec::Spec& spec, compile::BuildContext& context,
                             std::vector<std::string> kernels) {
  for (std::string& name : kernels) name = spec::normal_name(name);
  const auto package = with_templates(spec::resolve(spec).package, kernels);
  compile::LoweredModule lowered = compile::lower_module(package->spec(), context, kernels);
  for (const compile::Warning& warning : lowered.built.warnings)
    context.log.warn_once(warning.cause,
                          base::format("'{}': {}", package->summary().name, warning.text));
  return lowered;
}

std::shared_ptr<const spec::Package> always_linked(const spec::Package& package) {
  spec::ResolvedSpec linked = package.spec();
  linked.flags.always_link = true;
  return std::make_shared<spec::Package>(std::move(linked));
}

}  // namespace anysm::jit
