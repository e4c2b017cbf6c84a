#include "fleet/check.hpp"

#include <algorithm>
#include <mutex>
#include <span>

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

// Kernels whose host code would believe in another GPU are refused whatever they hold.
std::optional<Finding> finding_of_disagreement(const BuiltFile& file, const cuda::Image& image,
                                               const arch::Target& target) {
  const jit::Presenter* const presenter = file.presenter(target);
  if (presenter == nullptr || presenter->only_truth() || image.inputs().size() > 1)
    return std::nullopt;
  const arch::Sm nearest = std::ranges::min(image.sms(cuda::MemberKind::ptx), {}, [&](arch::Sm sm) {
    return arch::remoteness(sm, target.feature_sm());
  });
  if (!presenter->disagreement(image, nearest.number * 10, target)) return std::nullopt;
  const compile::BuiltModule listed{.cuda_arch = nearest.number * 10,
                                    .kernels = kernels_of(image, target)};
  Finding finding = Finding::of(listed, target);
  finding.apply_to_file(file, image, listed, target);
  return finding.obstacle ? std::optional(std::move(finding)) : std::nullopt;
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

Checker::Checker(jit::Runtime& runtime, Nodes nodes)
    : here_(runtime),
      node_(node_settings(runtime.settings, nodes == Nodes::with_toolkit), runtime),
      always_confirms_(nodes != Nodes::driver_only_unconfirmed) {}

// The images of a built file are checked side by side, and then put together in their order.
std::vector<Finding> Checker::check_all(const std::vector<Job>& jobs, const OnPart& on_part) {
  std::vector<std::vector<Finding>> parts(jobs.size());
  std::mutex reporting;
  jit::TaskGroup tasks(here_.workers);
  for (size_t at = 0; at < jobs.size(); ++at) {
    const Job* job = &jobs[at];
    parts[at].resize(job->parts());
    for (size_t part = 0; part < parts[at].size(); ++part) {
      tasks.run([&, job, part, found = &parts[at][part]] {
        *found = job->module->built_file ? check_image(*job->module, part, *job->target)
                                         : check(*job->module, *job->target);
        const std::lock_guard lock(reporting);
        if (on_part) on_part(*job);
      });
    }
  }
  tasks.wait();
  std::vector<Finding> findings;
  findings.reserve(jobs.size());
  for (std::vector<Finding>& of_job : parts) {
    Finding& all = findings.emplace_back(std::move(of_job[0]));
    for (size_t part = 1; part < of_job.size(); ++part) all.add_image(std::move(of_job[part]));
  }
  return findings;
}

Finding Checker::check(const FleetModule& module, const arch::Target& target, Contents* contents) {
  Finding worst;
  try {
    require_buildable(module, target);
    bool all_cached = true;
    for (const auto& package :
         std::span(module.packages).first(module.packages.size() - module.tuned_count)) {
      const bool is_first = package == module.packages[0];
      Finding found = check_package(package, target, is_first ? contents : nullptr);
      all_cached &= found.cached;
      if (is_first || found.is_worse_than(worst)) worst = std::move(found);
    }
    worst.cached = all_cached;
  } catch (const base::Error& error) {
    worst = {};
    worst.obstacle = error.without_heading();
    if (is_refusal(error) && !module.packages.empty())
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
  const BuiltFile& file = *module.built_file;
  Finding finding;
  try {
    require_buildable(module, target);
  } catch (const base::Error& error) {
    return {.obstacle = error, .needs_anysm = true};
  }
  try {
    std::optional<Finding> prebuilt = finding_without_build(file, index, target, true);
    finding = prebuilt ? std::move(*prebuilt) : check_ptx_of(file, index, target);
  } catch (const base::Error& error) {
    finding = {.obstacle = error.without_heading(), .needs_anysm = true};
  }
  finding.excuse_if_for_other_gpus(file, index, target);
  if (const jit::Presenter* presenter = file.can_be_fitted() ? file.presenter(target) : nullptr) {
    const jit::World& world = presenter->world_on(target);
    if (world.is_presented) finding.presented = world.sm;
    if (world.refused_rule) finding.add_warning(world.refused_rule->what());
  }
  const int runtime = file.contents().runtime_major;
  if (runtime > arch::last_major_with(target.sm).value_or(runtime) && !finding.obstacle) {
    finding.add_warning(base::format(
        "it is linked with the runtime of CUDA {}, which is not known to accept this GPU",
        runtime));
  }
  file.release_pages();
  return finding;
}

Finding Checker::check_ptx_of(const BuiltFile& file, size_t index, const arch::Target& target) {
  const cuda::Image image = file.image_for(index, target);
  std::optional<Finding> finding = finding_of_disagreement(file, image, target);
  if (!finding) {
    Contents contents;
    finding = check_package(spec::image_package(image, file.contents().flags), target, &contents);
    finding->apply_to_file(file, image, contents.built, target);
  }
  finding->needs_anysm =
      file.has_kernels(index) && image.cubins_for(target).empty() && !image.has_ptx_for(target);
  return std::move(*finding);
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
  finding.add_warning(build.log());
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
    finding.add_warning(cached->log);
    if (contents != nullptr) contents->log += base::printable(cached->log);
  }
  if (!all_confirmed) finding.confirmed_by.clear();
  return finding;
}

std::string Checker::confirm(const compile::Binary& ptx, const arch::Target& target) {
  if (!always_confirms_ && ptx.is_all_known) return "";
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

std::vector<Finding> check_all(jit::Runtime& runtime, Checker::Nodes nodes,
                               const std::vector<Checker::Job>& jobs,
                               const CheckProgress& progress) {
  std::vector<Finding> findings(jobs.size());
  const auto check_those = [&](Checker::Nodes as, auto is_chosen) {
    std::vector<size_t> places;
    std::vector<Checker::Job> chosen;
    for (size_t at = 0; at < jobs.size(); ++at) {
      if (!is_chosen(at)) continue;
      places.push_back(at);
      progress.add_work(chosen.emplace_back(jobs[at]).parts());
    }
    std::vector<Finding> found = Checker(runtime, as).check_all(chosen, progress.on_part);
    for (size_t at = 0; at < places.size(); ++at) findings[places[at]] = std::move(found[at]);
  };
  check_those(Checker::Nodes::driver_only_unconfirmed,
              [&](size_t at) { return jobs[at].may_go_by_tables; });
  // A toolkit can help only with source, and with PTX that is too new for the driver.
  check_those(nodes, [&](size_t at) {
    const std::optional<base::Error>& obstacle = findings[at].obstacle;
    return !jobs[at].may_go_by_tables || (nodes == Checker::Nodes::with_toolkit && obstacle &&
                                          !(jobs[at].module->built_file && is_refusal(*obstacle)));
  });
  return findings;
}

}  // namespace anysm::fleet
