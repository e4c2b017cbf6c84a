#include "compile/source/source_compiler.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/strings.hpp"
#include "compile/link/toolkit_libraries.hpp"
#include "compile/result/warnings.hpp"
#include "compile/source/slow_headers.hpp"
#include "compile/source/source_errors.hpp"
#include "compile/source/trim_constants.hpp"
#include "cuda/tool_text.hpp"
#include "cuda/tools/nvrtc_log.hpp"
#include "spec/headers/foreign.hpp"
#include "spec/source_checks.hpp"

namespace anysm::compile {
namespace {

using cuda::NvrtcOutput;

// The newest desktop SM whose threads keep in step, as the warp calls without _sync expect.
constexpr arch::Sm kLastInStep{61};

// With no mark, a function that launches a kernel from the host would pass for device code.
std::optional<base::Error> host_launch_in(const std::string& ptx, const spec::InputForm& source,
                                          bool is_alone) {
  if (!cuda::contains(ptx, "LaunchDevice")) return std::nullopt;
  if (!is_alone && cuda::contains(source.bytes, "__device__")) return std::nullopt;
  const ptx::Module module = ptx::Module::parse(ptx, source.name + ".ptx");
  const std::vector<std::string_view> all = module.imports();
  const std::vector<std::string_view> of_kernels = module.imports_of_kernels();
  if (std::none_of(all.begin(), all.end(), is_of_device_runtime) ||
      std::any_of(of_kernels.begin(), of_kernels.end(), is_of_device_runtime)) {
    return std::nullopt;
  }
  return base::Error(
      ANYSM_ERROR_COMPILE,
      base::format("'{}' has host code: it launches a kernel with <<< >>> from a function that no "
                   "kernel calls",
                   source.name),
      kHostCodeFix);
}

}  // namespace

SourceCompiler::SourceCompiler(const spec::Input& input, std::vector<std::string> instantiations,
                               SourceUse use, BuildContext& context)
    : input_(input), instantiations_(std::move(instantiations)), use_(use), context_(context) {
  spec::check_source(input_, instantiations_);
  if (context_.header_store && has_slow_headers(*input_.source())) {
    context_.compilers.expect_stored_headers();
  }
}

std::vector<arch::Sm> SourceCompiler::sms_for_gpu(bool specific) const {
  const arch::Sm gpu = context_.target.feature_sm();
  std::vector<arch::Sm> sms;
  // Under ANYSM_MAX_ARCH the real GPU need not have those features.
  specific &= gpu.suffix == 0 && gpu.number == context_.target.sm.number;
  if (specific && gpu.number >= 90) sms.push_back({gpu.number, 'a'});
  sms.push_back(gpu);
  const auto known = arch::known_sms();
  for (auto older = known.rbegin(); older != known.rend(); ++older) {
    if (specific && *older >= 100 && arch::ptx_runs_on({*older, 'f'}, gpu))
      sms.push_back({*older, 'f'});
    if (arch::ptx_runs_on({*older}, gpu)) sms.push_back({*older});
  }
  return sms;
}

Attempt<CompiledSource> SourceCompiler::for_gpu(bool specific) {
  const std::vector<arch::Sm> sms = sms_for_gpu(specific);
  arch::Sm sm = sms[0];
  const cuda::Tool* tool = direct_compiler(sm);
  NvrtcOutput output = use_ == SourceUse::alone ? NvrtcOutput::cubin : NvrtcOutput::ltoir;
  for (auto next = sms.begin(); tool == nullptr && next != sms.end(); ++next) {
    output = NvrtcOutput::ptx;
    sm = *next;
    tool = front_end(sm);
  }
  if (tool == nullptr) return context_.lack_of(cuda::ToolKind::nvrtc);
  context_.record.wanted_tool |= sm != sms[0];
  std::optional<CompiledSource> compiled = compile(*tool, sm, output);
  if (compiled) return std::move(*compiled);
  first_compiler_ = tool;
  compiled = ask_other_compilers(sm);
  if (compiled) return std::move(*compiled);
  return *first_error_;
}

// The error may be that of an NVRTC that is too old, or that has fewer headers beside it. The
// others make PTX, so that the choice of the assembler still suits the driver.
std::optional<CompiledSource> SourceCompiler::ask_other_compilers(arch::Sm sm) {
  arch::Cuda newest_asked = first_compiler_->version;
  for (const cuda::Tool& tool : context_.tools) {
    if (tool.kind != cuda::ToolKind::nvrtc || &tool == first_compiler_ ||
        (tool.version <= newest_asked && !lacks_header_) || !may_serve(tool, {sm}) ||
        !context_.supports(tool, sm)) {
      continue;
    }
    context_.record.wanted_tool = true;
    if (auto compiled = compile(tool, sm, NvrtcOutput::ptx)) return compiled;
    newest_asked = std::max(newest_asked, tool.version);
  }
  return std::nullopt;
}

Attempt<CompiledSource> SourceCompiler::for_newer_sm() {
  if (first_error_ && !accepted_by_newest_sm()) return *first_error_;
  const auto with_guards = [&](CompiledSource compiled) {
    compiled.passed_guards = guards_;
    return compiled;
  };
  for (const int number : kFeatureSms) {
    if (number <= arch::canonical_number(context_.target.feature_sm())) continue;
    const arch::Sm sm{number};
    const cuda::Tool* tool = raising_front_end(sm);
    if (tool == nullptr) continue;
    if (newest_ && newest_->sm == sm) break;
    const bool is_first = !first_error_;
    std::optional<CompiledSource> compiled = compile(*tool, sm, NvrtcOutput::ptx);
    // Volta's fragments are costly to imitate, and programs mostly expect Turing's.
    if (compiled && context_.target.feature_sm().number < 70 && number < 75 &&
        cuda::contains(compiled->code, "wmma.")) {
      if (auto for_turing = compile(*tool, {75}, NvrtcOutput::ptx))
        compiled = std::move(for_turing);
    }
    if (compiled) return with_guards(std::move(*compiled));
    if (is_first && !accepted_by_newest_sm()) break;
  }
  if (newest_) return with_guards(std::move(*newest_));
  if (first_error_) return *first_error_;
  return context_.lack_of(cuda::ToolKind::nvrtc);
}

Attempt<CompiledSource> SourceCompiler::for_lowest_sm() {
  Attempt<CompiledSource> compiled = for_gpu();
  const bool newer_may_help =
      !compiled && (compiled.error().code() == ANYSM_ERROR_COMPILE ||
                    compiled.error().code() == ANYSM_ERROR_COMPILER_TOO_NEW);
  return newer_may_help ? for_newer_sm() : compiled;
}

Attempt<CompiledSource> SourceCompiler::for_sm(arch::Sm sm) {
  const bool can_stay = last_compiler_ != nullptr && may_serve(*last_compiler_, {sm}) &&
                        context_.supports(*last_compiler_, sm);
  const cuda::Tool* tool = can_stay ? last_compiler_ : front_end(sm);
  if (tool == nullptr) {
    return no_tool_error(cuda::ToolKind::nvrtc, context_.tools, context_.rejected_tools, {sm});
  }
  std::optional<base::Error> error = std::exchange(first_error_, std::nullopt);
  std::optional<CompiledSource> compiled = compile(*tool, sm, NvrtcOutput::ptx);
  std::swap(error, first_error_);
  if (compiled) return std::move(*compiled);
  return base::Error(is_guarded_ ? ANYSM_ERROR_UNSUPPORTED : error.value().code(),
                     error.value().cause(), error.value().fix());
}

bool SourceCompiler::accepted_by_newest_sm() {
  for (auto number = kFeatureSms.rbegin(); number != kFeatureSms.rend(); ++number) {
    if (*number <= arch::canonical_number(context_.target.feature_sm())) return false;
    const cuda::Tool* tool = raising_front_end({*number});
    if (tool == nullptr) continue;
    newest_ = compile(*tool, {*number}, NvrtcOutput::ptx);
    break;
  }
  return newest_.has_value();
}

const cuda::Tool* SourceCompiler::direct_compiler(arch::Sm sm) const {
  if (context_.target.ceiling || context_.output == Output::ptx || use_ == SourceUse::link)
    return nullptr;
  const auto linkers = context_.candidates(cuda::ToolKind::nvjitlink);
  for (const cuda::Tool* tool : context_.candidates(cuda::ToolKind::nvrtc)) {
    // LTO-IR is promised only to a linker of its own major that is no older.
    if (use_ == SourceUse::link_lto &&
        (linkers.empty() || linkers[0]->version.major != tool->version.major ||
         linkers[0]->version < tool->version)) {
      continue;
    }
    if (context_.supports(*tool, sm)) return tool;
  }
  return nullptr;
}

const cuda::Tool* SourceCompiler::front_end(arch::Sm sm) const {
  for (const auto& driver : {context_.target.driver, std::optional<arch::Cuda>()}) {
    for (const cuda::Tool& tool : context_.tools) {
      if (tool.kind == cuda::ToolKind::nvrtc && may_serve(tool, {sm, driver}) &&
          context_.supports(tool, sm)) {
        return &tool;
      }
    }
  }
  return nullptr;
}

const cuda::Tool* SourceCompiler::raising_front_end(arch::Sm sm) const {
  const cuda::Tool* newer = first_compiler_;
  for (const cuda::Tool& tool : context_.tools) {
    if (newer != nullptr && tool.kind == cuda::ToolKind::nvrtc &&
        tool.version.major > newer->version.major && arch::release_supports(tool.version, sm) &&
        arch::release_supports(tool.version, context_.target.feature_sm())) {
      newer = &tool;
    }
  }
  return newer != first_compiler_ ? newer : front_end(sm);
}

std::optional<CompiledSource> SourceCompiler::for_threads_in_step() {
  const cuda::Tool* tool = front_end(kLastInStep);
  if (tool == nullptr || context_.target.feature_sm().number < 70) return std::nullopt;
  if (in_step_) return *in_step_;
  const std::optional<base::Error> error = first_error_;
  const std::optional<CompiledSource>& compiled =
      in_step_.emplace(compile(*tool, kLastInStep, NvrtcOutput::ptx));
  first_error_ = error;
  if (!compiled) return std::nullopt;
  const std::string warning = base::format(
      "'{}' has warp calls without _sync, which {} lacks, so it is compiled as for {}; call "
      "__shfl_sync and its kin instead",
      input_.source()->name, context_.target.feature_sm().name(), kLastInStep.name());
  context_.log.warn_once(warning, warning);
  context_.record.log += warning + '\n';
  return compiled;
}

SourceResult SourceCompiler::run(const SourceJob& job, const cuda::Tool& tool,
                                 KernelTypeQuestions& questions) {
  while (true) {
    SourceResult result = job.output == NvrtcOutput::cubin
                              ? compile_and_trim(job, tool, context_)
                              : SourceResult{run_source_job(job, tool, context_)};
    if (result.built() || !questions.withdraw_rejected(result.log) ||
        result.rejection != cuda::Rejection::name_expression) {
      return result;
    }
  }
}

std::vector<spec::KernelType> SourceCompiler::kernel_types(SourceJob job, const cuda::Tool& tool,
                                                           const SourceResult& result,
                                                           KernelTypeQuestions questions) {
  std::vector<spec::KernelType> types = questions.answers(result.lowered_names);
  const auto module = job.output == NvrtcOutput::ptx
                          ? index_if_possible(result.code, job, context_.log)
                          : result.cubin_ptx;
  if (!module || !questions.add_missed(*module)) return types;
  job.output = NvrtcOutput::ptx;
  job.questions = &questions;
  const SourceResult again = run(job, tool, questions);
  return again.built() ? questions.answers(again.lowered_names) : types;
}

std::optional<CompiledSource> SourceCompiler::compile(const cuda::Tool& tool, arch::Sm sm,
                                                      NvrtcOutput output) {
  KernelTypeQuestions questions(*input_.source());
  const SourceJob job{.input = input_,
                      .instantiations = instantiations_,
                      .relocatable = launches_ || use_ != SourceUse::alone,
                      .sm = sm,
                      .output = output,
                      .questions = &questions};
  SourceResult result = run(job, tool, questions);
  if (!job.relocatable && cuda::has_error(result.log, "device-side kernel launch")) {
    launches_ = true;
    return compile(tool, sm, NvrtcOutput::ptx);
  }
  if (sm.number >= 70 && calls_old_warp_functions(result)) {
    if (auto compiled = for_threads_in_step()) return compiled;
  }
  if (result.rejection == cuda::Rejection::assembler && output != NvrtcOutput::ptx) {
    return compile(tool, sm, NvrtcOutput::ptx);  // such as inline PTX that the GPU lacks
  }
  if (!result.built()) {
    const std::optional<std::string> missing = missing_header(result);
    const bool lacks_cudas_header = missing && spec::is_toolkit_header(*missing);
    // An NVRTC that gets past a header that the first one lacked tells what is really wrong.
    if (blames_toolkit_ && !lacks_cudas_header && &tool != first_compiler_) first_error_.reset();
    if (!first_error_) blames_toolkit_ = lacks_cudas_header;
    lacks_header_ = missing.has_value();
    add_guards_in(result.log, guards_);
    std::vector<std::string> own_guards;
    add_guards_in(result.log, own_guards);
    is_guarded_ = !own_guards.empty();
    if (first_error_) return std::nullopt;
    first_error_ = source_error(job, tool, result);
    context_.log.info(result.log);
    return std::nullopt;
  }
  if (job.relocatable && output == NvrtcOutput::ptx) {
    if (auto error = host_launch_in(result.code, *input_.source(), use_ == SourceUse::alone)) {
      if (!first_error_) first_error_ = std::move(error);
      return std::nullopt;
    }
  }
  if (!result.log.empty()) context_.log.info(result.log);
  last_compiler_ = &tool;
  std::vector<spec::KernelType> types = kernel_types(job, tool, result, questions);
  CompiledSource compiled{output,       std::move(result.code),     {}, std::move(result.usage), sm,
                          tool.version, std::move(result.cubin_ptx)};
  compiled.kernel_types = std::move(types);
  for (size_t i = 0; i < instantiations_.size(); ++i) {
    compiled.instances.push_back({instantiations_[i], result.lowered_names.at(i)});
  }
  return compiled;
}

}  // namespace anysm::compile
