#include "compile/trim.hpp"

#include <algorithm>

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

bool is_worth_trimming(const Object& object) {
  if (!object.cubin_ptx) return false;
  const std::vector<ptx::Variable>& variables = object.cubin_ptx->variables();
  const std::vector<std::string> options = spec::options_for_nvrtc(object.input->options);
  return std::count_if(variables.begin(), variables.end(),
                       [](const ptx::Variable& one) { return !one.is_state; }) >= kFewestToTrim &&
         std::all_of(options.begin(), options.end(), is_known_to_ptxas);
}

}  // namespace

void trim_library_constants(Object& object, BuildContext& context) {
  if (!is_worth_trimming(object)) return;
  const std::vector<const cuda::Tool*> tools = context.candidates(cuda::ToolKind::ptxas);
  const auto ptxas = std::find_if(tools.begin(), tools.end(), [&](const cuda::Tool* tool) {
    return tool->version == object.compiler.version;
  });
  if (ptxas == tools.end()) return;
  const ptx::Module& module = *object.cubin_ptx;
  ptx::Selection used = ptx::Selection::whole(module);
  used.keep_lines = false;
  try {
    const ptx::Prepared prepared =
        ptx::prepare(module, {module.target(), module.isa(), false}, used);
    if (!prepared.refused.empty() || prepared.text.size() > kLargestToTrim) return;
    cuda::Outcome outcome =
        context.assemble(**ptxas, {prepared.text, module.name(), object.sm, false,
                                   spec::assembler_options(object.input->options).for_ptxas()});
    if (!outcome.built()) return;
    object.cubin = cuda::read_cubin(outcome.code, module.name());
    object.binary = std::move(outcome.code);
    object.usage = std::move(outcome.usage);
  } catch (const base::Error& error) {
    if (error.code() == ANYSM_ERROR_CANCELLED) throw;
    context.log.info("keeping NVRTC's own cubin: " + error.cause());
  }
}

}  // namespace anysm::compile
