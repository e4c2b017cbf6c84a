#include "compile/assemble.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/newest_isa.hpp"
#include "compile/result/warnings.hpp"
#include "cuda/binary/cubin.hpp"

namespace anysm::compile {
namespace {

struct Assembler {
  const cuda::Tool* tool;  // null for the driver
  arch::Isa isa;
  Compiler compiler;
};

std::vector<Assembler> assemblers(Pass pass, BuildContext& context) {
  std::vector<Assembler> found;
  for (const auto kind : {cuda::ToolKind::ptxas, cuda::ToolKind::nvjitlink}) {
    for (const cuda::Tool* tool : context.candidates(kind)) {
      found.push_back({tool, newest_isa(tool, context), {cuda::tool_name(kind), tool->version}});
    }
  }
  // Where a cubin is wanted, lowering for an older ptxas is better than PTX as written.
  if (context.needs_cubin && pass == Pass::as_written &&
      !context.candidates(cuda::ToolKind::ptxas).empty())
    return found;
  found.push_back({nullptr,
                   newest_isa(nullptr, context),
                   {kDriverCompiler, context.target.driver.value_or(arch::Cuda{})}});
  return found;
}

cuda::Outcome run_assembler(const cuda::Tool& tool, const PtxJob& job,
                            const ptx::Prepared& prepared, BuildContext& context) {
  const arch::Sm sm = assembler_sm(prepared, context);
  if (tool.kind == cuda::ToolKind::ptxas) {
    return context.assemble(tool, {.ptx = prepared.text,
                                   .name = job.module.name(),
                                   .sm = sm,
                                   .options = job.options.for_ptxas(),
                                   .may_be_followed = context.expects_more_ptx});
  }
  cuda::LinkJob link{
      {{cuda::LinkKind::ptx, job.module.name(), prepared.text}}, sm, job.options.for_nvjitlink()};
  for (const size_t kernel : prepared.kernels) {
    link.expected_kernels.emplace_back(job.module.kernels()[kernel].name);
  }
  return context.link(tool, std::move(link));
}

// A function beside the kernels is one that the linker could not fit to its caller.
bool is_whole_program(const std::string& cubin, const PtxJob& job) {
  return cuda::read_cubin(cubin, job.module.name()).functions.empty();
}

// Nothing if this tool is not the one for the job.
std::optional<Binary> assemble_with_tool(const Assembler& assembler, const PtxJob& job,
                                         const ptx::Prepared& prepared, BuildContext& context) {
  const cuda::Tool& tool = *assembler.tool;
  const bool is_linker = tool.kind == cuda::ToolKind::nvjitlink;
  if (is_linker && prepared.needs_subroutines) return std::nullopt;
  context.log.debug(base::format("assembling '{}' with {}", job.module.name(), tool.describe()));
  cuda::Outcome outcome = run_assembler(tool, job, prepared, context);
  if (outcome.built()) {
    if (is_linker && !is_whole_program(outcome.code, job)) return std::nullopt;
    context.record.note_use(tool);
    return cubin_binary(std::move(outcome.code), assembler.compiler, outcome.usage);
  }
  const std::string cause =
      base::format("{} rejects '{}' for {}:\n{}", tool.describe(), job.module.name(),
                   context.target.sm.name(), base::indent(outcome.log, "  "));
  if (outcome.rejection == cuda::Rejection::option) {
    throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, cause, "correct the option");
  }
  if (outcome.rejection == cuda::Rejection::input || outcome.rejection == cuda::Rejection::symbol) {
    context.record.note_use(tool);
    throw base::Error(ANYSM_ERROR_BAD_PTX, cause,
                      "correct the PTX, or the source that it came from");
  }
  return std::nullopt;
}

// cuLink hands out a cubin, which can be cached; a module load does not. Empty where it cannot.
std::string cubin_from_driver(const PtxJob& job, const ptx::Prepared& prepared,
                              const BuildContext& context) {
  if (!context.driver_link || prepared.needs_subroutines || prepared.target.suffix != 0 ||
      !job.options.extra.empty())
    return "";
  try {
    return context.driver_link({{cuda::kJitPtx, job.module.name(), prepared.text}},
                               job.options.jit);
  } catch (const base::Error& error) {
    if (error.code() != ANYSM_ERROR_LINK) throw;
    context.log.info(error.cause());
    return "";
  }
}

Binary assemble_with_driver(const Assembler& driver, const PtxJob& job, ptx::Prepared prepared,
                            BuildContext& context) {
  std::string cubin = cubin_from_driver(job, prepared, context);
  if (!cubin.empty() && is_whole_program(cubin, job))
    return cubin_binary(std::move(cubin), driver.compiler);
  context.record.wanted_tool = true;
  return {Binary::Kind::ptx, std::move(prepared.text), driver.compiler,
          arch::first_release_with(prepared.isa), job.options.for_driver()};
}

// What the tools have made of one piece of PTX so far.
struct Setbacks {
  // After a rejection only a newer release is worth a try. The driver compiles inside the host, so
  // it never gets what a tool has died of.
  bool allow(const Assembler& assembler) const {
    if (assembler.tool == nullptr) return !rejection && !failure;
    return (!rejection || assembler.tool->version > rejected_by) &&
           std::find(failed.begin(), failed.end(), assembler.tool) == failed.end();
  }

