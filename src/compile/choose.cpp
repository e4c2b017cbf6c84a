#include "compile/choose.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include "arch/symbols.hpp"
#include "base/strings.hpp"
#include "compile/result/list_contents.hpp"
#include "compile/result/warnings.hpp"

namespace anysm::compile {
namespace {

// Says what was lowered, if anything was.
void note_lowering(const Objects& objects, arch::Sm gpu, BuiltModule& built) {
  std::vector<std::string> notes;
  for (const Object* object : objects) {
    if (!object->raised) continue;
    notes.push_back(base::format("'{}' was compiled for {} and lowered to {}", object->form->name,
                                 object->sm.name(), gpu.name()));
    for (const std::string& guard : object->passed_guards) {
      notes.back() += ", past " + guard;
      built.warnings.push_back(passed_guard(guard, object->sm, gpu));
    }
  }
  std::set<std::string> rules;
  for (const KernelInfo& kernel : built.kernels)
    rules.insert(kernel.rules.begin(), kernel.rules.end());
  if (!rules.empty()) {
    notes.push_back("slower replacements stand in for " +
                    base::join({rules.begin(), rules.end()}, ", "));
  }
  built.reason = base::join(notes, "; ");
  if (!notes.empty()) built.verdict = Verdict::lowered;
}

void refuse_stubs(const Branches& branches, Pass pass, BuiltModule& built) {
  if (branches.refused.empty()) return;
  for (KernelInfo& kernel : built.kernels) {
    const auto stub = branches.refused.find(kernel.symbol);
    if (stub != branches.refused.end()) kernel.refusal = stub->second;
  }
  if (pass == Pass::partial && std::ranges::all_of(built.kernels, [](const KernelInfo& kernel) {
        return kernel.refusal.has_value();
      }))
    throw base::Error(branches.refused.begin()->second);
}

// A program's host code is told the SM of the first form, so no other that is too new may stand in.
void keep_one_newer_form(std::vector<const spec::InputForm*>& forms, arch::Sm gpu) {
  const spec::InputForm* first = forms.at(0);
  std::erase_if(forms, [&](const spec::InputForm* form) {
    return form != first && form->kind == spec::FormKind::ptx && !arch::ptx_runs_on(form->sm, gpu);
  });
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

// Source that compiles for an old GPU as it is may still have been written for a newer one.
void check_scheduling(const Objects& objects, const spec::BuildFlags& flags,
                      const BuildContext& context, BuiltModule& built) {
  if (context.target.feature_sm().number >= 70) return;
  for (const Object* object : objects) {
    const auto& module = object->ptx ? object->ptx : object->cubin_ptx;
    if (object->form->kind != spec::FormKind::source || !module) continue;
    const PtxJob job{*module, flags, spec::assembler_options(object->input->options), false};
    for (Warning& warning :
         scheduling_warnings(*module, job.goal(context, module->isa(), Pass::lowered)))
      built.warnings.push_back(std::move(warning));
  }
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

}  // namespace

VariantBuilder::VariantBuilder(const spec::ResolvedSpec& spec, size_t variant,
                               BuildContext& context)
    : spec_(spec),
      index_(variant),
      variant_(spec.variants[variant]),
      context_(context),
      makers_(variant_.inputs.size()) {
  for (const spec::Input& input : variant_.inputs) {
    std::deque<ObjectMaker>& makers = makers_[forms_.size()];
    forms_.push_back(forms_in_order(input, context.target.feature_sm(), spec.flags.lto));
    if (spec.flags.is_image) keep_one_newer_form(forms_.back(), context.target.feature_sm());
    for (const spec::InputForm* form : forms_.back())
      makers.emplace_back(spec, variant_, input, *form, context);
  }
}

std::optional<BuildResult> VariantBuilder::run(Pass pass) {
  rejections_.clear();
  telling_count_ = 0;
  has_built_ = false;
  if (!variant_.range.contains(context_.target.feature_sm())) {
    reject({ANYSM_ERROR_UNSUPPORTED, "it is meant for " + variant_.range.describe(),
            "add a variant for " + context_.target.feature_sm().name()},
           false);
    return std::nullopt;
  }
  std::vector<size_t> next(variant_.inputs.size());
  Objects objects(next.size());
  // If building fails, an input that stands alone goes on to its next form. Of several, those do
  // that gave a finished cubin, which cannot be linked and may have lost its device functions.
  const auto moves_on = [&](const Object* object) {
    return object == nullptr || next.size() == 1 || (object->cubin && !object->cubin->relocatable);
  };
  do {
    for (size_t input = 0; input < next.size(); ++input) {
      if (!moves_on(objects[input])) continue;
      objects[input] = next_object(input, next[input], pass);
      if (objects[input] == nullptr) return std::nullopt;
    }
    try {
      std::vector<ObjectMaker*> makers(next.size());
      for (size_t input = 0; input < next.size(); ++input)
        makers[input] = &makers_[input][next[input] - 1];
      const bool may_raise = pass != Pass::as_written && spec_.flags.lower;
      BuildResult result = build(choose_branches(makers, objects, may_raise), pass);
      has_built_ = true;
      return result;
    } catch (const ToolFailure& failure) {
      for (const Object* object : objects) failures_.emplace(object->form, failure);
      reject(failure, true);
    } catch (const base::Error& error) {
      if (!is_rejection(error)) throw;
      reject(error, true);
    }
  } while (std::any_of(objects.begin(), objects.end(), moves_on));
  return std::nullopt;
}

const Object* VariantBuilder::next_object(size_t input, size_t& first, Pass pass) {
  while (first < forms_[input].size()) {
    const size_t form = first++;
    if (const auto failed = failures_.find(forms_[input][form]); failed != failures_.end()) {
      reject(failed->second, true);
      continue;
    }
    try {
      return &makers_[input][form].get(pass);
    } catch (const ToolFailure& failure) {
      failures_.emplace(forms_[input][form], failure);
      reject(failure, true);
    } catch (const base::Error& error) {
      if (!is_rejection(error)) throw;
      const bool lacks_tool = error.code() == ANYSM_ERROR_NO_COMPILER;
      reject(error, forms_[input][form]->kind != spec::FormKind::cubin && !lacks_tool);
    }
  }
  return nullptr;
}

void VariantBuilder::reject(const base::Error& error, bool telling) {
  context_.record.note_rejection(error);
  const size_t place = telling ? telling_count_++ : rejections_.size();
  rejections_.insert(rejections_.begin() + static_cast<ptrdiff_t>(place), error);
}

BuildResult VariantBuilder::build(const Branches& branches, Pass pass) {
  const Objects& objects = branches.objects;
  if (!branches.refused.empty() && pass < Pass::partial)
    throw base::Error(branches.refused.begin()->second);
  check_symbols(objects);
  BuildResult result;
  BuiltModule& built = result.built;
  const bool several = objects.size() > 1;
  if (need_linking(objects) || (several && spec_.flags.always_link)) {
    link(objects, spec_.flags, pass, context_, built);
    built.input = std::any_of(objects.begin(), objects.end(), std::mem_fn(&Object::is_lto_ir))
                      ? "lto"
                      : "linked";
  } else {
    for (const Object* object : objects) add_binary(*object, !several, pass, result);
    built.input = spec::form_name(objects[0]->form->kind);
  }
  refuse_stubs(branches, pass, built);
  built.variant = variant_.name;
  built.cuda_arch = compiled_for(objects, spec_.flags).number * 10;
  for (const Object* object : objects) {
    built.kernel_types.insert(built.kernel_types.end(), object->kernel_types.begin(),
                              object->kernel_types.end());
    built.instances.insert(built.instances.end(), object->instances.begin(),
                           object->instances.end());
  }
  for (const Binary& binary : built.binaries) {
    if (built.compiler.name.empty()) built.compiler = binary.compiler;
    built.lowest_driver = std::max(built.lowest_driver, binary.lowest_driver);
  }
  warn_of_unused_options(objects, spec_, context_.log);
  check_scheduling(objects, spec_.flags, context_, built);
  note_lowering(objects, context_.target.feature_sm(), built);
  return result;
}

void VariantBuilder::add_binary(const Object& object, bool may_split, Pass pass,
                                BuildResult& result) {
  BuiltModule& built = result.built;
  if (object.cubin) {
    list_contents(*object.cubin, built.binaries.size(), built);
    if (const auto& ptx = object.cubin_ptx) {
      mark_float_parameters(*ptx, built);
      if (!object.cubin->variables.empty()) {
        mark_unused_variables(*ptx, ptx::groups(*ptx), built.binaries.size(), built);
      }
    }
    built.binaries.push_back(cubin_binary(object.binary, object.compiler, object.usage));
    return;
  }
  PtxJob job = object.ptx_job(spec_.flags, pass);
  std::vector<ptx::Group> groups = ptx::groups(job.module);
  const bool splits = may_split && object.form->kind == spec::FormKind::ptx && groups.size() > 1 &&
                      !groups[1].kernels.empty();
  // Only ptxas would reject a header that is too low while there is still time to mend it. The
  // binaries of a split module never trust theirs.
  job.trust_header &= splits || !context_.candidates(cuda::ToolKind::ptxas).empty();
  const Judgement judgement = judge(job, pass, context_);
  list_contents(job.module, judgement.assessment, built.binaries.size(), built);
  mark_unused_variables(job.module, groups, built.binaries.size(), built);
  if (splits) {
    result.split =
        std::make_shared<SplitPtx>(object.ptx, std::move(groups), *object.input, spec_.flags);
    const auto form = static_cast<size_t>(object.form - object.input->forms.data());
    built.split = Split{index_, form, result.split->assign_groups(built)};
    built.compiler = judgement.compiler;
    // The verdicts hold for this assembler's ISA, so they are for the drivers that it serves.
    const bool by_driver = judgement.compiler.name == kDriverCompiler;
    built.lowest_driver = by_driver ? judgement.compiler.version
                                    : lowest_driver_for_cubin(judgement.compiler.version);
    return;
  }
  ptx::Selection selection = ptx::Selection::whole(job.module);
  selection.refuse(
      [&](size_t kernel) { return judgement.assessment.kernels[kernel].error.has_value(); },
      spec_.flags.is_image);
  built.binaries.push_back(assemble(job, selection, context_));
}

}  // namespace anysm::compile
