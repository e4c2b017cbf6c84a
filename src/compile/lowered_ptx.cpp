#include "compile/lowered_ptx.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/assemble.hpp"
#include "compile/build_module.hpp"
#include "compile/result/list_contents.hpp"
#include "compile/result/warnings.hpp"
#include "compile/source/source_compiler.hpp"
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

// Shipped PTX, unless it lacks a template that the source can give.
const spec::InputForm* form_for_output(const spec::Input& input, arch::Sm sm,
                                       const std::vector<std::string>& templates) {
  for (const spec::InputForm* form : forms_in_order(input, sm, false)) {
    const auto has = [&](const std::string& wanted) {
      return std::ranges::count(form->instances, wanted, &spec::Instance::expression) != 0;
    };
    if (form->kind != spec::FormKind::ptx) continue;
    if (input.source() == nullptr || std::ranges::all_of(templates, has)) return form;
  }
  return input.source();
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
  const InputPtx read = read_as_ptx(variant, spec.flags, input.forms[0].name, kernels, context);
  read.refuse_stubs();
  const ptx::Module& module = *read.module;
  ptx::Goal goal = goal_for_output(context.target, spec.flags);
  goal.limit = context.limit;
  goal.is_declared_safe =
      kernels_named(spec::assembler_options(input.options).safe_kernels, context.safe_kernels);
  const ptx::Assessment assessment = ptx::assess(module, goal);
  if (auto error = obstacle(assessment, Pass::lowered)) throw base::Error(*error);
  ptx::Prepared prepared = ptx::prepare(module, goal, ptx::Selection::for_linking(module));
  if (prepared.refused_export) throw base::Error(*prepared.refused_export);

  BuiltModule built{.variant = variant.name, .input = "ptx"};
  built.cuda_arch = read.sm.number * 10;
  built.kernel_types = read.kernel_types;
  if (read.is_raised || !prepared.rules.empty()) built.verdict = Verdict::lowered;
  if (read.is_raised) built.reason = "it was compiled for " + read.sm.name();
  if (!prepared.rules.empty()) {
    built.reason = "slower replacements stand in for " + base::join(prepared.rules, ", ");
  }
  list_contents(module, assessment, 0, built);
  built.binaries.push_back({.kind = Binary::Kind::ptx,
                            .code = std::move(prepared.text),
                            .jit = spec::assembler_options(input.options).for_driver()});
  return built;
}

}  // namespace

void InputPtx::refuse_stubs(const std::vector<std::string>& wanted) const {
  for (const auto& [symbol, refusal] : stubs) {
    if (wanted.empty() || std::ranges::count(wanted, symbol) != 0) throw base::Error(refusal);
  }
}

InputPtx read_as_ptx(const spec::Variant& variant, const spec::BuildFlags& flags,
                     const std::string& name, std::vector<std::string>& kernels,
                     BuildContext& context) {
  const arch::Sm sm = context.target.feature_sm();
  spec::ResolvedSpec alone{name, {{variant.name, variant.range, {variant.inputs[0]}}}, {}, flags};
  alone.flags.lower = true;  // the caller refuses what would need it
  const spec::Input& input = alone.variants[0].inputs[0];
  for (const std::string& kernel : kernels) {
    if (kernel.find('<') != std::string::npos) alone.instantiations.push_back(kernel);
  }
  const spec::InputForm* form = form_for_output(input, sm, alone.instantiations);
  if (form == nullptr) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT,
                      base::format("'{}' holds neither PTX nor source", name),
                      "give the PTX or the source that it was built from");
  }
  if (form->kind == spec::FormKind::ptx && !form->is_generated_ptx()) {
    auto module = std::make_shared<ptx::Module>(ptx::Module::parse(spec::ptx_text(*form), name));
    return {module, module->target()};
  }

  BuildContext to_ptx = context;
  to_ptx.target = {sm, {}, sm};  // with a ceiling, source becomes PTX and not machine code
  avoid_cuda_11(to_ptx.tools);
  ObjectMaker maker(alone, alone.variants[0], input, *form, to_ptx);
  Branches branches = choose_branches(std::array{&maker}, {&maker.get(Pass::lowered)}, flags.lower);
  context.record = std::move(to_ptx.record);
  const Object& object = *branches.objects[0];
  for (const std::string& guard : object.passed_guards) {
    const Warning warning = passed_guard(guard, object.sm, sm);
    context.log.warn_once(warning.cause, base::format("'{}': {}", name, warning.text));
  }
  for (const spec::Instance& instance : object.instances)
    std::ranges::replace(kernels, instance.expression, instance.symbol);
  return {object.ptx, object.sm, object.raised, object.kernel_types, std::move(branches.refused)};
}

ptx::Goal goal_for_output(const arch::Target& target, const spec::BuildFlags& flags) {
  const arch::Sm sm = target.feature_sm();
  return {.sm = sm,
          .isa = target.driver ? arch::isa_of(*target.driver) : default_isa(sm),
          .lower = flags.lower,
          .assume_safe = flags.assume_safe,
          .trust_header = false,
          .real_sm = target.sm};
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
