#include "compile/choose.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/link/link.hpp"

namespace anysm::compile {
namespace {

// One line of a cause that may end in a compiler's whole log.
std::string gist(const base::Error& error) {
  const std::vector<std::string> lines = base::split(error.cause(), "\n");
  if (lines.empty()) return "";
  if (!lines[0].ends_with(':')) return lines[0];
  const auto found = std::find_if(lines.begin() + 1, lines.end(), [](const std::string& line) {
    return line.find("error") != std::string::npos;
  });
  const std::string lead =
      lines[0].substr(0, std::min(lines[0].find(" with NVRTC"), lines[0].size() - 1));
  return found == lines.end() ? lead : base::format("{}: {}", lead, base::trim(*found));
}

// With no driver given, PTX suits the last toolkit that has the GPU.
arch::Isa default_isa(arch::Sm sm) {
  constexpr arch::Cuda kFuture{99, 0};
  if (arch::release_supports(kFuture, sm.plain()) || !arch::lowest_isa(sm)) return {99, 0};
  for (const arch::Cuda last : {arch::Cuda{12, 9}, arch::Cuda{11, 8}}) {
    if (arch::release_supports(last, sm)) return arch::isa_of(last);
  }
  return arch::isa_of({10, 2});
}

Assembler reader_of_output(const BuildContext& context) {
  const arch::Target& target = context.target;
  return {.isa = context.output_isa.value_or(target.driver ? arch::isa_of(*target.driver)
                                                           : default_isa(target.feature_sm()))};
}

}  // namespace

bool Plan::imitates_tensor_cores() const {
  return std::ranges::any_of(
      ptx, [](const auto& one) { return one && one->fitted->imitates_tensor_cores; });
}

bool Plan::rests_on_header() const {
  return std::ranges::any_of(ptx, [](const auto& one) { return one && one->rests_on_header; });
}

std::vector<const spec::InputForm*> usable_forms(const spec::Input& input,
                                                 const spec::BuildFlags& flags,
                                                 const BuildContext& context) {
  const arch::Sm gpu = context.target.feature_sm();
  std::vector<const spec::InputForm*> forms = forms_in_order(input, gpu, flags.lto);
  const auto is_ptx = [](const spec::InputForm* form) { return form->kind == spec::FormKind::ptx; };
  if (context.output == Output::ptx) {
    std::erase_if(forms, [&](const spec::InputForm* form) {
      return !is_ptx(form) && form != input.source();
    });
    std::stable_partition(forms.begin(), forms.end(), is_ptx);
  }
  // A program's host code is told the SM of the first form, so no other that is too new may stand
  // in.
  if (flags.is_image && !forms.empty()) {
    std::erase_if(forms, [&, first = forms[0]](const spec::InputForm* form) {
      return form != first && is_ptx(form) && !arch::ptx_runs_on(form->sm, gpu);
    });
  }
  return forms;
}

Chooser::Chooser(const spec::ResolvedSpec& spec, bool may_split, BuildContext& context)
    : spec_(spec), may_split_(may_split), context_(context), rejections_(spec.variants.size()) {
  makers_.reserve(spec.variants.size());
  for (const spec::Variant& variant : spec.variants) {
    auto& of_inputs = makers_.emplace_back(variant.inputs.size());
    for (size_t input = 0; input < of_inputs.size(); ++input) {
      for (const spec::InputForm* form : usable_forms(variant.inputs[input], spec.flags, context))
        of_inputs[input].emplace_back(spec, variant, variant.inputs[input], *form, context);
    }
  }
}

Attempt<Plan> Chooser::best() {
  for (const Leeway leeway : kLeeways) {
    if (leeway == Leeway::no_kernel && !spec_.flags.is_image && context_.output != Output::ptx)
      break;
    // An author who wrote a variant without tensor cores wrote it for the GPUs that lack them, even
    // if it too needs some lowering there.
    std::optional<Plan> chosen;
    std::vector<std::string> passed_over;
    for (size_t variant = 0; variant < spec_.variants.size(); ++variant) {
      std::optional<Plan> plan = plan_variant(variant, leeway);
      const std::string reason = plan ? "this GPU lacks its tensor-core instructions"
                                      : gist(rejections_[variant].errors.at(0));
      if (plan && (!chosen || !plan->imitates_tensor_cores())) {
        chosen = std::move(plan);
        chosen->other_forms = rejections_[variant].errors;
        chosen->passed_over = passed_over;
        if (!chosen->imitates_tensor_cores()) break;
      }
      passed_over.push_back(
          base::format("'{}' was passed over: {}", spec_.variants[variant].name, reason));
    }
    if (chosen) return std::move(*chosen);
  }
  return nothing_runs();
}

std::optional<Plan> Chooser::plan_variant(size_t variant, Leeway leeway) {
  rejections_[variant] = {};
  const spec::Variant& wanted = spec_.variants[variant];
  const auto refuse = [&](anysm_status code, std::string cause, std::string fix) {
    reject(variant, {code, std::move(cause), std::move(fix)}, false);
    return std::nullopt;
  };
  const arch::Sm gpu = context_.target.feature_sm();
  if (!wanted.range.contains(gpu))
    return refuse(ANYSM_ERROR_UNSUPPORTED, "it is meant for " + wanted.range.describe(),
                  "add a variant for " + gpu.name());
  if (context_.output == Output::ptx && wanted.inputs.size() > 1)
    return refuse(ANYSM_ERROR_UNSUPPORTED, "it has several inputs, and PTX cannot be linked",
                  "lower each input by itself");
  if (makers_[variant].at(0).empty()) {
    return refuse(
        ANYSM_ERROR_BAD_INPUT,
        base::format("'{}' holds neither PTX nor source", wanted.inputs[0].forms.at(0).name),
        "give the PTX or the source that it was built from");
  }

  const size_t count = wanted.inputs.size();
  std::vector<size_t> next(count);
  std::vector<ObjectMaker*> makers(count);
  Objects objects(count);
  // If planning fails, an input that stands alone goes on to its next form. Of several, those do
  // that gave a finished cubin, which cannot be linked and may have lost its device functions.
  const auto moves_on = [&](const Object* object) {
    return object == nullptr || count == 1 || (object->cubin && !object->cubin->relocatable);
  };
  while (std::ranges::any_of(objects, moves_on)) {
    for (size_t input = 0; input < count; ++input) {
      if (moves_on(objects[input])) objects[input] = nullptr;
      while (objects[input] == nullptr) {
        if (next[input] == makers_[variant][input].size()) return std::nullopt;
        makers[input] = &makers_[variant][input][next[input]++];
        const Attempt<const Object*> object =
            makers[input]->get(leeway != Leeway::as_written && spec_.flags.lower);
        if (object) {
          objects[input] = *object;
        } else {
          reject(variant, object.error(),
                 makers[input]->form().kind != spec::FormKind::cubin &&
                     object.error().code() != ANYSM_ERROR_NO_COMPILER);
        }
      }
    }
    const auto failed = failed_tools_.find(objects);
    Attempt<Plan> plan = failed != failed_tools_.end() ? failed->second : attempt([&] {
      return plan_objects(variant, makers, objects, leeway);
    });
    if (plan) return std::move(*plan);
    if (!is_rejection(plan.error())) failed_tools_.emplace(objects, plan.error());
    reject(variant, plan.error(), true);
  }
  return std::nullopt;
}

Attempt<Plan> Chooser::plan_objects(size_t variant, std::span<ObjectMaker* const> makers,
                                    const Objects& objects, Leeway leeway) {
  Attempt<Branches> branches =
      choose_branches(makers, objects, leeway != Leeway::as_written && spec_.flags.lower);
  if (!branches) return branches.error();
  Plan plan{variant, std::move(*branches)};
  const Objects& chosen = plan.branches.objects;
  const auto& stubs = plan.branches.refused;
  if (!stubs.empty() && leeway < Leeway::partial) return stubs.begin()->second;
  if (context_.output != Output::ptx) {
    check_symbols(chosen);
    if (need_linking(chosen) || (chosen.size() > 1 && spec_.flags.always_link)) {
      plan.route = Plan::linked;
      plan.linker = choose_linker(chosen, context_);
    }
  }

  // Where nothing else could be chosen in its place, a kernel is looked at only when it is wanted.
  const auto is_in_range = [&](const spec::Variant& other) {
    return other.range.contains(context_.target.feature_sm());
  };
  const bool is_last_resort = std::ranges::count_if(spec_.variants, is_in_range) == 1 &&
                              makers[0] == &makers_[variant][0].back() &&
                              (leeway != Leeway::as_written || rejections_[variant].telling == 0);
  size_t runnable = 0;
  for (const Object* object : chosen) {
    std::vector<ptx::Group>& groups = plan.groups.emplace_back();
    plan.ptx.emplace_back();
    if (!object->ptx) {
      runnable += object->cubin ? object->cubin->kernels.size() : stubs.size() + 1;
      continue;
    }
    if (plan.route != Plan::linked) groups = ptx::groups(*object->ptx);
    if (may_split_ && chosen.size() == 1 && object->form->kind == spec::FormKind::ptx &&
        groups.size() > 1 && !groups[1].kernels.empty())
      plan.route = Plan::split;
    Attempt<PtxPlan> fitted = plan_ptx(*object, plan, is_last_resort, leeway);
    if (!fitted) return fitted.error();
    runnable +=
        object->ptx->kernels().size() -
        std::ranges::count(fitted->fitted->kernels, ptx::Verdict::refused, &ptx::Outcome::verdict);
    plan.ptx.back() = std::move(*fitted);
  }
  if (leeway == Leeway::partial && !stubs.empty() && runnable <= stubs.size())
    return stubs.begin()->second;
  const auto failed = failed_links_.find({chosen, plan.rests_on_header()});
  if (failed != failed_links_.end()) return failed->second;
  return plan;
}

Attempt<PtxPlan> Chooser::plan_ptx(const Object& object, const Plan& plan, bool is_last_resort,
                                   Leeway leeway) {
  const bool is_deferred = plan.route == Plan::split && is_last_resort;
  std::vector<const ptx::Module*> linked;
  for (const Object* part : plan.branches.objects) {
    if (plan.route == Plan::linked && part->ptx) linked.push_back(part->ptx.get());
  }
  const std::tuple key(&object, plan.route, is_deferred, linked);
  if (const auto known = assemblers_.find(key); known != assemblers_.end())
    return known->second.best(leeway);

  const bool is_shipped = object.form->kind == spec::FormKind::ptx;
  PtxJob job{object.ptx, is_deferred ? ptx::Selection() : ptx::Selection::whole(*object.ptx),
             spec_.flags, spec::assembler_options(object.input->options)};
  job.selection.leaves_traps = spec_.flags.is_image;
  job.selection.wants_text = plan.route != Plan::split;
  // A compiler does not check inline PTX against the header that it writes, so the header counts
  // only for shipped PTX. The driver's rejection would come too late, and the binaries of a split
  // module never trust theirs.
  if (context_.output == Output::ptx) {
    job.only = reader_of_output(context_);
  } else if (plan.route == Plan::linked) {
    job.only = plan.linker;
    job.may_trust_header = is_shipped && plan.linker.tool != nullptr;
  } else {
    job.may_trust_header = is_shipped && (plan.route == Plan::split ||
                                          !context_.candidates(cuda::ToolKind::ptxas).empty());
  }
  job.selection.exports = job.only && plan.route != Plan::split;
  job.selection.is_linked = plan.route == Plan::linked;
  job.linked = std::move(linked);
  return assemblers_.try_emplace(key, std::move(job), context_).first->second.best(leeway);
}

void Chooser::rule_out_link(const Plan& plan, const base::Error& error) {
  failed_links_.emplace(std::pair(plan.branches.objects, plan.rests_on_header()), error);
  if (!is_rejection(error)) failed_links_.emplace(std::pair(plan.branches.objects, false), error);
}

void Chooser::reject(size_t variant, const base::Error& error, bool is_telling) {
  context_.record.note_rejection(error);
  auto& [errors, telling] = rejections_[variant];
  errors.insert(is_telling ? errors.begin() + static_cast<ptrdiff_t>(telling++) : errors.end(),
                error);
}

base::Error Chooser::nothing_runs() const {
  std::optional<anysm_status> code;
  std::vector<std::string> causes;
  std::vector<std::string> fixes;
  const auto add_once = [](std::vector<std::string>& lines, const std::string& line) {
    if (!line.empty() && std::ranges::count(lines, line) == 0) lines.push_back(line);
  };
  // A tool may have been missed, or have failed, and then the rejections are not the whole story.
  std::optional<base::Error> untold = context_.record.failure;
  for (size_t at = 0; at < spec_.variants.size(); ++at) {
    const spec::Variant& variant = spec_.variants[at];
    if (!code && variant.range.contains(context_.target.feature_sm()))
      code = rejections_[at].errors.at(0).code();
    const std::string label =
        spec_.variants.size() > 1 ? base::format("variant '{}': ", variant.name) : "";
    for (const base::Error& error : rejections_[at].errors) {
      add_once(causes, label + error.cause());
      add_once(fixes, error.fix());
      if (untold && untold->cause() == error.cause()) untold.reset();
    }
  }
  if (untold)
    return {untold->code(), untold->cause() + '\n' + base::join(causes, "\n"), untold->fix()};
  return {code.value_or(ANYSM_ERROR_UNSUPPORTED), base::join(causes, "\n"),
          base::join(fixes, "; or ")};
}

}  // namespace anysm::compile
