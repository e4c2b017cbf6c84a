#include "compile/trim.hpp"

#include <algorithm>

#include "compile/assemble.hpp"
#include "compile/quick_source.hpp"
#include "spec/nvcc_options.hpp"

namespace anysm::compile {
namespace {

constexpr ptrdiff_t kFewestToTrim = 100;
// This much assembles in 0.1 s, and headers with that many constants take over 1 s to parse.
constexpr size_t kLargestToTrim = 32 << 10;

// NVRTC may pass any other option on to its own assembler in a way that we do not know.
bool is_known_to_ptxas(const std::string& option) {
  constexpr std::array<std::string_view, 10> kKnown{"D",
                                                    "U",
                                                    "std",
                                                    "default-device",
                                                    "use_fast_math",
                                                    "lineinfo",
                                                    "generate-line-info",
                                                    "maxrregcount",
                                                    "ptxas-options",
                                                    "diag-"};
  const std::string name = option.substr(std::min(option.find_first_not_of('-'), option.size()));
  return std::any_of(kKnown.begin(), kKnown.end(),
                     [&](std::string_view known) { return name.starts_with(known); });
}

// One that assembles the job's PTX as NVRTC itself would, if there is any.
const cuda::Tool* matching_ptxas(const SourceJob& job, const cuda::Tool& nvrtc,
                                 BuildContext& context) {
  const std::vector<std::string> options = spec::options_for_nvrtc(job.input.options);
  if (!std::all_of(options.begin(), options.end(), is_known_to_ptxas)) return nullptr;
  for (const cuda::Tool* tool : context.candidates(cuda::ToolKind::ptxas)) {
    if (tool->version == nvrtc.version) return tool;
  }
  return nullptr;
}

// Nothing if that is not worth it.
std::optional<std::string> without_constants(const std::string& text, const std::string& name,
                                             base::Log& log) {
  try {
    const ptx::Module module = ptx::Module::parse(text, name);
    const std::vector<ptx::Variable>& variables = module.variables();
    const auto is_constant = [](const ptx::Variable& one) { return !one.is_state; };
    if (std::count_if(variables.begin(), variables.end(), is_constant) < kFewestToTrim) {
      return std::nullopt;
    }
    ptx::Selection used = ptx::Selection::whole(module);
    used.keep_lines = false;
    ptx::Prepared prepared = ptx::prepare(module, {module.target(), module.isa(), false}, used);
    if (prepared.refused.empty() && prepared.text.size() <= kLargestToTrim) {
      return std::move(prepared.text);
    }
  } catch (const base::Error& error) {
    log.info("keeping the library's constants: " + error.cause());
  }
  return std::nullopt;
}

std::string ptx_name(const SourceJob& job) { return job.input.source()->name + ".ptx"; }

cuda::Outcome run_ptxas(const SourceJob& job, const std::string& text, const cuda::Tool& ptxas,
                        BuildContext& context) {
  return context.assemble(ptxas, {text, ptx_name(job), job.sm, false,
                                  spec::assembler_options(job.input.options).for_ptxas()});
}

// NVRTC stops at PTX, so that it does not assemble constants that are then trimmed. Nothing if
// ptxas cannot finish the job.
std::optional<cuda::NvrtcResult> assemble_once(const SourceJob& job, const cuda::Tool& nvrtc,
                                               const cuda::Tool& ptxas, BuildContext& context) {
  SourceJob front = job;
  front.output = cuda::NvrtcOutput::ptx;
  front.adds_lines = false;
  cuda::NvrtcResult result = run_source_job(front, nvrtc, context);
  if (!result.built()) return result;
  result.ptx = std::move(result.code);
  const auto trimmed = without_constants(result.ptx, ptx_name(job), context.log);
  try {
    cuda::Outcome outcome = run_ptxas(job, trimmed ? *trimmed : result.ptx, ptxas, context);
    if (outcome.rejection == cuda::Rejection::input) {
      return cuda::NvrtcResult{cuda::rejected(cuda::Rejection::assembler, outcome.log)};
    }
    if (!outcome.built()) return std::nullopt;
    if (!outcome.log.empty()) context.log.info(outcome.log);
    result.code = std::move(outcome.code);
    result.usage = std::move(outcome.usage);
    return result;
  } catch (const ToolFailure& failure) {
    context.log.info("leaving the cubin to NVRTC: " + failure.cause());
    return std::nullopt;
  }
}

void assemble_again(cuda::NvrtcResult& result, const SourceJob& job, const cuda::Tool& nvrtc,
                    BuildContext& context) {
  const auto trimmed = without_constants(result.ptx, ptx_name(job), context.log);
  const cuda::Tool* ptxas = trimmed ? matching_ptxas(job, nvrtc, context) : nullptr;
  if (ptxas == nullptr) return;
  try {
    cuda::Outcome outcome = run_ptxas(job, *trimmed, *ptxas, context);
    if (!outcome.built()) return;
    result.code = std::move(outcome.code);
    result.usage = std::move(outcome.usage);
  } catch (const base::Error& error) {
    if (error.code() == ANYSM_ERROR_CANCELLED) throw;
    context.log.info("keeping NVRTC's own cubin: " + error.cause());
  }
}

}  // namespace

cuda::NvrtcResult compile_and_trim(const SourceJob& job, const cuda::Tool& nvrtc,
                                   BuildContext& context) {
  const cuda::Tool* ptxas =
      has_slow_headers(*job.input.source()) ? matching_ptxas(job, nvrtc, context) : nullptr;
  if (ptxas != nullptr) {
    std::optional<cuda::NvrtcResult> result = assemble_once(job, nvrtc, *ptxas, context);
    return result ? std::move(*result) : run_source_job(job, nvrtc, context);
  }
  cuda::NvrtcResult result = run_source_job(job, nvrtc, context);
  if (result.built()) assemble_again(result, job, nvrtc, context);
  return result;
}

}  // namespace anysm::compile
