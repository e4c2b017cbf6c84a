#include "compile/source/trim_constants.hpp"

#include <algorithm>

#include "compile/source/slow_headers.hpp"
#include "ptx/prepare.hpp"
#include "spec/nvcc_options.hpp"
#include "spec/options.hpp"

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

std::string ptx_name(const SourceJob& job) { return job.input.source()->name + ".ptx"; }

// Nothing if that is not worth it.
std::optional<std::string> without_constants(const ptx::Module* module, base::Log& log) {
  const auto is_constant = [](const ptx::Variable& one) { return !one.is_state; };
  if (module == nullptr ||
      std::ranges::count_if(module->variables(), is_constant) < kFewestToTrim) {
    return std::nullopt;
  }
  try {
    ptx::Selection used = ptx::Selection::whole(*module);
    used.keep_lines = false;
    ptx::Prepared prepared = ptx::prepare(*module, {module->target(), module->isa(), false}, used);
    if (prepared.refused.empty() && prepared.text.size() <= kLargestToTrim) {
      return std::move(prepared.text);
    }
  } catch (const base::Error& error) {
    log.info("keeping the library's constants: " + error.cause());
  }
  return std::nullopt;
}

cuda::PtxasJob ptxas_job(const SourceJob& job, std::string_view text) {
  return {text, ptx_name(job), job.sm, false,
          spec::assembler_options(job.input.options).for_ptxas()};
}

void take_cubin(cuda::Outcome assembled, cuda::NvrtcResult& result) {
  result.code = std::move(assembled.code);
  result.usage = std::move(assembled.usage);
}

// NVRTC stops at PTX, so that it does not assemble constants that are then trimmed. Nothing if
// ptxas cannot finish the job.
std::optional<SourceResult> assemble_once(const SourceJob& job, const cuda::Tool& nvrtc,
                                          const cuda::Tool& ptxas, BuildContext& context) {
  cuda::PtxasJob back = ptxas_job(job, {});
  back.may_be_followed = context.expects_more_ptx;
  if (back.may_be_followed) cuda::Ptxas(ptxas, context.compilers).expect_job(back);
  SourceJob front = job;
  front.output = cuda::NvrtcOutput::ptx;
  front.adds_lines = false;
  SourceResult result{run_source_job(front, nvrtc, context)};
  if (!result.built()) return result;
  result.cubin_ptx = index_if_possible(result.code, job, context.log);
  const auto trimmed = without_constants(result.cubin_ptx.get(), context.log);
  back.ptx = trimmed ? *trimmed : result.code;
  try {
    cuda::Outcome outcome = context.assemble(ptxas, std::move(back));
    if (outcome.rejection == cuda::Rejection::input) {
      return SourceResult{{cuda::rejected(cuda::Rejection::assembler, outcome.log)}};
    }
    if (!outcome.built()) return std::nullopt;
    if (!outcome.log.empty()) context.log.info(outcome.log);
    take_cubin(std::move(outcome), result);
    return result;
  } catch (const ToolFailure& failure) {
    context.log.info("leaving the cubin to NVRTC: " + failure.cause());
    return std::nullopt;
  }
}

void assemble_again(SourceResult& result, const SourceJob& job, const cuda::Tool& nvrtc,
                    BuildContext& context) {
  const auto trimmed = without_constants(result.cubin_ptx.get(), context.log);
  const cuda::Tool* ptxas = trimmed ? matching_ptxas(job, nvrtc, context) : nullptr;
  if (ptxas == nullptr) return;
  try {
    cuda::Outcome outcome = context.assemble(*ptxas, ptxas_job(job, *trimmed));
    if (outcome.built()) take_cubin(std::move(outcome), result);
  } catch (const base::Error& error) {
    if (error.code() == ANYSM_ERROR_CANCELLED) throw;
    context.log.info("keeping NVRTC's own cubin: " + error.cause());
  }
}

}  // namespace

std::shared_ptr<const ptx::Module> index_if_possible(const std::string& text, const SourceJob& job,
                                                     base::Log& log) {
  try {
    return std::make_shared<ptx::Module>(ptx::Module::parse(text, ptx_name(job)));
  } catch (const base::Error& error) {
    log.info("going without an index of NVRTC's PTX: " + error.cause());
    return nullptr;
  }
}

SourceResult compile_and_trim(const SourceJob& job, const cuda::Tool& nvrtc,
                              BuildContext& context) {
  const cuda::Tool* ptxas =
      has_slow_headers(*job.input.source()) ? matching_ptxas(job, nvrtc, context) : nullptr;
  if (ptxas != nullptr) {
    if (auto result = assemble_once(job, nvrtc, *ptxas, context)) return std::move(*result);
  }
  SourceResult result{run_source_job(job, nvrtc, context)};
  if (!result.built()) return result;
  result.cubin_ptx = index_if_possible(result.ptx, job, context.log);
  if (ptxas == nullptr) assemble_again(result, job, nvrtc, context);
  return result;
}

}  // namespace anysm::compile
