#include "compile/lowered_ptx.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/assemble.hpp"
#include "compile/build_module.hpp"
#include "compile/cautions.hpp"
#include "compile/contents.hpp"
#include "compile/source.hpp"
#include "spec/input_kind.hpp"

namespace anysm::compile {
namespace {

arch::Isa default_isa(arch::Sm sm) {
  constexpr arch::Cuda kFuture{99, 0};
  if (arch::release_supports(kFuture, sm.plain()) || !arch::lowest_isa(sm)) return {99, 0};
  for (const arch::Cuda last : {arch::Cuda{12, 9}, arch::Cuda{11, 8}}) {
    if (arch::release_supports(last, sm)) return arch::isa_of(last);
  }
  return arch::isa_of({10, 2});
}

BuiltModule lower_variant(const spec::ResolvedSpec& spec, const spec::Variant& variant,
                          BuildContext& context) {
  if (!variant.range.contains(context.target.feature_sm())) {
    throw base::Error(ANYSM_ERROR_UNSUPPORTED, "it is meant for " + variant.range.describe(),
                      "add a variant for " + context.target.feature_sm().name());
  }
  if (variant.inputs.size() > 1) {
    throw base::Error(ANYSM_ERROR_UNSUPPORTED, "it has several inputs, and PTX cannot be linked",
                      "lower each input by itself");
  }
  const spec::Input& input = variant.inputs[0];
  std::vector<std::string> kernels = spec.instantiations;
  const ptx::Module module = read_as_ptx(input, input.forms[0].name, kernels, context);
  ptx::Goal goal = goal_for_output(context.target, spec.flags);
  goal.limit = context.limit;
  goal.is_declared_safe =
      kernels_named(spec::assembler_options(input.options).safe_kernels, context.safe_kernels);
  const ptx::Assessment assessment = ptx::assess(module, goal);
  if (auto error = obstacle(assessment, Pass::lowered)) throw base::Error(*error);
  ptx::Prepared prepared = ptx::prepare(module, goal, ptx::Selection::for_linking(module));
  if (prepared.refused_export) throw base::Error(*prepared.refused_export);

  const bool is_raised = input.forms.size() == 1 && input.source() != nullptr &&
                         !arch::ptx_runs_on(module.target(), goal.sm);
  BuiltModule built{.variant = variant.name, .input = "ptx"};
  built.cuda_arch = module.target().number * 10;
  if (is_raised || !prepared.rules.empty()) built.verdict = Verdict::lowered;
  if (is_raised) built.reason = "it was compiled for " + module.target().name();
  if (!prepared.rules.empty()) {
    built.reason = "slower replacements stand in for " + base::join(prepared.rules, ", ");
  }
  list_contents(module, assessment, 0, built);
  built.binaries.push_back({Binary::Kind::ptx, std::move(prepared.text)});
  return built;
}

}  // namespace

ptx::Module read_as_ptx(const spec::Input& input, const std::string& name,
                        std::vector<std::string>& kernels, BuildContext& context) {
  const auto name_symbols = [&](const std::vector<spec::Instance>& instances) {
    for (const spec::Instance& instance : instances) {
      std::replace(kernels.begin(), kernels.end(), instance.expression, instance.symbol);
    }
  };
  std::vector<std::string> templates;
  for (const std::string& kernel : kernels) {
    if (kernel.find('<') != std::string::npos) templates.push_back(kernel);
  }
  for (const spec::InputForm& form : input.forms) {
    const auto has = [&](const std::string& wanted) {
      return std::any_of(form.instances.begin(), form.instances.end(),
                         [&](const spec::Instance& one) { return one.expression == wanted; });
    };
    if (form.kind != spec::FormKind::ptx) continue;
    if (input.source() != nullptr && !std::all_of(templates.begin(), templates.end(), has))
      continue;
    name_symbols(form.instances);
    return ptx::Module::parse(spec::ptx_text(form), name);
  }
  if (input.source() == nullptr) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT,
                      base::format("'{}' holds neither PTX nor source", name),
                      "give the PTX or the source that it was built from");
  }
  BuildContext to_ptx = context;
  const arch::Sm sm = context.target.feature_sm();
  to_ptx.target = {sm, {}, sm};  // with a ceiling, source becomes PTX and not machine code
  avoid_cuda_11(to_ptx.tools);
  CompiledSource compiled =
      SourceCompiler(input, templates, SourceUse::alone, to_ptx).for_lowest_sm();
  context.record = std::move(to_ptx.record);
  for (const std::string& guard : compiled.passed_guards) {
    const Warning warning = passed_guard(guard, compiled.sm, sm);
    context.log.warn_once(warning.cause, base::format("'{}': {}", name, warning.text));
  }
  name_symbols(compiled.instances);
  return ptx::Module::parse(std::move(compiled.code), name + ".ptx");
}

ptx::Goal goal_for_output(const arch::Target& target, const spec::BuildFlags& flags) {
  const arch::Sm sm = target.feature_sm();
  return {.sm = sm,
          .isa = target.driver ? arch::isa_of(*target.driver) : default_isa(sm),
          .lower = flags.lower,
          .assume_safe = flags.assume_safe,
          .trust_header = false};
}

BuiltModule lower_module(const spec::ResolvedSpec& spec, BuildContext& context) {
  std::optional<BuiltModule> best;
  std::optional<base::Error> first_error;
  for (const spec::Variant& variant : spec.variants) {
    try {
      BuiltModule built = lower_variant(spec, variant, context);
      const bool as_written = built.verdict == Verdict::native;
      if (&variant != spec.variants.data()) built.verdict = Verdict::fallback;
      if (as_written) return built;
      if (!best) best = std::move(built);
    } catch (const base::Error& error) {
      const bool is_only_a_cubin = error.code() == ANYSM_ERROR_BAD_INPUT;
      if (!is_rejection(error) && !is_only_a_cubin)
        throw cannot_build(spec.name, context.target, error);
      if (!first_error) first_error = error;
    }
  }
  if (!best) throw cannot_build(spec.name, context.target, *first_error);
  return std::move(*best);
}

}  // namespace anysm::compile
