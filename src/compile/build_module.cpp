#include "compile/build_module.hpp"

#include <algorithm>

#include "compile/assemble.hpp"
#include "compile/link/link.hpp"
#include "compile/result/describe.hpp"
#include "compile/result/list_contents.hpp"
#include "compile/result/look_up.hpp"
#include "compile/twin.hpp"

namespace anysm::compile {
namespace {

void add_cubin(const Object& object, BuiltModule& built) {
  list_contents(*object.cubin, built.binaries.size(), built);
  if (const auto& ptx = object.cubin_ptx) {
    mark_float_parameters(*ptx, built);
    if (!object.cubin->variables.empty()) {
      mark_unused_variables(*ptx, ptx::groups(*ptx), built.binaries.size(), built);
      mark_unwritten_variables(*ptx, built.binaries.size(), built);
    }
  }
  built.binaries.push_back(cubin_binary(object.binary, object.compiler, object.usage));
}

void split(const Plan& plan, const spec::ResolvedSpec& spec, BuildContext& context,
           BuildResult& result) {
  const Object& object = *plan.branches.objects[0];
  const Assembler& assembler = plan.ptx[0]->assembler;
  BuiltModule& built = result.built;
  result.split = std::make_shared<SplitPtx>(object.ptx, plan.groups[0], *object.input, spec.flags);
  const auto form = static_cast<size_t>(object.form - object.input->forms.data());
  built.split = Split{plan.variant, form, result.split->assign_groups(built)};
  // The choice holds for this assembler's ISA, so it is for the drivers that the assembler serves.
  built.compiler = assembler.compiler;
  built.lowest_driver = assembler.tool != nullptr
                            ? lowest_driver_for_cubin(assembler.compiler.version)
                            : assembler.compiler.version;
  if (assembler.tool != nullptr) context.record.note_use(*assembler.tool);
}

// Nothing if a tool has stood in the way, which the chooser then knows.
std::optional<BuildResult> carry_out(const Plan& plan, const spec::ResolvedSpec& spec,
                                     Chooser& chooser, BuildContext& context) {
  BuildResult result;
  BuiltModule& built = result.built;
  if (plan.route == Plan::linked) {
    Attempt<BuiltModule> linked = attempt([&] { return Attempt(link(plan, spec.flags, context)); });
    if (!linked) {
      chooser.rule_out_link(plan, linked.error());
      return std::nullopt;
    }
    built = std::move(*linked);
  }
  for (size_t at = 0; plan.route != Plan::linked && at < plan.ptx.size(); ++at) {
    const Object& object = *plan.branches.objects[at];
    if (object.cubin) {
      add_cubin(object, built);
      continue;
    }
    list_contents(*object.ptx, built.binaries.size(), built);
    mark_unused_variables(*object.ptx, plan.groups[at], built.binaries.size(), built);
    if (object.form->kind == spec::FormKind::source)
      mark_unwritten_variables(*object.ptx, built.binaries.size(), built);
    if (plan.route == Plan::split) {
      split(plan, spec, context, result);
      continue;
    }
    std::variant<Binary, Setback> made = assemble(*plan.ptx[at], context);
    if (const auto* const setback = std::get_if<Setback>(&made)) {
      plan.ptx[at]->choice->rule_out(*plan.ptx[at], *setback);
      return std::nullopt;
    }
    built.binaries.push_back(std::move(std::get<Binary>(made)));
  }
  describe(plan, spec, context, built);
  return result;
}

// Cuts the PTX down to the groups of the named kernels.
void keep_only(const std::vector<std::string>& names, const Plan& plan, const std::string& module,
               BuildContext& context, LoweredModule& lowered) {
  BuiltModule& built = lowered.built;
  std::vector<size_t> named;
  named.reserve(names.size());
  for (const std::string& name : names)
    named.push_back(&existing_kernel(built, module, name) - built.kernels.data());
  PtxJob job = *plan.ptx[0]->job;
  job.selection = {.keep_lines = true};
  for (const ptx::Group& group : plan.groups[0]) {
    if (std::ranges::find_first_of(group.kernels, named) != group.kernels.end())
      job.selection.add(group);
  }
  AssemblerChoice choice(std::move(job), context);
  const PtxPlan cut = choice.best(Leeway::no_kernel).or_throw();
  lowered.fitted = cut.fitted;
  built.split.reset();
  built.binaries = {std::get<Binary>(assemble(cut, context))};
  built.take_outcomes(built.binaries[0].outcomes);
  for (const size_t kernel : named) {
    if (!lowered.refusal) lowered.refusal = built.kernels[kernel].refusal;
  }
  std::vector<KernelInfo> kept;
  for (const ptx::Outcome& outcome : cut.fitted->kernels)
    kept.push_back(std::move(built.kernels[outcome.kernel]));
  built.kernels = std::move(kept);
}

}  // namespace

base::Error cannot_build(const std::string& module, const arch::Target& target,
                         const base::Error& error) {
  return error.under("cannot build '" + module + "' for " + target.describe());
}

BuildResult build_module(const spec::ResolvedSpec& spec, BuildContext& context) {
  try {
    if (is_twin(spec)) return {build_twin(spec, context)};
    Chooser chooser(spec, true, context);
    while (true) {
      if (auto result = carry_out(chooser.best().or_throw(), spec, chooser, context))
        return std::move(*result);
    }
  } catch (const base::Error& error) {
    throw cannot_build(spec.name, context.target, error);
  }
}

LoweredModule lower_module(const spec::ResolvedSpec& spec, BuildContext& context,
                           const std::vector<std::string>& kernels) {
  context.output = Output::ptx;
  avoid_cuda_11(context.tools);
  try {
    Chooser chooser(spec, !kernels.empty(), context);
    const Plan plan = chooser.best().or_throw();
    LoweredModule lowered{carry_out(plan, spec, chooser, context).value().built,
                          plan.ptx[0]->fitted};
    if (!kernels.empty()) {
      keep_only(kernels, plan, spec.name, context, lowered);
    } else if (const KernelInfo* refused = lowered.built.first_refused()) {
      lowered.refusal = refused->refusal;
    }
    if (!lowered.refusal) lowered.refusal = lowered.fitted->library.error;
    for (const KernelInfo& kernel : lowered.built.kernels) {
      if (!lowered.refusal) lowered.refusal = lack_of_loader(lowered.built.binaries[0], kernel);
    }
    if (lowered.refusal)
      lowered.refusal = cannot_build(spec.name, context.target, *lowered.refusal);
    return lowered;
  } catch (const base::Error& error) {
    throw cannot_build(spec.name, context.target, error);
  }
}

}  // namespace anysm::compile
