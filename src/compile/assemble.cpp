#include "compile/assemble.hpp"

#include "base/strings.hpp"
#include "compile/block_limits.hpp"
#include "compile/result/list_contents.hpp"
#include "cuda/binary/cubin.hpp"

namespace anysm::compile {
namespace {

// A function beside the kernels is one that the linker could not fit to its caller.
bool is_whole_program(const std::string& cubin, const PtxPlan& plan) {
  return cuda::read_cubin(cubin, plan.job->module->name()).functions.empty();
}

// The assembler counts the lines of what was cut out, and the user has the whole file.
std::string with_input_lines(std::string log, const ptx::Fitted& fitted) {
  constexpr std::string_view kMark = ", line ";
  for (size_t at = 0; (at = log.find(kMark, at)) != std::string::npos;) {
    at += kMark.size();
    const size_t digits = log.find_first_not_of("0123456789", at) - at;
    if (const auto line = base::parse_unsigned(std::string_view(log).substr(at, digits)))
      log.replace(at, digits, std::to_string(fitted.input_line(static_cast<uint32_t>(*line))));
  }
  return log;
}

std::variant<Binary, Setback> assemble_with_tool(const PtxPlan& plan, BuildContext& context) {
  const cuda::Tool& tool = *plan.assembler.tool;
  Attempt<cuda::Outcome> outcome = attempt([&] {
    return Attempt(
        run_assembler(tool, *plan.job, *plan.fitted, assembler_sm(*plan.fitted, context), context));
  });
  if (!outcome) return Setback{Setback::failed, outcome.error()};
  if (outcome->built()) {
    if (tool.kind == cuda::ToolKind::nvjitlink && !is_whole_program(outcome->code, plan))
      return Setback();
    context.record.note_use(tool);
    return cubin_binary(std::move(outcome->code), plan.assembler.compiler, outcome->usage);
  }
  const std::string cause = base::format(
      "{} rejects '{}' for {}:\n{}", tool.describe(), plan.job->module->name(),
      context.target.sm.name(), base::indent(with_input_lines(outcome->log, *plan.fitted), "  "));
  if (outcome->rejection == cuda::Rejection::option)
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, cause, "correct the option");
  if (outcome->rejection != cuda::Rejection::input && outcome->rejection != cuda::Rejection::symbol)
    return Setback();
  context.record.note_use(tool);
  return Setback{
      Setback::rejected,
      base::Error(ANYSM_ERROR_BAD_PTX, cause, "correct the PTX, or the source that it came from")};
}

// cuLink hands out a cubin, which can be cached; a module load does not. Empty where it cannot.
std::string cubin_from_driver(const PtxPlan& plan, const BuildContext& context) {
  const ptx::Fitted& fitted = *plan.fitted;
  if (!context.driver_link || context.output == Output::ptx || fitted.needs_subroutines ||
      fitted.target.suffix != 0 || !plan.job->options.extra.empty())
    return "";
  try {
    return context.driver_link({{cuda::kJitPtx, plan.job->module->name(), fitted.text}},
                               plan.job->options.jit);
  } catch (const base::Error& error) {
    if (error.code() != ANYSM_ERROR_LINK) throw;
    context.log.info(error.cause());
    return "";
  }
}

Binary assemble_with_driver(const PtxPlan& plan, BuildContext& context) {
  std::string cubin = cubin_from_driver(plan, context);
  if (!cubin.empty() && is_whole_program(cubin, plan))
    return cubin_binary(std::move(cubin), plan.assembler.compiler);
  context.record.wanted_tool = true;
  return {Binary::Kind::ptx, plan.fitted->text, plan.assembler.compiler,
          arch::first_release_with(plan.fitted->isa), plan.job->options.for_driver()};
}

std::variant<Binary, Setback> assemble_within(BlockLimits limits, PtxPlan plan,
                                              BuildContext& context) {
  plan = within_limits(std::move(plan), std::move(limits), context);
  return plan.assembler.tool != nullptr ? assemble_with_tool(plan, context)
                                        : assemble_with_driver(plan, context);
}

// Lowered products nearly always need more registers, and take long to assemble, so they get their
// limits first. Other kernels seldom do.
std::variant<Binary, Setback> assemble_for_same_blocks(const PtxPlan& plan, BuildContext& context) {
  const bool may_need_limits = context.output != Output::ptx && may_need_block_limits(plan);
  if (may_need_limits && plan.fitted->imitates_tensor_cores)
    return assemble_within(block_limits(plan, nullptr, context), plan, context);
  std::variant<Binary, Setback> made = assemble_within({}, plan, context);
  const auto* const binary = std::get_if<Binary>(&made);
  if (!may_need_limits || binary == nullptr || binary->kind != Binary::Kind::cubin) return made;
  const cuda::Cubin cubin = cuda::read_cubin(binary->code, plan.job->module->name());
  BlockLimits limits = block_limits(plan, &cubin, context);
  if (limits.empty()) return made;
  return assemble_within(std::move(limits), plan, context);
}

}  // namespace

