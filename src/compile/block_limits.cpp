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
std::optional<cuda::Cubin> assemble_as_written(const PtxJob& job,
                                               const std::vector<size_t>& kernels,
                                               BuildContext& context) {
  const int wanted = std::max(job.module->target().number, context.target.feature_sm().number);
  for (const int number : {wanted, std::min(wanted, 90), std::min(wanted, 86)}) {
    for (const cuda::Tool& tool : context.tools) {
      if (tool.kind == cuda::ToolKind::nvrtc || !may_serve(tool, {{number}})) continue;
      const ptx::Fitted fitted = ptx::fit(*job.module,
                                          {.sm = {number},
                                           .isa = newest_isa(&tool, context),
                                           .assume_safe = true,
                                           .drop_line_info = true,
                                           .trust_header = false,
                                           .limit = context.limit},
                                          {.kernels = kernels});
      const Attempt<cuda::Outcome> outcome = attempt([&] {
        return Attempt(run_assembler(tool, job, fitted, {number, fitted.target.suffix}, context));
      });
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

BlockLimits block_limits(const PtxPlan& plan, const cuda::Cubin* cubin, BuildContext& context) {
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
  const std::optional<cuda::Cubin> original = assemble_as_written(*plan.job, kernels, context);
  BlockLimits limits;
  for (const size_t kernel : kernels) {
    const unsigned threads = original ? threads_that_fit(*original, name_of(kernel)) : kMostThreads;
    if (threads > threads_now(kernel)) limits.emplace(name_of(kernel), threads);
  }
  return limits;
}

}  // namespace anysm::compile
