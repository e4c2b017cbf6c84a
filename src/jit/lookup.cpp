#include "jit/lookup.hpp"

#include <algorithm>
#include <set>

#include "base/strings.hpp"
#include "spec/name_match.hpp"

namespace anysm::jit {
namespace {

// Those that share the longest start with `wanted` come first, so that a typo's neighbour is shown.
std::string list_names(std::vector<std::string> names, const std::string& wanted) {
  constexpr size_t kShown = 20;
  const auto shared_start = [&](const std::string& name) {
    return std::mismatch(name.begin(), name.end(), wanted.begin(), wanted.end()).first -
           name.begin();
  };
  std::stable_sort(names.begin(), names.end(),
                   [&](const auto& a, const auto& b) { return shared_start(a) > shared_start(b); });
  const size_t hidden = names.size() - std::min(names.size(), kShown);
  names.resize(names.size() - hidden);
  if (names.empty()) return "it has none";
  return base::format("it has {}{}", base::join(names, ", "),
                      hidden == 0 ? "" : base::format(" and {} more", hidden));
}

// NVRTC says what a name means where there is source. In PTX and cubins there are only symbols.
const compile::KernelInfo* kernel_spelled_otherwise(CachedBuild& build, const std::string& name) {
  std::vector<const compile::KernelInfo*> found;
  spec::NameMatch best = spec::NameMatch::if_enumerators_agree;
  for (const compile::KernelInfo& kernel : build.find_or_build().kernels) {
    const spec::NameMatch match = spec::match_name(name, kernel.name);
    if (match < best) continue;
    if (match > best) found.clear();
    best = match;
    found.push_back(&kernel);
  }
  if (found.size() > 1) {
    std::vector<std::string> names;
    names.reserve(found.size());
    for (const compile::KernelInfo* kernel : found) names.push_back(kernel->name);
    throw base::Error(ANYSM_ERROR_NOT_FOUND,
                      base::format("'{}' could mean several kernels of '{}'; {}", name,
                                   build.name(), list_names(names, name)),
                      "use one of those names; compiled code has only the values of enumerators");
  }
  if (found.empty()) return nullptr;
  if (best == spec::NameMatch::if_enumerators_agree) {
    throw base::Error(ANYSM_ERROR_NOT_FOUND,
                      base::format("'{}' has only the values of enumerators, so it cannot tell "
                                   "whether '{}' is its '{}'",
                                   build.name(), name, found[0]->name),
                      base::format("write '{}' if that is what you mean", found[0]->name));
  }
  return found[0];
}

// They name no module or kernel, of which a tracing JIT has new ones all the time.
std::vector<std::string> causes_of_verdict(const compile::BuiltModule& built, arch::Sm gpu) {
  std::set<std::string> causes;
  for (const compile::KernelInfo& kernel : built.kernels) {
    for (const std::string& rule : kernel.rules)
      causes.insert(base::format("{} {}", gpu.name(), rule));
  }
  if (built.verdict == compile::Verdict::fallback) {
    causes.insert(base::format("{} variant {}", gpu.name(), built.variant));
  } else if (causes.empty()) {
    causes.insert(base::format("{} raised to {}", gpu.name(), built.cuda_arch));
  }
  return {causes.begin(), causes.end()};
}

}  // namespace

const compile::KernelInfo& runnable_kernel(CachedBuild& build, const std::string& name) {
  const compile::BuiltModule& built = build.find_or_build();
  const compile::KernelInfo* kernel = built.find_kernel(name);
  if (kernel == nullptr) kernel = kernel_spelled_otherwise(build, name);
  if (kernel == nullptr) {
    std::vector<std::string> names;
    names.reserve(built.kernels.size());
    for (const compile::KernelInfo& known : built.kernels) names.push_back(known.display_name());
    throw base::Error(
        ANYSM_ERROR_NOT_FOUND,
        base::format("'{}' has no kernel '{}'; {}", build.name(), name, list_names(names, name)),
        "use one of those names; write a template with its arguments, as in blur<float>");
  }
  if (const auto obstacle = kernel->obstacle_on(build.target())) {
    throw compile::cannot_build(build.name(), build.named_target(), *obstacle);
  }
  return *kernel;
}

const compile::VariableInfo& existing_variable(CachedBuild& build, const std::string& name) {
  const compile::BuiltModule& built = build.find_or_build();
  if (const compile::VariableInfo* variable = built.find_variable(name)) return *variable;
  std::vector<std::string> names;
  names.reserve(built.variables.size());
  for (const compile::VariableInfo& known : built.variables) names.push_back(known.name);
  throw base::Error(
      ANYSM_ERROR_NOT_FOUND,
      base::format("'{}' has no variable '{}'; {}", build.name(), name, list_names(names, name)),
      "use one of those names; the compiler may drop a static variable that no kernel uses");
}

void warn_of_verdict(CachedBuild& build, base::Log& log) {
  const compile::BuiltModule& built = build.find_or_build();
  for (const compile::Warning& warning : built.warnings)
    log.warn_once(warning.cause, base::format("'{}': {}", build.name(), warning.text));
  if (built.verdict == compile::Verdict::native) return;
  const arch::Target gpu = build.named_target();
  log.warn_once(causes_of_verdict(built, gpu.sm),
                base::format("'{}' {}{}: {}", build.name(),
                             built.verdict == compile::Verdict::lowered ? "is lowered for "
                                                                        : "falls back on ",
                             gpu.describe(), built.reason));
}

}  // namespace anysm::jit