cuda::Outcome run_assembler(const cuda::Tool& tool, const PtxJob& job, const ptx::Fitted& fitted,
                            arch::Sm sm, BuildContext& context) {
  const ptx::Module& module = *job.module;
  context.log.debug(base::format("assembling '{}' with {}", module.name(), tool.describe()));
  if (tool.kind == cuda::ToolKind::ptxas) {
    return context.assemble(tool, {.ptx = fitted.text,
                                   .name = module.name(),
                                   .sm = sm,
                                   .options = job.options.for_ptxas(),
                                   .may_be_followed = context.expects_more_ptx});
  }
  cuda::LinkJob link{
      {{cuda::LinkKind::ptx, module.name(), fitted.text}}, sm, job.options.for_nvjitlink()};
  for (const ptx::Outcome& outcome : fitted.kernels) {
    if (!outcome.error) link.expected_kernels.emplace_back(module.kernels()[outcome.kernel].name);
  }
  return context.link(tool, std::move(link));
}

std::variant<Binary, Setback> assemble(const PtxPlan& plan, BuildContext& context) {
  std::variant<Binary, Setback> made = assemble_for_same_blocks(plan, context);
  if (auto* const binary = std::get_if<Binary>(&made)) {
    binary->outcomes = outcomes_of(*plan.job->module, *plan.fitted);
    binary->is_all_known = plan.fitted->is_all_known;
  }
  return made;
}

Binary assemble_best(AssemblerChoice& choice, std::span<const Leeway> leeways,
                     BuildContext& context) {
  for (size_t step = 0;;) {
    const Attempt<PtxPlan> plan = choice.best(leeways[step]);
    if (!plan) {
      if (++step < leeways.size()) continue;
      throw base::Error(plan.error());
    }
    std::variant<Binary, Setback> made = assemble(*plan, context);
    if (auto* const binary = std::get_if<Binary>(&made)) return std::move(*binary);
    choice.rule_out(*plan, std::get<Setback>(made));
  }
}

arch::Sm assembler_sm(const ptx::Fitted& fitted, const BuildContext& context) {
  const arch::Sm gpu = context.target.sm;
  return {gpu.number, fitted.target.suffix != 0 ? fitted.target.suffix : gpu.suffix};
}

Binary cubin_binary(std::string cubin, Compiler compiler,
                    const std::vector<cuda::KernelUsage>& usage) {
  const arch::Cuda lowest_driver = lowest_driver_for_cubin(compiler.version);
  Binary binary{Binary::Kind::cubin, std::move(cubin), compiler, lowest_driver};
  for (const cuda::KernelUsage& kernel : usage)
    binary.spills.push_back({kernel.name, kernel.spill_store_bytes});
  return binary;
}

}  // namespace anysm::compile
