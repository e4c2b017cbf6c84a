#include "base/strings.hpp"
#include "compile/baseline.hpp"
#include "compile/build_module.hpp"

namespace anysm::compile {
namespace {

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
  arch::Sm sm = context.target.sm;
  if (cuda::cubin_sm(binary.code, spec.name).suffix == 'a') sm.suffix = 'a';
  const std::string name = variant.inputs[0].forms[0].name;
  variant.inputs[0].forms.push_back({spec::FormKind::cubin,
                                     name,
                                     std::move(binary.code),
                                     sm,
                                     {},
                                     result.built.instances,
                                     result.built.kernel_types,
                                     spec::Origin::every_branch});
}

}  // namespace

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
