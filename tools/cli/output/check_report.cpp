#include "cli/output/check_report.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/strings.hpp"
#include "cli/output/notes.hpp"
#include "cli/output/results.hpp"
#include "cli/output/table.hpp"

namespace anysm::cli {
namespace {

std::string counted(size_t count, const char* noun) {
  return base::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Json finding_json(const fleet::Finding& finding) {
  Json result{{"verdict", finding.verdict_name()},
              {"reason", finding.obstacle ? finding.obstacle->cause() : finding.reason}};
  if (finding.obstacle) {
    result["code"] = base::status_name(finding.obstacle->code());
    result["fix"] = finding.obstacle->fix();
  } else {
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
  result["warnings"] = finding.warnings;
  result["presented"] = finding.presented ? Json(finding.presented->name()) : Json();
  if (finding.needs_anysm) result["needs_anysm"] = *finding.needs_anysm;
  return result;
}

// A refusal's first line without the kernel's name, such as "it needs sm_80 for mma".
std::string shared_reason(const fleet::RefusedKernel& kernel) {
  const std::string line = kernel.why.cause().substr(0, kernel.why.cause().find('\n'));
  const size_t colon = line.find(": ", line.rfind("' ", line.find(" on sm_")));
  return line.starts_with("kernel '") && colon != std::string::npos ? line.substr(colon + 2) : line;
}

// Each kernel that cannot run, under its reason, with the whole message of the first.
std::string refusals_text(const fleet::Finding& finding) {
  std::map<std::string, std::vector<const fleet::RefusedKernel*>> by_reason;
  for (const fleet::RefusedKernel& kernel : finding.refused) {
    by_reason[shared_reason(kernel)].push_back(&kernel);
  }
  std::vector<std::string> lines;
  const bool is_about_a_kernel = std::any_of(
      finding.refused.begin(), finding.refused.end(),
      [&](const auto& kernel) { return kernel.why.cause() == finding.obstacle->cause(); });
  if (!is_about_a_kernel) lines.emplace_back(finding.obstacle->what());
  for (const auto& [reason, kernels] : by_reason) {
    lines.push_back(base::format("{} cannot run: {}", counted(kernels.size(), "kernel"), reason));
    for (const fleet::RefusedKernel* kernel : kernels) lines.push_back("    " + kernel->name);
    const std::string whole = kernels[0]->why.what();
    if (const size_t rest = whole.find('\n'); rest != std::string::npos) {
      lines.push_back(whole.substr(rest + 1));
    }
  }
  return base::join(lines, "\n");
}

// The cells from the verdict on.
std::vector<std::string> answer_cells(const fleet::Finding& finding, arch::Sm sm, Notes& notes) {
  std::string verdict = finding.verdict_name();
  if (finding.needs_anysm && !finding.obstacle)
    verdict += *finding.needs_anysm ? ", under anysm" : ", as it is";
  if (finding.presented) verdict += ", told " + finding.presented->name();
  if (finding.obstacle || finding.verdict != compile::Verdict::native) {
    verdict +=
        ' ' + notes.add(for_any_sm(finding.obstacle ? refusals_text(finding) : finding.reason, sm));
  }
  for (const std::string& warning : finding.warnings)
    verdict += ' ' + notes.add("warning: " + warning);
  const size_t running = finding.kernels - finding.refused.size();
  if (finding.obstacle) {
    return {verdict,
            finding.kernels == 0 ? "-" : base::format("{} of {}", running, finding.kernels), "-",
            "-", "-"};
  }
  return {verdict, std::to_string(running), finding.needs_driver ? "PTX" : "cubin",
          finding.confirmed_by.empty() ? "tables only" : finding.confirmed_by,
          finding.cached ? "yes" : "no"};
}

// The GPUs that get one answer.
struct Answer {
  void add(const arch::Target& target, size_t rows) {
    count += rows;
    if (sms.empty() || sms.back() != target.sm.name()) sms.push_back(target.sm.name());
    drivers.insert(target.driver ? arch::driver_branch(*target.driver) : 0);
  }

  std::string driver_cell() const {
    std::vector<std::string> texts;
    texts.reserve(drivers.size());
    for (const int branch : drivers) texts.push_back(branch == 0 ? "any" : std::to_string(branch));
    return base::join(texts, " ");
  }

  std::vector<std::string> cells;
  size_t count = 0;
  std::vector<std::string> sms{};
  std::set<int> drivers{};
};

std::vector<size_t> rows_of_each_target(const Workload& workload) {
  std::vector<size_t> counts(workload.targets.size());
  for (const size_t target : workload.target_of_row) ++counts[target];
  return counts;
}

}  // namespace

void CheckReport::print_table(const Output& output) const {
  const std::vector<size_t> rows = rows_of_each_target(workload);
  Table table({"MODULE", ">GPUS", "SM", "DRIVER", "VERDICT", ">KERNELS", "LOADS", "CONFIRMED BY",
               "CACHED"});
  Notes notes;
  std::map<std::string, size_t> totals;
  for (size_t module = 0; module < findings.size(); ++module) {
    std::vector<Answer> answers;
    for (size_t gpu = 0; gpu < rows.size(); ++gpu) {
      const fleet::Finding& finding = findings[module][gpu];
      auto cells = answer_cells(finding, workload.targets[gpu].sm, notes);
      auto same = std::find_if(answers.begin(), answers.end(),
                               [&](const Answer& answer) { return answer.cells == cells; });
      if (same == answers.end()) same = answers.insert(same, {std::move(cells)});
      same->add(workload.targets[gpu], rows[gpu]);
      totals[finding.verdict_name()] += rows[gpu];
    }
    for (Answer& answer : answers) {
      answer.cells.insert(answer.cells.begin(),
                          {workload.modules[module].label, std::to_string(answer.count),
                           base::join(answer.sms, " "), answer.driver_cell()});
      table.add(std::move(answer.cells));
    }
  }
  output.line(table.text());
  notes.print(output);
  output.line(base::format("\n{} on {}: {}", counted(findings.size(), "module"),
                           counted(workload.rows.size(), "GPU"), verdict_summary(totals)));
}

void CheckReport::print_results(const Output::PrintResult& print) const {
  std::vector<std::string> gpus;
  for (const FleetRow& row : workload.rows) {
    Json gpu = gpu_json(row.target);
    if (row.line != 0) gpu["line"] = row.line;
    gpus.push_back(json_members(gpu));
  }
  for (size_t module = 0; module < findings.size(); ++module) {
    const std::string label = json_members({{"module", workload.modules[module].label}});
    std::vector<std::string> answers;
    for (const fleet::Finding& finding : findings[module]) {
      answers.push_back(json_members(finding_json(finding)));
    }
    for (size_t row = 0; row < workload.rows.size(); ++row) {
      print({label, gpus[row], answers[workload.target_of_row[row]]});
    }
  }
}

void CheckReport::fail_if_any_cannot_run(bool with_example) const {
  size_t count = 0;
  std::pair<size_t, size_t> first;
  for (size_t module = 0; module < findings.size(); ++module) {
    for (size_t row = 0; row < workload.rows.size(); ++row) {
      if (findings[module][workload.target_of_row[row]].obstacle && count++ == 0) {
        first = {module, row};
      }
    }
  }
  if (count == 0) return;
  const auto [module, row] = first;
  const std::string summary =
      base::format("{} of {} cannot run", count, findings.size() * workload.rows.size());
  const base::Error error =
      summary_error(summary, workload.modules[module], workload.rows[row].target,
                    *findings[module][workload.target_of_row[row]].obstacle);
  throw with_example ? error : base::Error(error.code(), summary);
}

}  // namespace anysm::cli
