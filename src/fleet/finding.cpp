#include "fleet/finding.hpp"

#include <algorithm>
#include <tuple>

#include "base/printable.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "compile/result/list_contents.hpp"
#include "jit/image_route.hpp"

namespace anysm::fleet {
namespace {

auto severity(const Finding& finding) {
  return std::tuple(finding.obstacle.has_value(), finding.partly_lacks.has_value(), finding.verdict,
                    finding.confirmed_by.empty());
}

bool is_lacking(const BuiltFile& file, size_t image, const arch::Target& target) {
  return std::ranges::binary_search(file.on(target).lacking, image);
}

// The driver alone runs it, with machine code or with PTX that it compiles.
Finding finding_as_shipped(bool needs_driver_jit, bool needs_unpacking) {
  return {.needs_driver = needs_driver_jit,
          .confirmed_by = needs_driver_jit ? "" : "prebuilt",
          .cached = !needs_driver_jit,
          .needs_anysm = needs_unpacking};
}

// Windows has no hooks.
void refuse_if_hooks_are_missing(const BuiltFile& file, Finding& finding) {
  if (!file.contents().is_for_windows || !finding.needs_anysm.value_or(false) || finding.obstacle)
    return;
  finding.obstacle =
      base::Error(ANYSM_ERROR_DRIVER_TOO_OLD,
                  base::format("this driver cannot unpack the code of '{}'", file.contents().name),
                  "update the NVIDIA driver");
}

}  // namespace

Finding Finding::of(const compile::BuiltModule& built, const arch::Target& target) {
  Finding finding{
      .verdict = built.verdict, .variant = built.variant, .kernels = built.kernels.size()};
  if (!built.reason.empty()) finding.reason = built.reason;
  for (const compile::KernelInfo& kernel : built.kernels) {
    if (auto obstacle = kernel.obstacle_on(target)) {
      finding.refused.push_back({kernel.display_name(), *obstacle});
    }
    finding.rules.insert(kernel.rules.begin(), kernel.rules.end());
  }
  for (const compile::Warning& warning : built.warnings) finding.add_warning(warning.text);
  if (!finding.refused.empty()) finding.obstacle = finding.refused[0].why;
  return finding;
}

const char* Finding::verdict_name() const {
  return obstacle ? "unsupported" : partly_lacks ? "partial" : compile::verdict_name(verdict);
}

const base::Error* Finding::problem() const {
  return obstacle ? &*obstacle : partly_lacks ? &*partly_lacks : nullptr;
}

bool Finding::is_worse_than(const Finding& other) const {
  return severity(*this) > severity(other);
}

void Finding::add_warning(std::string_view text) {
  const std::string warning = base::printable(std::string(base::trim(text)));
  if (!warning.empty() && std::ranges::find(warnings, warning) == warnings.end())
    warnings.push_back(warning);
}

void Finding::apply_to_file(const BuiltFile& file, const cuda::Image& image,
                            const compile::BuiltModule& built, const arch::Target& target) {
  const jit::Presenter* const presenter = file.presenter(target);
  const std::optional<base::Error> disagreement =
      presenter != nullptr && !presenter->only_truth()
          ? presenter->disagreement(image, built.cuda_arch, target)
          : std::nullopt;
  refused.clear();
  for (const compile::KernelInfo& kernel : built.kernels) {
    if (const auto own = kernel.obstacle_on(target)) {
      refused.push_back({kernel.display_name(), jit::for_unchanged_program(*own, kernel, target)});
    } else if (disagreement) {
      refused.push_back(
          {kernel.display_name(), jit::kernel_disagrees(*disagreement, kernel, target)});
    }
  }
  if (!refused.empty()) obstacle = refused[0].why;
}

void Finding::excuse_if_for_other_gpus(const BuiltFile& file, size_t image,
                                       const arch::Target& target) {
  if (!obstacle || !is_refusal(*obstacle) || !is_lacking(file, image, target) ||
      !file.on(target).coverage.is_built_for_gpu()) {
    return;
  }
  obstacle.reset();
  partly_lacks = file.lack_of_code(target);
  if (refused.size() < kernels) return;
  Finding none_runs = finding_as_shipped(false, false);
  none_runs.partly_lacks = std::move(partly_lacks);
  none_runs.kernels = kernels;
  none_runs.refused = std::move(refused);
  *this = std::move(none_runs);
}

void Finding::add_image(Finding image) {
  if (image.is_worse_than(*this) || (kernels == 0 && problem() == nullptr)) {
    obstacle = std::move(image.obstacle);
    partly_lacks = std::move(image.partly_lacks);
  }
  // An assembler says more than "prebuilt" does, and that none confirmed it says most.
  if (confirmed_by == "prebuilt" || (image.confirmed_by.empty() && image.kernels > 0) ||
      kernels == 0)
    confirmed_by = std::move(image.confirmed_by);
  verdict = std::max(verdict, image.verdict);
  rules.merge(image.rules);
  if (!rules.empty()) reason = compile::describe_rules(rules);
  needs_driver |= image.needs_driver;
  cached &= image.cached;
  kernels += image.kernels;
  needs_anysm = needs_anysm.value_or(false) || image.needs_anysm.value_or(false);
  if (image.presented) presented = image.presented;
  std::ranges::move(image.refused, std::back_inserter(refused));
  for (const std::string& warning : image.warnings) add_warning(warning);
}

std::vector<compile::KernelInfo> kernels_of(const cuda::Image& image, const arch::Target& target) {
  if (image.has(cuda::MemberKind::cubin)) return jit::prebuilt_kernels(image, target);
  compile::BuiltModule listed;
  for (const cuda::Image::Members* members : image.inputs()) {
    const auto ptx = std::ranges::find(*members, cuda::MemberKind::ptx, &cuda::FatbinMember::kind);
    if (ptx == members->end()) continue;
    std::string text = base::clean_text(cuda::extract_member(*ptx, image.name()), image.name());
    compile::list_contents(ptx::Module::parse(std::move(text), image.name()), 0, listed);
  }
  return std::move(listed.kernels);
}

std::optional<Finding> finding_without_build(const BuiltFile& file, size_t index,
                                             const arch::Target& target, bool lists_kernels) {
  const cuda::Image image =
      file.can_be_fitted() ? file.image_for(index, target) : file.images().at(index);
  if (file.can_be_fitted() && jit::route_of(image, target) == jit::Route::build)
    return std::nullopt;
  const FileOnGpu& survey = file.on(target);
  const std::vector<const cuda::FatbinMember*> cubins = image.cubins_for(target);
  const bool lacks_code = file.has_kernels(index) && cubins.empty() && !image.has_ptx_for(target);
  // NVIDIA's libraries have modules for particular GPUs, which they do not load on others.
  const bool is_not_loaded = file.is_nvidias() && survey.coverage.is_built_for_gpu() &&
                             (lacks_code || (cubins.empty() && survey.has_cubins));
  if (is_not_loaded) return finding_as_shipped(false, false);

  Finding finding = finding_as_shipped(file.has_kernels(index) && cubins.empty() && !lacks_code,
                                       !cubins.empty() && !file.is_nvidias() && target.driver &&
                                           *target.driver < cubins[0]->lowest_driver());
  if (lacks_code) {
    finding.obstacle = is_lacking(file, index, target) ? file.lack_of_code(target)
                                                       : jit::no_code_error(image, target);
    finding.needs_anysm = true;
  }
  refuse_if_hooks_are_missing(file, finding);
  if (!lists_kernels) return finding;
  const std::optional<base::Error> refusal = lacks_code && !image.has(cuda::MemberKind::ptx)
                                                 ? jit::no_code_error(image, target)
                                                 : finding.obstacle;
  for (const compile::KernelInfo& kernel : kernels_of(image, target)) {
    ++finding.kernels;
    if (const auto why = refusal ? refusal : kernel.obstacle_on(target))
      finding.refused.push_back({kernel.display_name(), *why});
  }
  if (!finding.obstacle && !finding.refused.empty()) finding.obstacle = finding.refused[0].why;
  return finding;
}

std::optional<Finding> finding_from_headers(const FleetModule& module, const arch::Target& target) {
  try {
    require_buildable(module, target);
    if (!module.built_file) return std::nullopt;
    const BuiltFile& file = *module.built_file;
    const FileOnGpu& survey = file.on(target);
    Finding finding = finding_as_shipped(survey.needs_driver_jit, survey.needs_unpacking);
    refuse_if_hooks_are_missing(file, finding);
    const bool is_built_for_gpu = survey.coverage.is_built_for_gpu();
    if (survey.lacking.empty() || (file.is_nvidias() && is_built_for_gpu)) return finding;

    const auto has_ptx = [&](size_t index) {
      return file.recovered_image(index, target).has(cuda::MemberKind::ptx);
    };
    const bool may_all_run = file.can_be_fitted() && std::ranges::all_of(survey.lacking, has_ptx);
    file.release_pages();
    if (may_all_run) return std::nullopt;
    (is_built_for_gpu ? finding.partly_lacks : finding.obstacle) = file.lack_of_code(target);
    return finding;
  } catch (const base::Error& error) {
    return Finding{.obstacle = error};
  }
}

}  // namespace anysm::fleet
