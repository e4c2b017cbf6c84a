#include <algorithm>

#include "base/strings.hpp"
#include "cli/output/check_report.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/results.hpp"

namespace anysm::cli {
namespace {

// For a built file with more PTX, ptxas would take many minutes.
constexpr uint64_t kMostBytesToAssemble = 16 << 20;

struct ShownProgress {
  explicit ShownProgress(const Output& output)
      : progress(output, 0, Progress::Lines::to_standard_error_when_slow) {}

  Progress progress;
  fleet::CheckProgress hooks{
      [this](size_t parts) { progress.add_work(parts); },
      [this](const fleet::Checker::Job& job) { progress.advance(job.module->label); }};
};

Json distribution_json(const Workload& workload, size_t at,
                       const fleet::DistributionFinding& found) {
  const std::vector<fleet::Distribution>& all = *workload.distributions;
  Json result{{"version", all[at].version}};
  result.update(finding_json(found.finding));
  for (const char* unknown : {"kernels", "refused", "variant"}) result.erase(unknown);
  result["optional"] = found.is_optional;
  result["blocked_by"] = Json::array();
  for (const size_t blocker : found.blocked_by) result["blocked_by"].push_back(all[blocker].name);
  for (size_t file = 0; file < found.files.size(); ++file) {
    const Json own = finding_json(found.files[file]);
    result["files"].push_back({{"file", workload.modules[all[at].files[file]].label},
                               {"verdict", own["verdict"]},
                               {"reason", own["reason"]},
                               {"needs_anysm", own.value("needs_anysm", false)}});
  }
  return result;
}

class Check : public Command {
  void declare(Arguments& arguments) override {
    arguments_.declare(arguments);
    arguments.flag("--no-toolkit", no_toolkit_, "The nodes have only their driver and the cache");
    arguments.flag("--strict", strict_, "Fail also if only a part of something runs");
    arguments.flag("--all", all_, "List every file, kernel and warning, however long that gets");
    arguments.flag("--assemble", assemble_, "Have ptxas confirm the PTX of large built files too");
    arguments.describe(
        "Says how each module would run on each GPU. It needs no GPU and writes to no cache.\n"
        "The exit status is 1 if anything cannot run.");
    arguments.example("anysm check --env .venv/bin/python");
    arguments.example("anysm check libsplat.so splat.whl --arch Pascal");
    arguments.example("anysm check blur.cu scan.ptx --arch '61;75;90'");
    arguments.example("anysm check kernels.json --fleet gpus.csv --no-toolkit");
  }

  void run(Output& output) override {
    jit::Runtime runtime(arguments_.settings());
    const auto workload = std::make_shared<Workload>(arguments_.read(runtime.settings));
    workload->distributions ? check_environment(runtime, workload, output)
                            : check_modules(runtime, workload, output);
  }

  void check_modules(jit::Runtime& runtime, const std::shared_ptr<Workload>& workload,
                     Output& output) const {
    workload->files_without_code += std::erase_if(workload->modules, [](const auto& module) {
      return module.built_file && !module.built_file->has_kernels();
    });
    std::vector<std::string> labels;
    std::vector<fleet::Checker::Job> jobs;
    for (const fleet::FleetModule& module : workload->modules) {
      labels.push_back(module.label);
      for (const arch::Target& target : workload->targets) {
        const bool is_large =
            module.built_file && module.built_file->bytes_to_build(target) > kMostBytesToAssemble;
        jobs.push_back({&module, &target, is_large && !assemble_});
      }
    }
    const auto findings = std::make_shared<std::vector<fleet::Finding>>(
        fleet::check_all(runtime, nodes(), jobs, ShownProgress(output).hooks));

    const auto finding_of = [=](size_t module, size_t target) -> const fleet::Finding& {
      return (*findings)[module * workload->targets.size() + target];
    };
    output.results = [=](const Output::PrintResult& print) {
      const auto json_of = [&](size_t module, size_t target) {
        return finding_json(finding_of(module, target));
      };
      print_results(*workload, labels, json_of, print);
    };
    if (!output.wants_json()) print_check_report(*workload, *findings, all_, output);
    const auto failure_of = [&](size_t module, size_t target) {
      return failure_in(finding_of(module, target), false);
    };
    fail_if_any_cannot_run(*workload, labels, failure_of, output.wants_json());
  }

  void check_environment(jit::Runtime& runtime, const std::shared_ptr<Workload>& workload,
                         Output& output) const {
    const std::vector<fleet::Distribution>& distributions = *workload->distributions;
    const auto findings = std::make_shared<std::vector<std::vector<fleet::DistributionFinding>>>();
    for (const arch::Target& target : workload->targets) {
      findings->push_back(fleet::check_distributions(
          runtime, nodes(), workload->modules, distributions, target, ShownProgress(output).hooks));
    }
    std::vector<size_t> listed;
    for (size_t at = 0; at < distributions.size(); ++at) {
      if (!distributions[at].files.empty()) listed.push_back(at);
    }
    // NVIDIA's libraries are installed for the others, so those come first.
    std::ranges::sort(listed, {}, [&](size_t at) {
      const auto& file = workload->modules[distributions[at].files[0]].built_file;
      return std::pair(file && file->is_nvidias(), base::to_lower(distributions[at].name));
    });
    std::vector<std::string> names;
    names.reserve(listed.size());
    for (const size_t at : listed) names.push_back(distributions[at].name);

    output.results = [=](const Output::PrintResult& print) {
      const auto json_of = [&](size_t at, size_t target) {
        return distribution_json(*workload, listed[at], (*findings)[target][listed[at]]);
      };
      print_results(*workload, names, json_of, print);
    };
    if (!output.wants_json()) print_environment_report(*workload, listed, *findings, all_, output);
    const auto failure_of = [&](size_t at, size_t target) {
      const fleet::DistributionFinding& found = (*findings)[target][listed[at]];
      return failure_in(found.finding, found.is_optional);
    };
    fail_if_any_cannot_run(*workload, names, failure_of, output.wants_json());
  }

  fleet::Checker::Nodes nodes() const {
    return no_toolkit_ ? fleet::Checker::Nodes::driver_only : fleet::Checker::Nodes::with_toolkit;
  }

  const base::Error* failure_in(const fleet::Finding& finding, bool is_optional) const {
    return strict_ || (finding.obstacle && !is_optional) ? finding.problem() : nullptr;
  }

  WorkloadArguments arguments_;
  bool no_toolkit_ = false;
  bool strict_ = false;
  bool all_ = false;
  bool assemble_ = false;
};

const Registration kCheck("check",
                          "Say whether modules, files or an environment run on a GPU, and how",
                          make_command<Check>);

}  // namespace
}  // namespace anysm::cli
