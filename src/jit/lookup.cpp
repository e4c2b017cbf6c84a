#include "jit/lookup.hpp"

#include <set>

#include "base/strings.hpp"

namespace anysm::jit {

void require_runnable(const CachedBuild& build, const compile::KernelInfo& kernel) {
  if (const auto obstacle = kernel.obstacle_on(build.target()))
    throw compile::cannot_build(build.name(), build.named_target(), *obstacle);
}

void warn_of_verdict(const CachedBuild& build, const compile::Binary& binary) {
  const compile::BuiltModule& built = build.module();
  base::Log& log = build.runtime().log;
  for (const compile::Warning& warning : built.warnings)
    log.warn_once(warning.cause, base::format("'{}': {}", build.name(), warning.text));
  if (built.verdict == compile::Verdict::native && binary.outcomes.empty()) return;
  // A kernel that spills has a warning of its own, at the launch that does.
  const auto is_spilling = [](const compile::KernelOutcome& outcome) {
    return outcome.needs.must_spill || outcome.needs.leading_shared_bytes != 0;
  };
  if (!binary.outcomes.empty() && std::ranges::all_of(binary.outcomes, is_spilling) &&
      built.verdict != compile::Verdict::fallback)
    return;

  std::set<std::string> rules;
  for (const compile::KernelInfo& kernel : built.kernels)
    rules.insert(kernel.rules.begin(), kernel.rules.end());
  std::string reason = built.reason;
  const bool reason_has_rules = !rules.empty();
  for (const compile::KernelOutcome& outcome : binary.outcomes)
    rules.insert(outcome.rules.begin(), outcome.rules.end());
  if (!rules.empty() && !reason_has_rules)
    reason += (reason.empty() ? "" : "; ") + compile::describe_rules(rules);
  if (reason.empty()) return;

  // Causes name no module or kernel, of which a tracing JIT has new ones all the time.
  const arch::Target gpu = build.named_target();
  const bool falls_back = built.verdict == compile::Verdict::fallback;
  std::vector<std::string> causes(rules.begin(), rules.end());
  if (falls_back) causes.push_back("variant " + built.variant);
  if (causes.empty()) causes.push_back(base::format("raised to {}", built.cuda_arch));
  for (std::string& cause : causes) cause.insert(0, gpu.sm.name() + ' ');
  log.warn_once(causes, base::format("'{}' {} {}: {}", build.name(),
                                     falls_back ? "falls back on" : "is lowered for",
                                     gpu.describe(), reason));
}

}  // namespace anysm::jit
