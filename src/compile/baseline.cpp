#include "compile/baseline.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/build_module.hpp"
#include "compile/source.hpp"
#include "ptx/lowest.hpp"

namespace anysm::compile {
namespace {

// NVRTC 11 reaches further back, but much of today's source does not compile with it. The header
// is lowered from here anyway.
constexpr arch::Sm kBaselineSm{50};
constexpr arch::Sm kLowestBaselineTarget{35};
constexpr int kOldestOfAllAssemblers = 75;  // the lowest SM that every ptxas has

arch::Sm higher_sm(arch::Sm a, arch::Sm b) { return b.number >= a.number ? b : a; }

// Only the header goes down. Instructions are lowered on the GPUs that need it, and on no others.
ptx::Prepared with_lowest_header(const ptx::Module& module, const ptx::LowestRequirement& needs,
                                 bool keeps_own, const spec::Variant& variant,
                                 const spec::Input& input) {
  const cuda::JitSettings asked = spec::assembler_options(input.options).jit;
  const arch::Sm lowest =
      higher_sm(higher_sm(kLowestBaselineTarget, variant.range.lowest), needs.sm);
  // Code that may need the scheduling of sm_70 must keep saying so.
  for (const arch::Sm sm : {lowest, higher_sm(lowest, {70})}) {
    arch::Isa isa = std::max({arch::isa_of(arch::kOldestDriver), needs.isa,
                              arch::lowest_isa(sm).value_or(module.isa())});
    ptx::Goal goal{sm, isa, false, false, !asked.line_info && !asked.debug_info};
    if (keeps_own) goal = {module.target(), module.isa(), false, false, goal.drop_line_info};
    goal.trust_header = false;
    ptx::Selection all = ptx::Selection::for_linking(module);
    all.keep_lines = false;
    ptx::Prepared prepared = ptx::prepare(module, goal, all);
    if (prepared.refused.empty() && !ptx::assess(module, goal).library.error) return prepared;
  }
  throw base::Error(ANYSM_ERROR_UNSUPPORTED,
                    base::format("no one target fits all kernels of '{}'", module.name()),
                    "put kernels for different GPUs in different variants");
}

// What a ptxas has against the PTX under its header. Nothing also if there is none to ask.
std::optional<std::string> objection_to(const ptx::Prepared& stamped, const std::string& name,
                                        BuildContext& context) {
  for (const cuda::Tool& tool : context.tools) {
    if (tool.kind != cuda::ToolKind::ptxas || arch::isa_of(tool.version) < stamped.isa) continue;
    const arch::Sm sm = arch::release_supports(tool.version, stamped.target)
                            ? stamped.target
                            : higher_sm(stamped.target, {kOldestOfAllAssemblers});
    const cuda::Outcome outcome = context.assemble(tool, {stamped.text, name, sm, true, {"-O0"}});
    if (outcome.built()) return std::nullopt;
    if (outcome.rejection != cuda::Rejection::input) continue;
    return base::format("{} rejects the PTX of '{}':\n{}", tool.describe(), name,
                        base::indent(outcome.log, "  "));
  }
  return std::nullopt;
}

// Under the compiler's own header where the tables do not know the code, or turn out to be wrong.
std::string stamped_ptx(const ptx::Module& module, const ptx::LowestRequirement& needs,
                        const spec::Variant& variant, const spec::Input& input,
                        BuildContext& context) {
  for (bool keeps_own = !needs.unknown.empty();; keeps_own = true) {
    ptx::Prepared stamped = with_lowest_header(module, needs, keeps_own, variant, input);
    const std::optional<std::string> objection = objection_to(stamped, module.name(), context);
    if (!objection) return std::move(stamped.text);
    if (!keeps_own) continue;
    throw base::Error(ANYSM_ERROR_BAD_PTX, *objection,
                      "correct the source's inline PTX; if it is for newer GPUs only, make it a "
                      "variant that starts at their SM");
  }
}

// A file whose other functions need what only a host has is of no use to a link either.
bool can_stand_alone(const ptx::Module& module) {
  const std::vector<std::string_view> exports = module.exports();
  const std::vector<std::string_view> imports = module.imports();
  const auto is_for_host = [](std::string_view symbol) {
    return symbol.find("__host_only") != std::string_view::npos;
  };
  const auto is_kernel = [&](std::string_view symbol) {
    return module.find_kernel(symbol).has_value();
  };
  if (module.kernels().empty() || !module.imports_of_kernels().empty()) return false;
  return std::any_of(imports.begin(), imports.end(), is_for_host) ||
         (imports.empty() && std::all_of(exports.begin(), exports.end(), is_kernel));
}

struct Baseline {
  spec::InputForm form;
  ptx::LowestRequirement needs;
};

// Relocatable, so that it can be linked. That can double the registers of a kernel, so source that
// shares nothing with others is compiled again as a whole program.
Baseline baseline_for(arch::Sm sm, const spec::ResolvedSpec& spec, const spec::Variant& variant,
                      const spec::Input& input, BuildContext& context) {
  const std::vector<std::string> instantiations =
      spec::instantiations_for(variant, input, spec.instantiations);
  const std::string name = input.source()->name + ".ptx";
  context.target = {sm, {}, sm};  // with a ceiling, source becomes PTX
  CompiledSource compiled =
      SourceCompiler(input, instantiations, SourceUse::link, context).for_lowest_sm();
  ptx::Module module = ptx::Module::parse(std::move(compiled.code), name);
  if (can_stand_alone(module)) {
    context.target = {compiled.sm, {}, compiled.sm};
    compiled = SourceCompiler(input, instantiations, SourceUse::alone, context).for_lowest_sm();
    module = ptx::Module::parse(std::move(compiled.code), name);
  }
  ptx::LowestRequirement needs = ptx::lowest_requirement(module);
  std::string text = stamped_ptx(module, needs, variant, input, context);
  return {
      {spec::FormKind::ptx, name, std::move(text), compiled.sm, {}, std::move(compiled.instances)},
      std::move(needs)};
}

// Inline PTX may need a newer SM than the source was compiled for. GPUs of that SM should get its
// branches of the source, so it is compiled again. The first PTX stays if older GPUs can lower it.
std::vector<spec::InputForm> baseline_forms(const spec::ResolvedSpec& spec,
                                            const spec::Variant& variant, const spec::Input& input,
                                            BuildContext& context) {
  std::vector<spec::InputForm> forms;
  Baseline last =
      baseline_for(higher_sm(kBaselineSm, variant.range.lowest), spec, variant, input, context);
  while (last.needs.sm.number > last.form.sm.number && variant.range.contains(last.needs.sm)) {
    std::optional<Baseline> next;
    try {
      next = baseline_for(last.needs.sm, spec, variant, input, context);
    } catch (const base::Error& error) {
      if (!is_rejection(error)) throw;
      context.log.info(error.cause());
    }
    if (!next || next->form.sm.number <= last.form.sm.number) break;
    const arch::Sm start = higher_sm(next->needs.sm, next->form.sm);
    if (!arch::ptx_runs_on(start, last.needs.lowered_sm)) forms.push_back(std::move(last.form));
    last = std::move(*next);
  }
  forms.push_back(std::move(last.form));
  return forms;
}

void add_cubin(const spec::ResolvedSpec& spec, spec::Variant& variant, BuildContext& context) {
  const spec::InputForm* source = variant.inputs[0].source();
  spec::Input input = variant.inputs[0];
  if (source != nullptr) input.forms = {*source};
  spec::ResolvedSpec alone{spec.name,
                           {{variant.name, variant.range, {std::move(input)}}},
                           spec.instantiations,
                           spec.flags};
  alone.flags.lower = false;
  BuildResult result = build_module(alone, context);
  if (const KernelInfo* refused = result.built.first_refused())
    throw base::Error(*refused->refusal);
  if (result.split) {
    result.built.binaries.push_back(
        result.split->build(result.built, result.built.all_groups(), context));
  }
  if (context.record.failure) throw ToolFailure(*context.record.failure);
  Binary& binary = result.built.binaries[0];
  if (binary.kind != Binary::Kind::cubin)
    throw cannot_build(spec.name, context.target, context.lack_of(cuda::ToolKind::ptxas));
  const std::string name = variant.inputs[0].forms[0].name;
  variant.inputs[0].forms.push_back({spec::FormKind::cubin,
                                     name,
                                     std::move(binary.code),
                                     context.target.sm,
                                     {},
                                     result.built.instances});
}

}  // namespace

void add_baseline_ptx(spec::ResolvedSpec& spec, BuildContext context) {
  for (spec::Variant& variant : spec.variants) {
    for (spec::Input& input : variant.inputs) {
      if (input.source() == nullptr) continue;
      avoid_cuda_11(context.tools);
      for (spec::InputForm& form : baseline_forms(spec, variant, input, context)) {
        input.forms.push_back(std::move(form));
      }
    }
  }
}

void add_cubins(spec::ResolvedSpec& spec, const std::vector<arch::Sm>& sms, BuildContext context) {
  for (const arch::Sm sm : sms) {
    context.target = {sm};
    prefer_oldest_major(context.tools);
    std::optional<base::Error> error =
        base::Error(ANYSM_ERROR_UNSUPPORTED,
                    base::format("'{}' has no variant of one input for {}", spec.name, sm.name()),
                    "leave this SM out: inputs that are linked cannot be prebuilt");
    for (spec::Variant& variant : spec.variants) {
      if (!error || variant.inputs.size() != 1 || !variant.range.contains(sm)) continue;
      try {
        add_cubin(spec, variant, context);
        error.reset();
      } catch (const base::Error& failure) {
        if (context.record.failure) throw;  // a later variant must not take its place for that
        error = failure;
      }
    }
    if (error) throw base::Error(*error);
  }
}

}  // namespace anysm::compile
