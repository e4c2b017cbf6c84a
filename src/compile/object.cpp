#include "compile/object.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/choose_assembler.hpp"
#include "cuda/find/toolchains.hpp"
#include "ptx/survey/work.hpp"
#include "spec/input_kind.hpp"

namespace anysm::compile {

ObjectMaker::ObjectMaker(const spec::ResolvedSpec& spec, const spec::Variant& variant,
                         const spec::Input& input, const spec::InputForm& form,
                         BuildContext& context)
    : spec_(spec),
      input_(input),
      form_(form),
      context_(context),
      linked_(variant.inputs.size() > 1),
      is_for_specific_sm_(variant.range.lowest.suffix != 0),
      instantiations_(spec::instantiations_for(variant, input, spec.instantiations)) {}

Attempt<const Object*> ObjectMaker::get(bool may_raise) {
  if (!object_) {
    object_ = attempt([&] { return make(); });
    if (!*object_) context_.record.note_rejection(object_->error());
  }
  const bool raises = !*object_ && is_rejection(object_->error()) && source_ && may_raise;
  if (raises && !raised_) raised_ = attempt([&] { return from_source(source_->for_newer_sm()); });
  const Attempt<Object>& made = raises ? *raised_ : *object_;
  if (!made) return made.error();
  return &*made;
}

Attempt<Object> ObjectMaker::make() {
  if (form_.kind == spec::FormKind::source) {
    // LTO-IR cannot be checked for code that needs the thread scheduling of sm_70.
    const bool may_use_lto = spec_.flags.assume_safe || context_.target.feature_sm().number >= 70;
    const SourceUse use = !linked_                         ? SourceUse::alone
                          : spec_.flags.lto && may_use_lto ? SourceUse::link_lto
                                                           : SourceUse::link;
    source_.emplace(input_, instantiations_, use, context_);
    const bool specific = context_.target.feature_sm().number >= 90 &&
                          (is_for_specific_sm_ || arch_tests().tests_specific_features());
    return from_source(source_->for_gpu(specific));
  }
  for (const std::string& wanted : instantiations_) {
    const auto same = [&](const spec::Instance& instance) { return instance.expression == wanted; };
    if (std::any_of(form_.instances.begin(), form_.instances.end(), same)) continue;
    return base::Error(ANYSM_ERROR_NOT_FOUND,
                       base::format("the prebuilt {} of '{}' has no '{}'",
                                    spec::form_name(form_.kind), form_.name, wanted),
                       "list the instantiation where the module is embedded");
  }
  if (form_.kind == spec::FormKind::cubin) return from_cubin();
  if (form_.kind == spec::FormKind::ptx) return from_ptx(form_);
  Object object{&input_, &form_};
  object.instances = form_.instances;
  object.binary = form_.bytes;
  object.sm = context_.target.sm;
  return object;
}

const spec::ArchTests& ObjectMaker::arch_tests() {
  if (arch_tests_) return *arch_tests_;
  std::vector<std::string> folders;
  if (form_.kind == spec::FormKind::source) folders = cuda::toolkit_include_folders(context_.tools);
  return arch_tests_.emplace(input_, folders);
}

Attempt<const Object*> ObjectMaker::for_sm(arch::Sm sm) {
  const Object& own = raised_ ? **raised_ : **object_;
  if (own.sm == sm && own.ptx) return &own;
  auto found = by_sm_.find(sm.name());
  if (found == by_sm_.end()) found = by_sm_.emplace(sm.name(), make_for_sm(sm)).first;
  if (found->second) return &*found->second;
  context_.record.note_rejection(found->second.error());
  return found->second.error();
}

Attempt<Object> ObjectMaker::make_for_sm(arch::Sm sm) {
  if (source_) return from_source(source_->for_sm(sm));
  const spec::InputForm& form = *input_.generated_ptx_for(sm);
  const bool is_its_branch =
      form.origin == spec::Origin::every_branch && arch::ptx_runs_on(form.sm, sm);
  if (is_its_branch || !arch_tests().tell_apart(form.sm, sm))
    return &form == &form_ ? **object_ : from_ptx(form);
  return base::Error(ANYSM_ERROR_NO_COMPILER,
                     base::format("'{}' was embedded for {}, and its source may differ for {}",
                                  form.name, form.sm.name(), sm.name()),
                     "embed it again (anysm embed OLD.anysm -o NEW.anysm), or install NVRTC");
}

Object ObjectMaker::from_ptx(const spec::InputForm& form) {
  const arch::Sm gpu = context_.target.feature_sm();
  Object object{&input_, &form, std::make_shared<ptx::Module>(index_ptx(form, gpu))};
  object.instances = form.instances;
  object.kernel_types = form.kernel_types;
  object.sm = form.sm.number != 0 ? form.sm : object.ptx->target();
  object.raised = form.is_generated_ptx() && !arch::ptx_runs_on(form.sm, gpu) &&
                  input_.source() != nullptr && arch_tests().tell_apart(form.sm, gpu);
  return object;
}

// NVRTC's own cubin will not do then: the PTX must be mended or checked, or some of its kernels
// refused.
bool ObjectMaker::needs_thread_scheduling(const std::shared_ptr<const ptx::Module>& module) const {
  if (context_.target.feature_sm().number >= 70 || spec_.flags.assume_safe) return false;
  PtxJob job{module, ptx::Selection::for_linking(*module), spec_.flags,
             spec::assembler_options(input_.options)};
  job.selection.wants_text = false;
  const ptx::Fitted fitted = ptx::fit(*module, job.goal(context_, module->isa()), job.selection);
  return !fitted.rules.empty() || fitted.first_refusal();
}

Attempt<Object> ObjectMaker::from_source(Attempt<CompiledSource> source) const {
  if (!source) return source.error();
  CompiledSource& compiled = *source;
  Object object{&input_, &form_};
  if (compiled.kind == cuda::NvrtcOutput::ptx) {
    object.ptx = std::make_shared<ptx::Module>(
        ptx::Module::parse(std::move(compiled.code), form_.name + ".ptx", true));
  } else if (compiled.cubin_ptx && needs_thread_scheduling(compiled.cubin_ptx)) {
    object.ptx = std::move(compiled.cubin_ptx);
  } else {
    if (compiled.kind == cuda::NvrtcOutput::cubin)
      object.cubin = cuda::read_cubin(compiled.code, form_.name);
    object.binary = std::move(compiled.code);
    object.cubin_ptx = std::move(compiled.cubin_ptx);
  }
  object.compiler = {Compiler::nvrtc, compiled.compiler};
  object.instances = std::move(compiled.instances);
  object.usage = std::move(compiled.usage);
  object.passed_guards = std::move(compiled.passed_guards);
  object.kernel_types = std::move(compiled.kernel_types);
  object.sm = compiled.sm;
  object.raised = !arch::ptx_runs_on(compiled.sm, context_.target.feature_sm());
  return object;
}

Attempt<Object> ObjectMaker::from_cubin() {
  const arch::Target& gpu = context_.target;
  const auto reject = [&](anysm_status code, const std::string& cause) {
    return base::Error(code, base::format("'{}' {}", form_.name, cause),
                       "ship PTX or source with the module");
  };
  if (!arch::cubin_runs_on(form_.sm, gpu.sm) || !arch::cubin_runs_on(form_.sm, gpu.feature_sm())) {
    return reject(ANYSM_ERROR_UNSUPPORTED, "is machine code for " + form_.sm.name());
  }
  Object object{&input_, &form_, nullptr, cuda::read_cubin(form_.bytes, form_.name), form_.bytes};
  object.compiler = {Compiler::prebuilt, object.cubin->toolkit.value_or(arch::Cuda{})};
  if (gpu.driver && !arch::driver_loads_cubin(*gpu.driver, object.compiler.version)) {
    return reject(
        ANYSM_ERROR_DRIVER_TOO_OLD,
        base::format("is machine code from CUDA {}, which needs driver {}",
                     object.compiler.version.text(),
                     arch::driver_branch(lowest_driver_for_cubin(object.compiler.version))));
  }
  if (form_.origin == spec::Origin::one_branch && input_.source() != nullptr &&
      may_lack_branch(*object.cubin, arch_tests(), gpu.sm)) {
    return reject(ANYSM_ERROR_UNSUPPORTED, "may lack the source's branch for this GPU");
  }
  object.instances = form_.instances;
  object.kernel_types = form_.kernel_types;
  object.sm = form_.sm;
  return object;
}

// By kind; then code made for the nearest older SM, and only then for the nearest newer one.
std::vector<const spec::InputForm*> forms_in_order(const spec::Input& input, arch::Sm gpu,
                                                   bool lto) {
  const auto rank = [&](const spec::InputForm* form) {
    const int kind = form->kind == spec::FormKind::ltoir && !lto ? 9 : static_cast<int>(form->kind);
    return std::tuple(kind, arch::remoteness(form->sm, gpu));
  };
  std::vector<const spec::InputForm*> forms;
  forms.reserve(input.forms.size());
  const spec::InputForm* generated = input.generated_ptx_for(gpu);
  for (const spec::InputForm& form : input.forms) {
    if (!form.is_generated_ptx() || &form == generated) forms.push_back(&form);
  }
  std::stable_sort(
      forms.begin(), forms.end(),
      [&](const spec::InputForm* a, const spec::InputForm* b) { return rank(a) < rank(b); });
  return forms;
}

ptx::Module index_ptx(const spec::InputForm& form, arch::Sm gpu) {
  constexpr arch::Sm kVolta{70};
  ptx::Module module = ptx::Module::parse(spec::ptx_text(form), form.name, form.is_generated_ptx());
  if (!form.is_generated_ptx() || gpu.number < kVolta.number ||
      module.target().number >= kVolta.number || ptx::needs_threads_in_step(module)) {
    return module;
  }
  std::string text = spec::ptx_text(form);
  const std::string old_target = ".target " + module.target().name();
  const size_t at = text.find(old_target);
  if (at != std::string::npos) text.replace(at, old_target.size(), ".target " + kVolta.name());
  return ptx::Module::parse(std::move(text), form.name);
}

bool may_lack_branch(const cuda::Cubin& cubin, const spec::ArchTests& tests, arch::Sm gpu) {
  if (tests.tests_specific_features() && gpu.number >= 90 && cubin.sm.suffix == 0) return true;
  return cubin.has_empty_kernel() && !tests.branches_beyond(cubin.sm).empty();
}

}  // namespace anysm::compile
