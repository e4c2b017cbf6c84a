#include "fleet/check.hpp"

#include <tuple>

#include "base/printable.hpp"
#include "base/strings.hpp"
#include "compile/link/link.hpp"
#include "jit/image_route.hpp"
#include "ptx/survey/lowest.hpp"
#include "spec/image_package.hpp"

namespace anysm::fleet {
namespace {

// Even a look-up changes a writable folder: it notes the use, and keeps what the remote store sent.
jit::Settings node_settings(jit::Settings settings, bool has_toolkit) {
  cache::Options& cache = settings.cache;
  if (base::is_folder(cache.writable_folder())) cache.read_only.push_back(cache.writable_folder());
  cache.folder = "none";
  cache.remote.write = false;
  cache.problems.clear();  // the runtime has warned of them
  settings.cache_only = false;
  if (!has_toolkit) settings.search.roots.emplace();
  return settings;
}

// A node builds kernel by kernel, so its cache may have all of a batch only as single kernels.
Binaries all_binaries(jit::CachedBuild& build) {
  Binaries all;
  for (const compile::Groups& batch : build.module().batches()) {
    for (const size_t group : batch) {
      auto binary = build.trace().compiled() ? nullptr : build.find({group});
      if (!binary) binary = build.find_or_build(batch);
      if (all.empty() || binary != all.back()) all.push_back(std::move(binary));
    }
  }
  return all;
}

// The same instructions under a header that this tool reads; nothing if one is too new for it.
std::optional<std::string> with_older_header(const ptx::Module& module, arch::Sm sm,
                                             const cuda::Tool& tool) {
  const ptx::Goal goal{sm, arch::isa_of(tool.version), false, true};
  ptx::Fitted fitted = ptx::fit(module, goal, ptx::Selection::whole(module));
  return fitted.first_refusal() ? std::nullopt : std::optional(std::move(fitted.text));
}

// With no assembler to ask, only anysm's tables vouch for the PTX.
void refuse_unknown_instruction(const ptx::Module& module, arch::Sm sm) {
  const std::optional<ptx::Cause> unknown = ptx::first_unknown_instruction(module);
  if (!unknown) return;
  throw base::Error(ANYSM_ERROR_COMPILER_TOO_OLD,
                    base::format("cannot tell whether {} has '{}': anysm does not know that "
                                 "instruction, and no ptxas here accepts this PTX",
                                 sm.name(), unknown->what),
                    "check on a machine that has the ptxas of the nodes' driver, or a newer one "
                    "(pip install nvidia-cuda-nvcc)");
}

void add_warning(std::string_view text, Finding& finding) {
  const std::string warning = base::printable(std::string(base::trim(text)));
  std::vector<std::string>& warnings = finding.warnings;
  if (!warning.empty() && std::find(warnings.begin(), warnings.end(), warning) == warnings.end()) {
    warnings.push_back(warning);
  }
}

Finding finding_of_prebuilt(const cuda::Image& image, const arch::Target& target) {
  const std::vector<const cuda::FatbinMember*> cubins = image.cubins_for(target);
  compile::BuiltModule built{.kernels = jit::prebuilt_kernels(image, target)};
  if (cubins.empty() && !built.kernels.empty()) {
    const base::Error no_code = jit::no_code_error(image, target);
    for (compile::KernelInfo& kernel : built.kernels) kernel.refusal = no_code;
  }
  Finding finding = Finding::of(built, target);
  finding.confirmed_by = "prebuilt";
  finding.cached = true;
  const bool is_unreadable =
      !cubins.empty() && cubins[0]->is_in_group &&
      target.driver.value_or(cuda::kFirstReleaseWithGroups) < cuda::kFirstReleaseWithGroups;
  finding.needs_anysm = finding.obstacle.has_value() || is_unreadable;
  if (!image.has(cuda::MemberKind::cubin)) {
    finding.warnings.emplace_back("it has LTO-IR or other code that is not checked");
  }
  return finding;
}

auto severity(const Finding& finding) {
  return std::tuple(finding.obstacle.has_value(), finding.verdict, finding.confirmed_by.empty());
}

}  // namespace

compile::BuiltModule with_outcomes(compile::BuiltModule built, const Binaries& binaries) {
  if (!built.split) return built;
  std::vector<compile::KernelOutcome> outcomes;
  for (const auto& cached : binaries)
    std::ranges::copy(cached->binary->outcomes, std::back_inserter(outcomes));
  built.take_outcomes(outcomes);
  return built;
}

Contents::Contents(compile::BuiltModule module, const std::string& warnings,
                   const arch::Target& target)
    : built(std::move(module)), log(base::printable(warnings)) {
  built.binaries.clear();
  for (compile::KernelInfo& kernel : built.kernels) kernel.refusal = kernel.obstacle_on(target);
}

Finding Finding::of(const compile::BuiltModule& built, const arch::Target& target) {
  Finding finding{.verdict = built.verdict,
                  .reason = built.reason.empty() ? "runs as written" : built.reason,
                  .variant = built.variant,
                  .kernels = built.kernels.size()};
  for (const compile::KernelInfo& kernel : built.kernels) {
    if (auto obstacle = kernel.obstacle_on(target)) {
      finding.refused.push_back({kernel.display_name(), *obstacle});
    }
  }
  for (const compile::Warning& warning : built.warnings) add_warning(warning.text, finding);
  if (!finding.refused.empty()) finding.obstacle = finding.refused[0].why;
  return finding;
}

const char* Finding::verdict_name() const {
  return obstacle ? "unsupported" : compile::verdict_name(verdict);
}

bool Finding::is_worse_than(const Finding& other) const {
  return severity(*this) > severity(other);
}

void Finding::apply_to_file(const BuiltFile& file, const cuda::Image& image,
                            const compile::BuiltModule& built, const arch::Target& target) {
  const std::optional<base::Error> disagreement =
      file.presenter && !file.presenter->only_truth()
          ? file.presenter->disagreement(image, built.cuda_arch, target)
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

void Finding::add_image(Finding image) {
  if (image.is_worse_than(*this) || (kernels == 0 && !obstacle)) {
    verdict = image.verdict;
    reason = std::move(image.reason);
    obstacle = std::move(image.obstacle);
    confirmed_by = std::move(image.confirmed_by);
  }
  needs_driver |= image.needs_driver;
  cached &= image.cached;
  kernels += image.kernels;
  needs_anysm = needs_anysm.value_or(false) || image.needs_anysm.value_or(false);
  std::move(image.refused.begin(), image.refused.end(), std::back_inserter(refused));
  for (const std::string& warning : image.warnings) add_warning(warning, *this);
}

std::optional<Finding> finding_without_build(const BuiltFile& file, size_t index,
                                             const arch::Target& target) {
  const cuda::Image image = file.image_for(index, target);
  if (!jit::is_nvidia_library(image.name())) {
    if (jit::route_of(image, target) == jit::Route::build) return std::nullopt;
    return finding_of_prebuilt(image, target);
  }
  if (!image.cubins_for(target).empty()) return finding_of_prebuilt(image, target);
  Finding finding{.reason = "runs as written",
                  .confirmed_by = "prebuilt",
                  .cached = true,
                  .needs_anysm = false};
  if (index == 0 && !jit::any_serves(file.images, target)) {
    finding.needs_anysm = true;
    finding.obstacle = base::Error(
        ANYSM_ERROR_UNSUPPORTED,
        base::format("'{}' has no code for this GPU, and anysm leaves NVIDIA's libraries alone",
                     image.name()),
        "install a release of it that supports this GPU");
  }
  return finding;
}

Checker::Checker(jit::Runtime& runtime, bool nodes_have_toolkit)
    : here_(runtime), node_(node_settings(runtime.settings, nodes_have_toolkit), runtime) {}

// The images of a built file are checked side by side, and then put together in their order.
std::vector<std::vector<Finding>> Checker::check_all(const std::vector<FleetModule>& modules,
                                                     const std::vector<arch::Target>& all_targets) {
  using Parts = std::vector<Finding>;
  const size_t targets = all_targets.size();
  std::vector<Parts> parts(modules.size() * targets);
  jit::TaskGroup tasks(here_.workers);
  for (size_t pair = 0; pair < parts.size(); ++pair) {
    const FleetModule* module = &modules[pair / targets];
    const arch::Target* target = &all_targets[pair % targets];
    parts[pair].resize(module->built_file ? module->part_count() : 1);
    for (size_t part = 0; part < parts[pair].size(); ++part) {
      tasks.run([this, module, target, part, found = &parts[pair][part]] {
        *found = module->built_file ? check_image(*module, part, *target) : check(*module, *target);
      });
    }
  }
  tasks.wait();
  std::vector<std::vector<Finding>> findings(modules.size());
  for (size_t pair = 0; pair < parts.size(); ++pair) {
    Finding& all = findings[pair / targets].emplace_back(std::move(parts[pair][0]));
    for (size_t part = 1; part < parts[pair].size(); ++part)
      all.add_image(std::move(parts[pair][part]));
  }
  return findings;
}

Finding Checker::check(const FleetModule& module, const arch::Target& target, Contents* contents) {
  Finding worst;
  try {
    require_buildable(module, target);
    bool all_cached = true;
    for (const auto& package : module.packages) {
      const bool is_first = package == module.packages[0];
      Finding found = check_package(package, target, is_first ? contents : nullptr);
      all_cached &= found.cached;
      if (is_first || found.is_worse_than(worst)) worst = std::move(found);
    }
    worst.cached = all_cached;
  } catch (const base::Error& error) {
    worst = {};
    worst.obstacle = error.without_heading();
    const bool all_are_refused =
        error.code() == ANYSM_ERROR_UNSUPPORTED || error.code() == ANYSM_ERROR_UNSAFE_LOWERING;
    if (all_are_refused && !module.packages.empty())
      list_refusals(*module.packages[0], target, worst);
  }
  return worst;
}

// A module in which no kernel runs is an error, which names only the first. An image is built all
// the same.
void Checker::list_refusals(const spec::Package& package, const arch::Target& target,
                            Finding& finding) {
  try {
    spec::ResolvedSpec lenient = package.spec();
    lenient.flags.is_image = true;
    compile::BuildContext context = node_.context_for(target);
    Finding listed = Finding::of(compile::build_module(lenient, context).built, target);
    finding.kernels = listed.kernels;
    finding.refused = std::move(listed.refused);
  } catch (const base::Error&) {
    return;  // it does not get as far as having kernels
  }
}

Finding Checker::check_image(const FleetModule& module, size_t index, const arch::Target& target) {
  constexpr int kOldestSmOfCuda13 = 75;
  const BuiltFile& file = *module.built_file;
  Finding finding;
  try {
    require_buildable(module, target);
    std::optional<Finding> prebuilt = finding_without_build(file, index, target);
    finding = prebuilt ? std::move(*prebuilt) : check_ptx_of(file, index, target);
  } catch (const base::Error& error) {
    finding = {.obstacle = error.without_heading(), .needs_anysm = true};
  }
  if (file.presenter) {
    const jit::World& world = file.presenter->world_on(target);
    if (world.is_presented) finding.presented = world.sm;
    if (world.refused_rule) add_warning(world.refused_rule->what(), finding);
  }
  if (file.runtime_major >= 13 && target.sm.number < kOldestSmOfCuda13 && !finding.obstacle) {
    finding.warnings.emplace_back(
        "it is linked with the runtime of CUDA 13, which is not known to accept GPUs below sm_75");
  }
  return finding;
}

Finding Checker::check_ptx_of(const BuiltFile& file, size_t index, const arch::Target& target) {
  const cuda::Image image = file.image_for(index, target);
  Contents contents;
  Finding finding = check_package(spec::image_package(image, file.flags), target, &contents);
  finding.apply_to_file(file, image, contents.built, target);
  finding.needs_anysm = image.cubins_for(target).empty() && !image.has_ptx_for(target);
  return finding;
}

Finding Checker::check_package(const std::shared_ptr<const spec::Package>& package,
                               const arch::Target& target, Contents* contents) {
  jit::CachedBuild build(node_, package, target, jit::Purpose::run,
                         {.link = compile::link_on_trust});
  build.find_or_build();
  const Binaries binaries = all_binaries(build);
  const compile::BuiltModule built = with_outcomes(build.module(), binaries);
  if (contents != nullptr) *contents = {built, build.log(), target};
  Finding finding = Finding::of(built, target);
  finding.cached = !build.trace().compiled();
  bool all_confirmed = true;
  add_warning(build.log(), finding);
  for (const auto& cached : binaries) {
    // What stood in after a failure says nothing of what a node would run.
    if (cached->trace.failure) throw base::Error(*cached->trace.failure);
    const compile::Binary& binary = *cached->binary;
    const bool is_ptx = binary.kind == compile::Binary::Kind::ptx;
    finding.cached &= !cached->trace.compiled();
    finding.needs_driver |= is_ptx || binary.code.empty();
    finding.confirmed_by = binary.code.empty() ? ""
                           : is_ptx            ? confirm(binary, target)
                                               : binary.compiler.text();
    all_confirmed &= !finding.confirmed_by.empty();
    add_warning(cached->log, finding);
    if (contents != nullptr) contents->log += base::printable(cached->log);
  }
  if (!all_confirmed) finding.confirmed_by.clear();
  return finding;
}

std::string Checker::confirm(const compile::Binary& ptx, const arch::Target& target) {
  const ptx::Module module = ptx::Module::parse(ptx.code, "the driver's PTX");
  const arch::Sm sm{target.sm.number, module.target().suffix};
  compile::BuildContext context = here_.context_for(target);
  compile::prefer_oldest_major(context.tools);  // as near as can be to the old drivers that get PTX
  std::string complaint;
  for (const cuda::Tool& tool : context.tools) {
    if (tool.kind != cuda::ToolKind::ptxas || !compile::may_serve(tool, {sm})) continue;
    const std::optional<std::string> text =
        tool.version < ptx.lowest_driver ? with_older_header(module, sm, tool) : ptx.code;
    if (!text) continue;
    const cuda::Outcome outcome = context.assemble(tool, {*text, module.name(), sm});
    if (outcome.built()) return compile::Compiler::of(tool).text();
    const bool blames_the_code =
        outcome.rejection == cuda::Rejection::input || outcome.rejection == cuda::Rejection::symbol;
    // A tool that is older than the PTX may just not know something in it.
    if (!blames_the_code || tool.version < ptx.lowest_driver) continue;
    complaint = base::format("{} rejects the PTX that the driver would get for {}:\n{}",
                             tool.describe(), sm.name(), base::indent(outcome.log, "  "));
  }
  if (complaint.empty()) {
    if (!ptx.is_all_known) refuse_unknown_instruction(module, sm);
    return "";
  }
  throw base::Error(ANYSM_ERROR_BAD_PTX, complaint,
                    "correct the code; `anysm lower` writes the PTX that these lines refer to");
}

}  // namespace anysm::fleet
