// Adds cubins for chosen SMs to a package, so that those GPUs need no compiler.
#include "base/strings.hpp"
#include "compile/baseline.hpp"
#include "compile/build_module.hpp"
#include "cuda/binary/cubin.hpp"

namespace anysm::compile {
namespace {

// The variants that a cubin can stand for, each with its source alone if it has one.
spec::ResolvedSpec candidates_for_cubin(const spec::ResolvedSpec& spec, arch::Sm sm) {
  spec::ResolvedSpec candidates{spec.name, {}, spec.instantiations, spec.flags};
  candidates.flags.lower = false;
  for (const spec::Variant& variant : spec.variants) {
    if (variant.inputs.size() != 1 || !variant.range.contains(sm)) continue;
    spec::Input& input = candidates.variants.emplace_back(variant).inputs[0];
    if (const spec::InputForm* source = variant.inputs[0].source()) input.forms = {*source};
  }
  if (!candidates.variants.empty()) return candidates;
  throw base::Error(ANYSM_ERROR_UNSUPPORTED,
                    base::format("'{}' has no variant of one input for {}", spec.name, sm.name()),
                    "leave this SM out: inputs that are linked cannot be prebuilt");
}

void add_cubin(spec::ResolvedSpec& spec, BuildContext& context) {
  const spec::ResolvedSpec candidates = candidates_for_cubin(spec, context.target.sm);
  BuildResult result = build_module(candidates, context);
  BuiltModule& built = result.built;
  if (result.split) {
    built.binaries.push_back(result.split->build(built, built.all_groups(), context));
    built.take_outcomes(built.binaries[0].outcomes);
  }
  if (const KernelInfo* refused = built.first_refused()) throw base::Error(*refused->refusal);
  // A later variant must not take the place of one on which a tool has failed.
  if (context.record.failure) throw ToolFailure(*context.record.failure);
  Binary& binary = built.binaries[0];
  if (binary.kind != Binary::Kind::cubin)
    throw cannot_build(spec.name, context.target, context.lack_of(cuda::ToolKind::ptxas));
  arch::Sm sm = context.target.sm;
  if (cuda::cubin_sm(binary.code, spec.name).suffix == 'a') sm.suffix = 'a';
  const auto variant = std::ranges::find_if(spec.variants, [&](const spec::Variant& any) {
    return any.name == built.variant && any.inputs.size() == 1 &&
           any.range.contains(context.target.sm);
  });
  std::vector<spec::InputForm>& forms = variant->inputs[0].forms;
  forms.push_back({spec::FormKind::cubin,
                   forms[0].name,
                   std::move(binary.code),
                   sm,
                   {},
                   built.instances,
                   built.kernel_types,
                   spec::Origin::every_branch});
}

}  // namespace

void add_cubins(spec::ResolvedSpec& spec, const std::vector<arch::Sm>& sms, BuildContext context) {
  prefer_oldest_major(context.tools);
  for (const arch::Sm sm : sms) {
    context.target = {sm};
    add_cubin(spec, context);
  }
}

}  // namespace anysm::compile
