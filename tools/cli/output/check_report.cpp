#include "cli/output/check_report.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/path.hpp"
#include "base/strings.hpp"
#include "cli/output/fixes.hpp"
#include "cli/output/notes.hpp"
#include "cli/output/results.hpp"
#include "cli/output/table.hpp"

namespace anysm::cli {
namespace {

// How much of each kind fits a screen.
struct Room {
  size_t rows = 12;
  size_t note_lines = 16;
  size_t reasons = 2;
  size_t kernels = 3;
  size_t warnings = 2;
  size_t name_size = 100;
};
constexpr Room kAllRoom{SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX};

// A refusal's first line without the kernel's name, such as "it needs sm_80 for mma".
std::string shared_reason(const fleet::RefusedKernel& kernel) {
  const std::string line = kernel.why.cause().substr(0, kernel.why.cause().find('\n'));
  const size_t colon = line.find(": ", line.rfind("' ", line.find(" on sm_")));
  return line.starts_with("kernel '") && colon != std::string::npos ? line.substr(colon + 2) : line;
}

// The kernels that cannot run, under their reasons, with the whole cause of the first.
std::string refusals_text(const fleet::Finding& finding, const Room& room) {
  using Kernels = std::vector<const fleet::RefusedKernel*>;
  std::map<std::string, Kernels> by_reason;
  for (const fleet::RefusedKernel& kernel : finding.refused) {
    by_reason[shared_reason(kernel)].push_back(&kernel);
  }
  std::vector<std::pair<std::string, Kernels>> reasons(by_reason.begin(), by_reason.end());
  std::ranges::stable_sort(reasons, std::greater(),
                           [](const auto& item) { return item.second.size(); });
  std::vector<std::string> lines;
  const std::string& cause = finding.problem()->cause();
  // What a built file lacks is a sum of what its modules lack.
  const auto is_cause = [&](const auto& kernel) {
    return finding.needs_anysm || kernel.why.cause() == cause;
  };
  if (std::ranges::none_of(finding.refused, is_cause)) lines.push_back(cause);
  size_t left = finding.refused.size();
  for (size_t at = 0; at < std::min(reasons.size(), room.reasons); ++at) {
    const auto& [reason, kernels] = reasons[at];
    lines.push_back(
        base::format("{} cannot run: {}", base::counted(kernels.size(), "kernel"), reason));
    for (size_t kernel = 0; kernel < std::min(kernels.size(), room.kernels); ++kernel) {
      const std::string& name = kernels[kernel]->name;
      lines.push_back("    " + name.substr(0, room.name_size) +
                      (name.size() > room.name_size ? "..." : ""));
    }
    if (kernels.size() > room.kernels)
      lines.back() += base::format(", and {} more", kernels.size() - room.kernels);
    const std::string& whole = kernels[0]->why.cause();
    if (const size_t rest = whole.find('\n'); rest != std::string::npos) {
      lines.push_back(whole.substr(rest + 1));
    }
    left -= kernels.size();
  }
  if (left > 0) lines.push_back(base::format("{} more cannot run, for other reasons", left));
  return base::join(lines, "\n");
}

// What a row says of a finding: the cells from the verdict on, and the notes of the verdict.
struct Said {
  std::vector<std::string> cells;
  std::vector<std::string> notes;
};

Said say(const fleet::Finding& finding, arch::Sm sm, const Room& room) {
  std::string verdict = finding.verdict_name();
  if (finding.needs_anysm && !finding.obstacle)
    verdict += *finding.needs_anysm ? ", under anysm" : ", as it is";
  if (finding.presented) verdict += ", told " + finding.presented->name();
  std::vector<std::string> notes;
  if (finding.problem() != nullptr) notes.push_back(for_any_sm(refusals_text(finding, room), sm));
  if (!finding.obstacle && finding.verdict != compile::Verdict::native)
    notes.push_back(for_any_sm(finding.reason, sm));
  for (size_t at = 0; at < std::min(finding.warnings.size(), room.warnings); ++at)
    notes.push_back("warning: " + finding.warnings[at]);
  if (finding.warnings.size() > room.warnings)
    notes.back() += base::format("\n--all shows {} more", finding.warnings.size() - room.warnings);
  std::string running = std::to_string(finding.kernels - finding.refused.size());
  if (finding.problem() != nullptr)
    running = finding.kernels == 0 ? "-" : base::format("{} of {}", running, finding.kernels);
  if (finding.obstacle) return {{verdict, running, "-", "-", "-"}, notes};
  return {{verdict, running, finding.needs_driver ? "PTX" : "cubin",
           finding.confirmed_by.empty() ? "tables only" : finding.confirmed_by,
           finding.cached ? "yes" : "no"},
          notes};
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

  size_t module;
  const fleet::Finding* finding;
  Said said;
  size_t count = 0;
  std::vector<std::string> sms{};
  std::set<int> drivers{};
};

std::vector<size_t> rows_of_each_target(const Workload& workload) {
  std::vector<size_t> counts(workload.targets.size());
  for (const size_t target : workload.target_of_row) ++counts[target];
  return counts;
}

bool is_same(const Said& a, const Said& b) {
  return a.cells == b.cells && std::ranges::equal(a.notes, b.notes, Notes::are_alike);
}

void print_answers(const Workload& workload, std::vector<Answer> answers, const Room& room,
                   const Output& output) {
  const size_t all = answers.size();
  if (all > room.rows) {
    std::ranges::stable_sort(answers, [](const Answer& a, const Answer& b) {
      return a.finding->is_worse_than(*b.finding);
    });
    answers.erase(answers.begin() + static_cast<ptrdiff_t>(room.rows), answers.end());
  }
  Table table({"MODULE", ">GPUS", "SM", "DRIVER", "VERDICT", ">KERNELS", "LOADS", "CONFIRMED BY",
               "CACHED"});
  Notes notes;
  for (const Answer& answer : answers) {
    std::vector<std::string> cells = answer.said.cells;
    for (const std::string& note : answer.said.notes) cells[0] += ' ' + notes.add(note);
    cells.insert(cells.begin(),
                 {workload.modules[answer.module].label, std::to_string(answer.count),
                  base::join(answer.sms, " "), answer.driver_cell()});
    table.add(std::move(cells));
  }
  output.line(table.text());
  if (all > room.rows)
    output.line(base::format("--all shows {} more, and none is worse.", all - room.rows));
  notes.print(output, room.note_lines);
}

}  // namespace

void print_check_report(const Workload& workload, const std::vector<fleet::Finding>& findings,
                        bool all, const Output& output) {
  const Room room = all ? kAllRoom : Room();
  const std::vector<size_t> rows = rows_of_each_target(workload);
  std::vector<Answer> answers;
  Fixes fixes;
  std::map<std::string, size_t> totals;
  for (size_t module = 0; module < workload.modules.size(); ++module) {
    const auto first_own = static_cast<ptrdiff_t>(answers.size());
    for (size_t gpu = 0; gpu < rows.size(); ++gpu) {
      const fleet::Finding& finding = findings[module * rows.size() + gpu];
      const arch::Target& target = workload.targets[gpu];
      Said said = say(finding, target.sm, room);
      auto same = std::find_if(answers.begin() + first_own, answers.end(),
                               [&](const Answer& answer) { return is_same(answer.said, said); });
      if (same == answers.end()) same = answers.insert(same, {module, &finding, std::move(said)});
      same->add(target, rows[gpu]);
      totals[finding.verdict_name()] += rows[gpu];
      if (!finding.obstacle) continue;
      const std::string label = base::file_name(workload.modules[module].label);
      fixes.add(finding.obstacle->fix(), target.sm, label);
      for (size_t at = 0; all && at < finding.refused.size(); ++at)
        fixes.add(finding.refused[at].why.fix(), target.sm, label);
    }
  }
  fixes.print(output, all);
  if (!answers.empty()) print_answers(workload, std::move(answers), room, output);
  if (!totals.empty()) {
    output.line(base::format("\n{} on {}: {}", base::counted(workload.modules.size(), "module"),
                             base::counted(workload.rows.size(), "GPU"), verdict_summary(totals)));
  }
  if (totals.empty()) {
    output.line(
        "No kernels were found. For a program that makes its code as it runs, record it with "
        "ANYSM_RECORD and `anysm run`.");
  }
  if (workload.files_without_code > 0)
    output.line("Passed over, with no kernels: " +
                base::counted(workload.files_without_code, "file"));
}

}  // namespace anysm::cli
