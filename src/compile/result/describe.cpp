#include "compile/result/describe.hpp"

#include <algorithm>

#include "arch/symbols.hpp"
#include "base/strings.hpp"
#include "compile/result/list_contents.hpp"
#include "compile/result/warnings.hpp"

namespace anysm::compile {
namespace {

BuiltFrom built_from(const Plan& plan) {
  const Objects& objects = plan.branches.objects;
  if (plan.route == Plan::linked)
    return std::ranges::any_of(objects, &Object::is_lto_ir) ? BuiltFrom::lto : BuiltFrom::linked;
  const spec::FormKind kind = objects[0]->form->kind;
  return kind == spec::FormKind::source ? BuiltFrom::source
         : kind == spec::FormKind::ptx  ? BuiltFrom::ptx
                                        : BuiltFrom::cubin;
}

// An image that was linked with -rdc has a copy of libcudadevrt, whose PTX is always for the newest
// SM, and is right for any.
arch::Sm compiled_for(const Objects& objects, const spec::BuildFlags& flags) {
  const auto counts = [&](const Object* object) {
    if (!flags.is_image) return object == objects[0] || object->is_from_source();
    return object->ptx && std::ranges::none_of(object->ptx->kernels(),
                                               arch::belongs_to_device_runtime, &ptx::Kernel::name);
  };
  return std::ranges::max(
             objects, {},
             [&](const Object* object) { return std::pair(counts(object), object->sm.number); })
      ->sm;
}

void note_raised_sources(const Objects& objects, arch::Sm gpu, BuiltModule& built) {
  std::vector<std::string> notes;
  for (const Object* object : objects) {
    if (!object->raised) continue;
    notes.push_back(base::format("'{}' was compiled for {} and lowered to {}", object->form->name,
                                 object->sm.name(), gpu.name()));
    for (const std::string& guard : object->passed_guards) {
      notes.back() += ", past " + guard;
      built.warnings.push_back(passed_guard(guard, object->sm, gpu));
    }
    built.verdict = Verdict::lowered;
  }
  built.reason = base::join(notes, "; ");
}

// A module's options go to every input, so they have done their work if any of them is source.
void warn_of_unused_options(const Objects& objects, const spec::ResolvedSpec& spec,
                            base::Log& log) {
  const auto is_from_source = [](const spec::Input& input) { return input.source() != nullptr; };
  for (const spec::Variant& variant : spec.variants) {
    if (std::any_of(variant.inputs.begin(), variant.inputs.end(), is_from_source)) return;
  }
  const bool is_assembled = std::any_of(objects.begin(), objects.end(),
                                        [](const Object* object) { return !object->cubin; });
  const std::vector<std::string>& given = objects[0]->input->options;
  const std::string unused = base::join(is_assembled ? spec::source_options(given) : given, " ");
  if (unused.empty()) return;
  log.warn_once(
      "unused " + unused,
      base::format("'{}' has no source, so these options have no effect: {}", spec.name, unused));
}

// Its source is what the author expects to run, so a failure there is worth a warning.
void report_other_forms(const Plan& plan, const BuiltModule& built, base::Log& log) {
  for (const base::Error& error : plan.other_forms) {
    const std::string message =
        base::format("using the {} of '{}': {}", built.input_name(), built.variant, error.cause());
    if (error.code() == ANYSM_ERROR_COMPILE && built.verdict == Verdict::native) {
      log.warn(message);
    } else {
      log.info(message);
    }
  }
}

}  // namespace

void describe(const Plan& plan, const spec::ResolvedSpec& spec, BuildContext& context,
              BuiltModule& built) {
  const Objects& objects = plan.branches.objects;
  built.input = built_from(plan);
  built.variant = spec.variants[plan.variant].name;
  built.cuda_arch = compiled_for(objects, spec.flags).number * 10;
  for (const Object* object : objects) {
    built.kernel_types.insert(built.kernel_types.end(), object->kernel_types.begin(),
                              object->kernel_types.end());
    built.instances.insert(built.instances.end(), object->instances.begin(),
                           object->instances.end());
  }
  for (KernelInfo& kernel : built.kernels) {
    const auto stub = plan.branches.refused.find(kernel.symbol);
    if (stub != plan.branches.refused.end()) kernel.refusal = stub->second;
  }
  std::vector<KernelOutcome> outcomes;
  if (built.split) outcomes = outcomes_of(*objects[0]->ptx, *plan.ptx[0]->fitted);
  for (const Binary& binary : built.binaries) {
    if (built.compiler.kind == Compiler::none) built.compiler = binary.compiler;
    built.lowest_driver = std::max(built.lowest_driver, binary.lowest_driver);
    outcomes.insert(outcomes.end(), binary.outcomes.begin(), binary.outcomes.end());
  }
  warn_of_unused_options(objects, spec, context.log);
  note_raised_sources(objects, context.target.feature_sm(), built);
  built.take_outcomes(outcomes);
  report_other_forms(plan, built, context.log);

  if (plan.passed_over.empty()) return;
  std::vector<std::string> notes = plan.passed_over;
  notes.insert(notes.begin(), base::format("the variant '{}' runs", built.variant));
  if (!built.reason.empty()) notes.push_back(built.reason);
  built.verdict = Verdict::fallback;
  built.reason = base::join(notes, "; ");
}

}  // namespace anysm::compile
