// The answer of `check --env`: the fixes, and then a line for each distribution.
#include <algorithm>
#include <map>

#include "base/strings.hpp"
#include "cli/output/check_report.hpp"
#include "cli/output/fixes.hpp"
#include "cli/output/results.hpp"
#include "cli/output/table.hpp"

namespace anysm::cli {
namespace {

enum Outcome {
  does_not_run,
  under_anysm,
  in_part,
  not_needed,
  as_it_is
};  // in the order of the lines
constexpr std::array kOutcomeTexts{"does not run", "runs under anysm", "runs in part",
                                   "does not run, but is optional", "runs as it is"};

Outcome outcome_of(const fleet::Finding& finding, bool is_optional = false) {
  if (finding.obstacle) return is_optional ? not_needed : does_not_run;
  if (finding.needs_anysm.value_or(false)) return under_anysm;
  return finding.partly_lacks ? in_part : as_it_is;
}

std::string answer_of(const fleet::Finding& finding, arch::Sm sm, bool is_optional = false) {
  std::string answer = kOutcomeTexts.at(outcome_of(finding, is_optional));
  if (finding.presented && !finding.obstacle) answer += ", told " + finding.presented->name();
  if (const base::Error* problem = finding.problem()) {
    answer += outcome_of(finding) == under_anysm ? ", in part: " : ": ";
    return answer + for_any_sm(problem->cause().substr(0, problem->cause().find('\n')), sm);
  }
  if (!finding.rules.empty()) {
    return answer + ", with slower replacements for " +
           base::some_of({finding.rules.begin(), finding.rules.end()}, 3);
  }
  if (finding.reason != fleet::Finding().reason) return answer + ": " + finding.reason;
  return finding.needs_driver && outcome_of(finding) == as_it_is
             ? answer + ", once the driver has compiled its PTX"
             : answer;
}

// The GPUs on which one distribution gets one answer.
struct EnvironmentLine {
  size_t distribution;
  Outcome outcome;
  std::string answer;
  std::vector<std::pair<std::string, std::string>> files;  // their paths and answers, for --all
  std::vector<std::string> gpus{};
};

std::string short_gpu_name(const arch::Target& target, bool with_driver) {
  return with_driver && target.driver
             ? base::format("{}/{}", target.sm.name(), arch::driver_branch(*target.driver))
             : target.sm.name();
}

void print_lines(const Workload& workload, std::vector<EnvironmentLine> lines, bool names_gpus,
                 const Output& output) {
  std::ranges::stable_sort(lines, {}, &EnvironmentLine::outcome);
  Table table;
  const auto add = [&](std::vector<std::string> cells) {
    if (!names_gpus) cells.erase(cells.begin() + 2);
    table.add(std::move(cells));
  };
  add({"DISTRIBUTION", "VERSION", "GPUS", "ANSWER"});
  for (const EnvironmentLine& line : lines) {
    const fleet::Distribution& distribution = (*workload.distributions)[line.distribution];
    add({distribution.name, distribution.version, base::join(line.gpus, " "), line.answer});
    for (const auto& [path, answer] : line.files) add({"", "", "", "  " + path + ' ' + answer});
  }
  output.line(table.text());
}

}  // namespace

void print_environment_report(const Workload& workload, const std::vector<size_t>& listed,
                              const std::vector<std::vector<fleet::DistributionFinding>>& findings,
                              bool all, const Output& output) {
  const std::vector<fleet::Distribution>& distributions = *workload.distributions;
  const std::vector<arch::Target>& targets = workload.targets;
  const bool has_several_drivers = std::ranges::any_of(
      targets, [&](const arch::Target& target) { return target.driver != targets[0].driver; });
  std::vector<EnvironmentLine> lines;
  Fixes fixes;
  std::map<Outcome, size_t> totals;
  for (const size_t at : listed) {
    const auto first_own = static_cast<ptrdiff_t>(lines.size());
    Outcome worst = as_it_is;
    for (size_t gpu = 0; gpu < targets.size(); ++gpu) {
      const fleet::DistributionFinding& found = findings[gpu][at];
      EnvironmentLine line{at,
                           outcome_of(found.finding, found.is_optional),
                           answer_of(found.finding, targets[gpu].sm, found.is_optional),
                           {}};
      for (size_t file = 0; all && file < found.files.size(); ++file) {
        line.files.emplace_back(workload.modules[distributions[at].files[file]].label,
                                answer_of(found.files[file], targets[gpu].sm));
      }
      auto same =
          std::find_if(lines.begin() + first_own, lines.end(), [&](const EnvironmentLine& other) {
            return other.answer == line.answer && other.files == line.files;
          });
      worst = std::min(worst, line.outcome);
      if (same == lines.end()) same = lines.insert(same, std::move(line));
      same->gpus.push_back(short_gpu_name(targets[gpu], has_several_drivers));
      if (found.finding.obstacle && !found.is_optional) {
        fixes.add(found.finding.obstacle->fix(), targets[gpu].sm, distributions[at].name);
      } else if (outcome_of(found.finding) == under_anysm) {
        fixes.add("start the program with `anysm run`, as in: anysm run -- python train.py",
                  targets[gpu].sm, distributions[at].name);
      }
    }
    ++totals[worst];
  }
  fixes.print(output, all);
  const bool names_gpus = lines.size() > listed.size();
  if (!lines.empty()) print_lines(workload, std::move(lines), names_gpus, output);
  std::vector<std::string> gpus;
  gpus.reserve(targets.size());
  for (const arch::Target& target : targets) gpus.push_back(target.describe());
  std::string summary = base::format("{} of {} {} GPU code", listed.size(),
                                     base::counted(distributions.size(), "distribution"),
                                     listed.size() == 1 ? "has" : "have");
  const char* before = "";
  if (!totals.empty()) summary = base::format("\n{}. On {}: ", summary, base::some_of(gpus, 3));
  for (const auto& [outcome, count] : totals) {
    constexpr std::array kCounted{"cannot run", "under anysm", "in part", "optional",
                                  "as installed"};
    summary += base::format("{}{} {}", std::exchange(before, ", "), count, kCounted.at(outcome));
  }
  output.line(summary + '.');
}

}  // namespace anysm::cli