  std::optional<base::Error> refusal;  // anysm's own
  std::optional<base::Error> rejection;
  arch::Cuda rejected_by;
  std::optional<base::Error> failure;  // of a tool that had started on it
  std::vector<const cuda::Tool*> failed;
};

std::optional<Binary> try_tool(const Assembler& assembler, const PtxJob& job,
                               const ptx::Prepared& prepared, BuildContext& context,
                               Setbacks& setbacks) {
  try {
    return assemble_with_tool(assembler, job, prepared, context);
  } catch (const ToolFailure& failure) {
    setbacks.failed.push_back(assembler.tool);
    if (!setbacks.failure && failure.code() != ANYSM_ERROR_NO_COMPILER) setbacks.failure = failure;
  } catch (const base::Error& error) {
    if (error.code() != ANYSM_ERROR_BAD_PTX) throw;
    if (!setbacks.rejection) setbacks.rejection = error;
    setbacks.rejected_by = assembler.tool->version;
  }
  return std::nullopt;
}

Binary assemble_selection(const PtxJob& job, const ptx::Selection& selection,
                          BuildContext& context) {
  Setbacks setbacks;
  for (const Pass pass : {Pass::as_written, Pass::lowered}) {
    for (const Assembler& assembler : assemblers(pass, context)) {
      if (!setbacks.allow(assembler)) continue;
      ptx::Prepared prepared =
          ptx::prepare(job.module, job.goal(context, assembler.isa, pass), selection);
      if (!prepared.refused.empty()) {
        setbacks.refusal = prepared.refused[0].error;
      } else if (assembler.tool == nullptr) {
        return assemble_with_driver(assembler, job, std::move(prepared), context);
      } else if (auto binary = try_tool(assembler, job, prepared, context, setbacks)) {
        return std::move(*binary);
      }
    }
  }
  if (setbacks.failure) throw ToolFailure(*setbacks.failure);
  throw base::Error(setbacks.rejection ? *setbacks.rejection : *setbacks.refusal);
}

}  // namespace

ptx::Goal PtxJob::goal(const BuildContext& context, arch::Isa isa, Pass pass) const {
  return {context.target.feature_sm(),
          isa,
          flags.lower && pass != Pass::as_written,
          flags.assume_safe,
          !options.jit.line_info && !options.jit.debug_info,
          trust_header,
          context.limit,
          kernels_named(options.safe_kernels, context.safe_kernels),
          context.target.sm};
}

std::optional<base::Error> obstacle(const ptx::Assessment& assessment, Pass pass) {
  const auto refused = [](const ptx::Outcome& kernel) { return kernel.error.has_value(); };
  const std::vector<ptx::Outcome>& kernels = assessment.kernels;
  if (pass == Pass::no_kernel) return std::nullopt;
  if (pass == Pass::partial && !std::all_of(kernels.begin(), kernels.end(), refused))
    return std::nullopt;
  const auto first = std::find_if(kernels.begin(), kernels.end(), refused);
  return first == kernels.end() ? std::nullopt : first->error;
}

Judgement judge(const PtxJob& job, Pass pass, BuildContext& context) {
  std::optional<base::Error> first;
  std::vector<arch::Isa> tried;
  for (const Assembler& assembler : assemblers(pass, context)) {
    if (std::find(tried.begin(), tried.end(), assembler.isa) != tried.end()) continue;
    tried.push_back(assembler.isa);
    const ptx::Goal goal = job.goal(context, assembler.isa, pass);
    ptx::Assessment assessment = pass < Pass::partial ? ptx::assess_while_all_run(job.module, goal)
                                                      : ptx::assess(job.module, goal);
    std::optional<base::Error> error = obstacle(assessment, pass);
    for (const ptx::Outcome& kernel : assessment.kernels) {
      if (kernel.error) context.record.note_rejection(*kernel.error);
    }
    if (!error) {
      if (assembler.tool != nullptr) context.record.note_use(*assembler.tool);
      return {std::move(assessment), assembler.compiler};
    }
    if (!first) first = std::move(error);
  }
  throw base::Error(*first);
}

Binary assemble(const PtxJob& job, const ptx::Selection& selection, BuildContext& context) {
  try {
    return assemble_selection(job, selection, context);
  } catch (const base::Error& error) {
    if (error.code() != ANYSM_ERROR_BAD_PTX || selection.keep_lines) throw;
  }
  // Once more with the file's own line numbers, for the message.
  ptx::Selection numbered = selection;
  numbered.keep_lines = true;
  return assemble_selection(job, numbered, context);
}

arch::Sm assembler_sm(const ptx::Prepared& prepared, const BuildContext& context) {
  const arch::Sm gpu = context.target.sm;
  return {gpu.number, prepared.target.suffix != 0 ? prepared.target.suffix : gpu.suffix};
}

Binary cubin_binary(std::string cubin, Compiler compiler,
                    const std::vector<cuda::KernelUsage>& usage) {
  const arch::Cuda lowest_driver = lowest_driver_for_cubin(compiler.version);
  Binary binary{Binary::Kind::cubin, std::move(cubin), std::move(compiler), lowest_driver};
  for (const cuda::KernelUsage& kernel : usage)
    binary.spills.push_back({kernel.name, kernel.spill_store_bytes});
  return binary;
}

}  // namespace anysm::compile
