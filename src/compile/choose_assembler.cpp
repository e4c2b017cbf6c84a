#include "compile/choose_assembler.hpp"

#include <algorithm>

#include "compile/newest_isa.hpp"
#include "compile/result/look_up.hpp"

namespace anysm::compile {

ptx::Goal PtxJob::goal(const BuildContext& context, arch::Isa isa) const {
  const bool is_result = context.output == Output::ptx;
  return {.sm = context.target.feature_sm(),
          .isa = isa,
          .lower = flags.lower,
          .assume_safe = flags.assume_safe,
          .drop_line_info = !is_result && !options.jit.line_info && !options.jit.debug_info,
          .trust_header = false,
          .limit = context.limit,
          .is_declared_safe = kernels_named(options.safe_kernels, context.safe_kernels),
          .real_sm = context.target.sm,
          .allows_optix = is_result,
          .spilling_threads = options.twin_threads,
          .linked = linked,
          .after_pass = context.after_pass};
}

// After a rejection only a newer release is worth a try. The driver compiles inside the host, so it
// never gets what a tool has died of.
bool AssemblerChoice::Setbacks::allow(const Assembler& assembler) const {
  if (assembler.tool == nullptr) return !rejection && !failure;
  return (!rejection || assembler.tool->version > rejected_by) &&
         std::ranges::count(out, assembler.tool) == 0;
}

std::vector<Assembler> AssemblerChoice::assemblers(Leeway leeway) const {
  if (job_.only) return {*job_.only};
  std::vector<Assembler> found;
  for (const auto kind : {cuda::ToolKind::ptxas, cuda::ToolKind::nvjitlink}) {
    for (const cuda::Tool* tool : context_.candidates(kind))
      found.push_back({tool, newest_isa(tool, context_), Compiler::of(*tool)});
  }
  // Where a cubin is wanted, lowering for an older ptxas is better than PTX as written.
  const bool has_ptxas = !found.empty() && found[0].compiler.kind == Compiler::ptxas;
  if (context_.output == Output::cubin && leeway == Leeway::as_written && has_ptxas) return found;
  found.push_back({nullptr,
                   newest_isa(nullptr, context_),
                   {Compiler::driver, context_.target.driver.value_or(arch::Cuda{})}});
  return found;
}

std::optional<base::Error> AssemblerChoice::obstacle(const ptx::Fitted& fitted,
                                                     Leeway leeway) const {
  if (leeway == Leeway::no_kernel) return std::nullopt;
  const auto is_refused = [](const ptx::Outcome& kernel) { return kernel.error.has_value(); };
  const auto refused = std::ranges::find_if(fitted.kernels, is_refused);
  if (refused != fitted.kernels.end() &&
      (leeway != Leeway::partial || std::ranges::all_of(fitted.kernels, is_refused)))
    return refused->error;
  // A function that is left out fails the link if a kernel needs it. An image has many that none
  // does.
  if (fitted.library.error && job_.selection.exports && !job_.flags.is_image)
    return fitted.library.error;
  return leeway == Leeway::as_written ? fitted.why_lowered : std::nullopt;
}

Attempt<PtxPlan> AssemblerChoice::best(Leeway leeway) {
  std::optional<base::Error> first;
  std::optional<arch::Isa> too_old;  // what did not fit this ISA does not fit an older one
  const Setbacks* met = nullptr;
  for (const Assembler& assembler : assemblers(leeway)) {
    if (assembler.isa <= too_old) continue;
    ptx::Goal goal = job_.goal(context_, assembler.isa);
    goal.trust_header = job_.may_trust_header && leeway == Leeway::as_written;
    const bool rests_on_header = ptx::header_fits(*job_.module, goal);
    const Setbacks& setbacks = setbacks_.at(rests_on_header ? 1 : 0);
    if (setbacks.failure || setbacks.rejection) met = &setbacks;
    if (!setbacks.allow(assembler)) continue;

    std::shared_ptr<const ptx::Fitted>& fitted = fits_.at(rests_on_header ? 1 : 0)[assembler.isa];
    if (!fitted)
      fitted = std::make_shared<ptx::Fitted>(ptx::fit(*job_.module, goal, job_.selection));
    context_.record.wanted_tool |= fitted->is_limited_by_isa;
    context_.record.wanted_driver |= fitted->is_limited_by_isa;
    if (std::optional<base::Error> error = obstacle(*fitted, leeway)) {
      if (!first) first = error;
      too_old = assembler.isa;
      if (!fitted->is_limited_by_isa && !fitted->first_refusal()) break;
      continue;
    }
    // A linker gives whole-program code only where there are no subroutines.
    if (!job_.only && assembler.compiler.kind == Compiler::nvjitlink && fitted->needs_subroutines)
      continue;
    return PtxPlan{&job_, assembler, fitted, rests_on_header, this};
  }
  if (met != nullptr) return met->failure ? *met->failure : *met->rejection;
  return first.value_or(context_.lack_of(cuda::ToolKind::ptxas));
}

void AssemblerChoice::rule_out(const PtxPlan& plan, const Setback& setback) {
  Setbacks& setbacks = setbacks_.at(plan.rests_on_header ? 1 : 0);
  setbacks.out.push_back(plan.assembler.tool);
  if (setback.kind == Setback::rejected) {
    if (!setbacks.rejection) setbacks.rejection = setback.error;
    setbacks.rejected_by = plan.assembler.compiler.version;
  } else if (setback.kind == Setback::failed) {
    for (Setbacks& either : setbacks_) {
      either.out.push_back(plan.assembler.tool);
      if (!either.failure && setback.error->code() != ANYSM_ERROR_NO_COMPILER)
        either.failure = setback.error;
    }
  }
}

}  // namespace anysm::compile
