#include "cli/output/results.hpp"

#include "base/strings.hpp"

namespace anysm::cli {

Json gpu_json(const arch::Target& target) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  const bool has_name = !target.driver_name.empty() || !target.driver;
  return {{"gpu", or_null(target.gpu_name)},
          {"arch", target.sm.name()},
          {"driver", or_null(has_name ? target.driver_name : target.driver->text())}};
}

Json finding_json(const fleet::Finding& finding) {
  const base::Error* const problem = finding.problem();
  Json result{{"verdict", finding.verdict_name()},
              {"reason", problem != nullptr ? problem->cause() : finding.reason}};
  if (problem != nullptr) {
    result["code"] = base::status_name(problem->code());
    result["fix"] = problem->fix();
  }
  if (!finding.obstacle) {
    result["variant"] = finding.variant;
    result["needs_driver_jit"] = finding.needs_driver;
    result["confirmed"] = !finding.confirmed_by.empty();
    result["confirmed_by"] = finding.confirmed_by.empty() ? "tables" : finding.confirmed_by;
  }
  result["cached"] = finding.cached;
  result["kernels"] = finding.kernels;
  Json& refused = result["refused"] = Json::array();
  for (const fleet::RefusedKernel& kernel : finding.refused) {
    refused.push_back({{"name", kernel.name}, {"reason", kernel.why.cause()}});
  }
  result["rules"] = finding.rules;
  result["warnings"] = finding.warnings;
  result["presented"] = finding.presented ? Json(finding.presented->name()) : Json();
  if (finding.needs_anysm) result["needs_anysm"] = *finding.needs_anysm;
  return result;
}

void print_results(const Workload& workload, const std::vector<std::string>& subjects,
                   const std::function<Json(size_t, size_t)>& members_of,
                   const Output::PrintResult& print) {
  std::vector<std::string> gpus;
  for (const FleetRow& row : workload.rows) {
    Json gpu = gpu_json(row.target);
    if (row.line != 0) gpu["line"] = row.line;
    gpus.push_back(json_members(gpu));
  }
  for (size_t subject = 0; subject < subjects.size(); ++subject) {
    const std::string label = json_members({{"module", subjects[subject]}});
    std::vector<std::string> answers;
    for (size_t target = 0; target < workload.targets.size(); ++target)
      answers.push_back(json_members(members_of(subject, target)));
    for (size_t row = 0; row < workload.rows.size(); ++row)
      print({label, gpus[row], answers[workload.target_of_row[row]]});
  }
}

void fail_if_any_cannot_run(const Workload& workload, const std::vector<std::string>& subjects,
                            const std::function<const base::Error*(size_t, size_t)>& failure_of,
                            bool with_example) {
  size_t count = 0;
  std::optional<base::Error> first;
  std::pair<size_t, size_t> place;
  for (size_t subject = 0; subject < subjects.size(); ++subject) {
    for (size_t row = 0; row < workload.rows.size(); ++row) {
      const base::Error* const failure = failure_of(subject, workload.target_of_row[row]);
      if (failure == nullptr || count++ > 0) continue;
      first = *failure;
      place = {subject, row};
    }
  }
  if (!first) return;
  const std::string summary =
      workload.distributions
          ? "not all of the environment runs"
          : base::format("{} of {} cannot run", count, subjects.size() * workload.rows.size());
  const base::Error error =
      summary_error(summary, subjects[place.first], workload.rows[place.second].target, *first);
  throw with_example ? error : base::Error(error.code(), summary);
}

std::string for_any_sm(std::string text, arch::Sm sm, std::string_view instead) {
  const std::string name = ' ' + sm.name();
  for (size_t at = 0; (at = text.find(name, at)) != std::string::npos; ++at) {
    const char next = text[at + name.size()];
    if (next != 'a' && next != 'f' && (next < '0' || next > '9')) {
      text.replace(at + 1, name.size() - 1, instead);
    }
  }
  return text;
}

std::string verdict_summary(const std::map<std::string, size_t>& counts) {
  std::vector<std::string> parts;
  for (const char* verdict : {"native", "lowered", "fallback", "partial", "unsupported"}) {
    const auto found = counts.find(verdict);
    if (found == counts.end() && verdict == std::string_view("partial")) continue;
    parts.push_back(base::format("{} {}", found == counts.end() ? 0 : found->second, verdict));
  }
  return base::join(parts, ", ");
}

base::Error summary_error(const std::string& summary, const std::string& module,
                          const arch::Target& target, const base::Error& example) {
  // The command line was right, even if a compiler refused an option.
  const bool blames_usage = example.code() == ANYSM_ERROR_INVALID_ARGUMENT;
  return {blames_usage ? ANYSM_ERROR_BAD_INPUT : example.code(),
          base::format("{}; the first is '{}' on {}:\n{}", summary, module, target.describe(),
                       base::indent(example.cause(), "  ")),
          example.fix()};
}

}  // namespace anysm::cli
