#include "compile/object.hpp"

#include <algorithm>

#include "base/strings.hpp"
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
      instantiations_(spec::instantiations_for(variant, input, spec.instantiations)) {}

const Object& ObjectMaker::get(Pass pass) {
  try {
    if (!object_ && !error_) object_ = make();
  } catch (const base::Error& error) {
    if (!is_rejection(error)) throw;
    context_.record.note_rejection(error);
    error_ = error;
  }
  if (!object_ && source_ && pass != Pass::as_written && spec_.flags.lower && !tried_newer_sm_) {
    tried_newer_sm_ = true;
    try {
      object_ = from_source(source_->for_newer_sm());
    } catch (const base::Error& error) {
      if (!is_rejection(error)) throw;
      error_ = error;
    }
  }
  if (!object_) throw base::Error(*error_);
  return *object_;
}

Object ObjectMaker::make() {
  if (form_.kind == spec::FormKind::source) {
    const SourceUse use = !linked_          ? SourceUse::alone
                          : spec_.flags.lto ? SourceUse::link_lto
                                            : SourceUse::link;
    return from_source(source_.emplace(input_, instantiations_, use, context_).for_gpu());
  }
  for (const std::string& wanted : instantiations_) {
    const auto same = [&](const spec::Instance& instance) { return instance.expression == wanted; };
    if (std::any_of(form_.instances.begin(), form_.instances.end(), same)) continue;
    throw base::Error(ANYSM_ERROR_NOT_FOUND,
                      base::format("the prebuilt {} of '{}' has no '{}'",
                                   spec::form_name(form_.kind), form_.name, wanted),
                      "list the instantiation where the module is embedded");
  }
  if (form_.kind == spec::FormKind::cubin) return from_cubin();
  Object object{&input_, &form_};
  object.instances = form_.instances;
  if (form_.kind == spec::FormKind::ptx) {
    object.ptx =
        std::make_shared<ptx::Module>(ptx::Module::parse(spec::ptx_text(form_), form_.name));
    object.sm = form_.sm.number != 0 ? form_.sm : object.ptx->target();
  } else {
    object.binary = form_.bytes;
    object.sm = context_.target.sm;
  }
  return object;
}

Object ObjectMaker::from_source(CompiledSource compiled) const {
  Object object{&input_, &form_};
  if (compiled.kind == cuda::NvrtcOutput::ptx) {
    object.ptx = std::make_shared<ptx::Module>(
        ptx::Module::parse(std::move(compiled.code), form_.name + ".ptx"));
  } else {
    if (compiled.kind == cuda::NvrtcOutput::cubin)
      object.cubin = cuda::read_cubin(compiled.code, form_.name);
    object.binary = std::move(compiled.code);
    object.cubin_ptx = std::move(compiled.cubin_ptx);
  }
  object.compiler = {cuda::tool_name(cuda::ToolKind::nvrtc), compiled.compiler};
  object.instances = std::move(compiled.instances);
  object.usage = std::move(compiled.usage);
  object.passed_guards = std::move(compiled.passed_guards);
  object.sm = compiled.sm;
  object.raised = !arch::ptx_runs_on(compiled.sm, context_.target.feature_sm());
  return object;
}

Object ObjectMaker::from_cubin() const {
  const arch::Target& gpu = context_.target;
  const auto reject = [&](anysm_status code, const std::string& cause) {
    return base::Error(code, base::format("'{}' {}", form_.name, cause),
                       "ship PTX or source with the module");
  };
  if (!arch::cubin_runs_on(form_.sm, gpu.sm) || !arch::cubin_runs_on(form_.sm, gpu.feature_sm())) {
    throw reject(ANYSM_ERROR_UNSUPPORTED, "is machine code for " + form_.sm.name());
  }
  Object object{&input_, &form_, nullptr, cuda::read_cubin(form_.bytes, form_.name), form_.bytes};
  object.compiler = {"prebuilt", object.cubin->toolkit.value_or(arch::Cuda{})};
  if (gpu.driver && !arch::driver_loads_cubin(*gpu.driver, object.compiler.version)) {
    throw reject(
        ANYSM_ERROR_DRIVER_TOO_OLD,
        base::format("is machine code from CUDA {}, which needs driver {}",
                     object.compiler.version.text(),
                     arch::driver_branch(lowest_driver_for_cubin(object.compiler.version))));
  }
  object.instances = form_.instances;
  object.sm = form_.sm;
  return object;
}

}  // namespace anysm::compile
