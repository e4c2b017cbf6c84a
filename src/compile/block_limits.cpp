#include "compile/block_limits.hpp"

#include <algorithm>

#include "compile/assemble.hpp"
#include "compile/newest_isa.hpp"

namespace anysm::compile {
namespace {

constexpr unsigned kMostThreads = 1024;

// Each of four schedulers has a quarter of the 65,536 registers, and hands them out by eights.
unsigned threads_that_fit(const cuda::Cubin& cubin, std::string_view name) {
  const cuda::CubinKernel* const kernel = cubin.find_kernel(name);
  if (kernel == nullptr || kernel->registers == 0) return kMostThreads;
  return std::min(kMostThreads, 512 / ((kernel->registers + 7) / 8 * 8) * 128);
}

bool is_at_risk(const ptx::Outcome& kernel) {
  return kernel.verdict == ptx::Verdict::lowered && kernel.lacks_block_limit &&
         !kernel.needs.must_spill;
}

// For the SM that they were compiled for, or else for the newest that a tool has.
std::optional<cuda::Cubin> build_as_written(const PtxJob& job, const BuildOriginal& build,
                                            BuildContext& context) {
  const int wanted = std::max(job.module->target().number, context.target.feature_sm().number);
  for (const int number : {wanted, std::min(wanted, 90), std::min(wanted, 86)}) {
    for (const cuda::Tool& tool : context.tools) {
      if (tool.kind == cuda::ToolKind::nvrtc || !may_serve(tool, {{number}})) continue;
      const Attempt<cuda::Outcome> outcome = attempt([&] { return Attempt(build(tool, number)); });
      if (outcome && outcome->built()) return cuda::read_cubin(outcome->code, job.module->name());
    }
  }
  context.record.wanted_tool = true;
  return std::nullopt;
}

}  // namespace

bool may_need_block_limits(const PtxPlan& plan) {
  return plan.job->options.jit.max_registers == 0 &&
         std::ranges::any_of(plan.fitted->kernels, is_at_risk);
}

PtxPlan within_limits(PtxPlan plan, BlockLimits limits, const BuildContext& context) {
  if (limits.empty()) return plan;
  ptx::Goal goal = plan.job->goal(context, plan.assembler.isa);
  goal.block_limits = std::move(limits);
  plan.fitted =
      std::make_shared<ptx::Fitted>(ptx::fit(*plan.job->module, goal, plan.job->selection));
  return plan;
}

ptx::Fitted fit_as_written(const PtxJob& job, const ptx::Selection& selection, int sm,
                           const cuda::Tool& tool, BuildContext& context) {
  return ptx::fit(*job.module,
                  {.sm = {sm},
                   .isa = newest_isa(&tool, context),
                   .assume_safe = true,
                   .drop_line_info = true,
                   .trust_header = false,
                   .limit = context.limit},
                  selection);
}

BlockLimits block_limits(const PtxPlan& plan, const cuda::Cubin* cubin, BuildContext& context,
                         const BuildOriginal& build_original) {
  const auto name_of = [&](size_t kernel) { return plan.job->module->kernels()[kernel].name; };
  const auto threads_now = [&](size_t kernel) {
    return cubin != nullptr ? threads_that_fit(*cubin, name_of(kernel)) : 0;
  };
  std::vector<size_t> kernels;
  for (const ptx::Outcome& outcome : plan.fitted->kernels) {
    if (is_at_risk(outcome) && threads_now(outcome.kernel) < kMostThreads)
      kernels.push_back(outcome.kernel);
  }
  if (kernels.empty()) return {};
  const BuildOriginal assemble_alone = [&](const cuda::Tool& tool, int sm) {
    const ptx::Fitted fitted = fit_as_written(*plan.job, {.kernels = kernels}, sm, tool, context);
    return run_assembler(tool, *plan.job, fitted, {sm, fitted.target.suffix}, context);
  };
  const std::optional<cuda::Cubin> original =
      build_as_written(*plan.job, build_original ? build_original : assemble_alone, context);
  BlockLimits limits;
  for (const size_t kernel : kernels) {
    const unsigned threads = original ? threads_that_fit(*original, name_of(kernel)) : kMostThreads;
    if (threads > threads_now(kernel)) limits.emplace(name_of(kernel), threads);
  }
  return limits;
}

}  // namespace anysm::compile
