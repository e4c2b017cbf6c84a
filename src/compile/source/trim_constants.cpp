#include "compile/source/trim_constants.hpp"

#include <algorithm>

#include "ptx/fit.hpp"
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
    ptx::Fitted fitted = ptx::fit(*module, {module->target(), module->isa(), false}, used);
    if (!fitted.first_refusal() && fitted.text.size() <= kLargestToTrim) {
      return std::move(fitted.text);
    }
  } catch (const base::Error& error) {
    log.info("keeping the library's constants: " + error.cause());
  }
  return std::nullopt;
}

void assemble_again(SourceResult& result, const SourceJob& job, const cuda::Tool& nvrtc,
                    BuildContext& context) {
  const auto trimmed = without_constants(result.cubin_ptx.get(), context.log);
  const cuda::Tool* ptxas = trimmed ? matching_ptxas(job, nvrtc, context) : nullptr;
  if (ptxas == nullptr) return;
  try {
    cuda::Outcome outcome =
        context.assemble(*ptxas, {*trimmed, ptx_name(job), job.sm, false,
                                  spec::assembler_options(job.input.options).for_ptxas()});
    if (!outcome.built()) return;
    result.code = std::move(outcome.code);
    result.usage = std::move(outcome.usage);
  } catch (const base::Error& error) {
    if (error.code() == ANYSM_ERROR_CANCELLED) throw;
    context.log.info("keeping NVRTC's own cubin: " + error.cause());
  }
}

}  // namespace

std::shared_ptr<const ptx::Module> index_if_possible(const std::string& text, const SourceJob& job,
                                                     base::Log& log) {
  try {
    return std::make_shared<ptx::Module>(ptx::Module::parse(text, ptx_name(job), true));
  } catch (const base::Error& error) {
    log.info("going without an index of NVRTC's PTX: " + error.cause());
    return nullptr;
  }
}

SourceResult compile_and_trim(const SourceJob& job, const cuda::Tool& nvrtc,
                              BuildContext& context) {
  SourceResult result{run_source_job(job, nvrtc, context)};
  if (!result.built()) return result;
  result.cubin_ptx = index_if_possible(result.ptx, job, context.log);
  assemble_again(result, job, nvrtc, context);
  return result;
}

}  // namespace anysm::compile
