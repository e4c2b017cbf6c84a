#include "ptx/passes/obstacle.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace anysm::ptx {
namespace {

std::string describe_symbol(const Symbol& symbol) {
  const char* const kind = symbol.kind == Symbol::kernel     ? "kernel"
                           : symbol.kind == Symbol::function ? "function"
                                                             : "variable";
  return base::format("{} '{}'", kind, symbol.name);
}

std::string describe_sms(const Requirement& requirement) {
  if (requirement.only_on.empty()) return requirement.sm.name();
  return "sm_" + base::join(base::split(requirement.only_on, " "), " or sm_");
}

// The first ISA in which the GPU has the feature, which may be the first that can name the GPU.
arch::Isa isa_that_helps(const Requirement& requirement, arch::Sm gpu) {
  const arch::Sm named = requirement.only_on.empty() ? requirement.sm : arch::Sm{gpu.number, 'a'};
  const arch::Sm oldest_name = arch::spelled_for({12, 9}, named);
  return std::max(isa_needed(requirement, gpu),
                  arch::lowest_isa(oldest_name).value_or(arch::Isa{}));
}

base::Error isa_refusal(const std::string& subject, const std::string& place, const Goal& goal,
                        const Obstacle& obstacle) {
  const arch::Isa isa = isa_that_helps(obstacle.requirement, goal.sm);
  const arch::Cuda release = arch::first_release_with(isa);
  return {ANYSM_ERROR_COMPILER_TOO_OLD,
          base::format("{} needs PTX ISA {} on {}, and the assembler reads {} at most{}", subject,
                       isa.text(), goal.sm.name(), goal.isa.text(), place),
          base::format("install CUDA {} or newer, or {} or newer", release.text(),
                       arch::describe_driver(release))};
}

base::Error safety_refusal(const std::string& subject, const std::string& place, const Goal& goal,
                           const Obstacle& obstacle) {
  const char* const act = obstacle.kind == Obstacle::waiting_loop
                              ? "a loop waits on memory"
                              : "lanes of a warp must meet across a divergent branch";
  return {ANYSM_ERROR_UNSAFE_LOWERING,
          base::format(
              "{} may hang or go wrong on {}: {}, which needs the independent thread scheduling "
              "of sm_70{}",
              subject, goal.sm.name(), act, place),
          "add a variant for GPUs below sm_70; or, if lanes of one warp never wait for each other "
          "here, declare the kernel safe (the option --safe-kernel=NAME, or ANYSM_SAFE_KERNELS) or "
          "the whole module (--assume-safe)"};
}

}  // namespace

Obstacle::Kind kind_of_lack(const Requirement& requirement, arch::Sm gpu) {
  constexpr arch::Isa kAnyIsa{99, 0};
  return is_met(requirement, gpu, kAnyIsa) ? Obstacle::isa : Obstacle::feature;
}

base::Error refusal(const Index& index, const Goal& goal, const Obstacle& obstacle, SymbolId root) {
  const std::string subject = describe_symbol(index.symbols[root]);
  std::string place = base::format("\n  {}:{}: {}", index.name, obstacle.line, obstacle.what);
  if (obstacle.symbol != root) place += ", in " + describe_symbol(index.symbols[obstacle.symbol]);
  if (!obstacle.source.empty()) place += base::format(" (from {})", obstacle.source);
  const Requirement& requirement = obstacle.requirement;
  if (obstacle.kind == Obstacle::waiting_loop || obstacle.kind == Obstacle::divergent_meeting) {
    return safety_refusal(subject, place, goal, obstacle);
  }
  if (kind_of_lack(requirement, goal.sm) == Obstacle::isa)
    return isa_refusal(subject, place, goal, obstacle);
  const std::string sms = describe_sms(requirement);
  const char* const fix = requirement.feature.ends_with("shared memory")
                              ? "use dynamic shared memory, or add a variant that uses less"
                              : "add a variant that does without it";
  return {ANYSM_ERROR_UNSUPPORTED,
          base::format("{} cannot run on {}: it needs {}{}{}{}", subject, goal.sm.name(), sms,
                       requirement.feature.empty() ? "" : " for ", requirement.feature, place),
          obstacle.kind == Obstacle::lowered
              ? "turn lowering on, which can rewrite this code"
              : base::format("{}, or use a GPU that has {}", fix, sms)};
}

void reject_optix(const Index& index) {
  if (index.optix_call.empty()) return;
  throw base::Error(
      ANYSM_ERROR_OPTIX_PTX,
      base::format("{}:{}: this PTX is for OptiX: it calls {}, which CUDA does not have",
                   index.name, index.optix_line, index.optix_call),
      "give it to optixModuleCreate, and keep CUDA kernels in a file of their own");
}

}  // namespace anysm::ptx
