// The passes that find code which needs the independent thread scheduling of sm_70, and that mend
// it where moving branches is enough. docs/scheduling.md says what they see and what they cannot.
#include <algorithm>

#include "base/strings.hpp"
#include "ptx/passes/passes.hpp"
#include "ptx/passes/scheduling/hazards.hpp"

namespace anysm::ptx {
namespace {

bool is_checked(const Fitting& fitting) {
  const std::optional<Obstacle>& earlier = fitting.report.hazard;
  return fitting.demands.checks_scheduling && fitting.has_body &&
         (!earlier || earlier->kind == Obstacle::lowered);
}

void report(Fitting& fitting, Obstacle::Kind kind, const Hazard& hazard) {
  const Step& step = fitting.code.flow().steps()[hazard.step];
  fitting.report.hazard = fitting.obstacle(kind, {{70}}, step.statement,
                                           step.instruction.mnemonic->text() + hazard.detail);
}

void report_mended(Fitting& fitting) {
  fitting.report.hazard->kind = Obstacle::lowered;
  fitting.report.hazard->requirement.feature = "lanes to meet";
}

// Reports one that no moving of branches can cure, unless a check of the block's shape rules it
// out.
bool has_lasting_hazard(Fitting& fitting, const std::vector<Wait>& waits) {
  Analysed& code = fitting.code;
  for (;;) {
    const std::optional<Hazard> wait = find_endless_wait(code, waits);
    const std::optional<Hazard> hazard = wait ? wait : find_divergent_meeting(code);
    if (!hazard) return false;
    if (code.block_shape() == BlockShape::whole_warps || !expects_whole_rows(code.flow())) {
      report(fitting, wait ? Obstacle::waiting_loop : Obstacle::divergent_meeting, *hazard);
      return true;
    }
    code.assume(code.block_shape() == BlockShape::any ? BlockShape::whole_rows
                                                      : BlockShape::whole_warps);
    if (fitting.limits.goal().lower) continue;
    report(fitting, Obstacle::divergent_meeting, *hazard);
    report_mended(fitting);  // which asks for lowering
  }
}

}  // namespace

SpinLoops::SpinLoops(Unit& unit)
    : unit_(unit), closure_(unit.call_graph(), [&unit](Node symbol) {
        Found found;
        Analysed* const body = unit.body_of(symbol);
        if (body == nullptr) return found;
        found.polls = effects_of(body->flow()).polls;
        for (const Wait& wait : find_waits(*body))
          (wait.is_probe ? found.probes : found.waits) = true;
        return found;
      }) {}

void order_exits(Fitting& fitting) {
  if (!is_checked(fitting)) return;
  EarlyExits exits = find_early_exits(fitting.code);
  if (exits.first) {
    report(fitting, Obstacle::divergent_meeting, *exits.first);
    if (exits.edits.empty()) return;
    report_mended(fitting);
    fitting.report.rules.add_reconvergence();
  }
  if (!exits.checks.empty() && fitting.limits.goal().lower) {
    exits.edits.insert(exits.edits.begin(), exits.checks.begin(), exits.checks.end());
    fitting.report.rules.add_convergence_check();
  }
  if (!exits.edits.empty()) fitting.code.function.edit(exits.edits);
}

void check_scheduling(Fitting& fitting) {
  if (!is_checked(fitting)) return;
  Analysed& code = fitting.code;
  const Flow& flow = code.flow();
  std::vector<Wait> waits;       // calls first, since the loops in them are the innermost
  std::vector<StepId> together;  // where lanes that the analysis takes to be together must be so
  for (StepId at = 0; at < flow.steps().size(); ++at) {
    const Step& step = flow.steps()[at];
    if (!flow.graph().has(step.block)) continue;
    const SpinLoops::Found loops =
        step.is("call") ? fitting.spin_loops.reached_by(step) : SpinLoops::Found();
    if (loops.waits || loops.probes) waits.push_back({at, kNoNode, !loops.waits});
    if (is_meeting(step) || (step.is("call") && code.calls()(step).meets)) together.push_back(at);
  }
  fitting.has_meetings = !together.empty();
  std::ranges::copy(find_waits(code), std::back_inserter(waits));
  for (const Wait& wait : waits) {
    if (!wait.is_probe) together.push_back(wait.step);
  }
  if (together.empty() && waits.empty()) return;

  if (has_lasting_hazard(fitting, waits)) return;
  const std::vector<EarlyMeeting> early = find_early_meetings(code, together);
  if (early.empty()) return;
  const uint32_t line = flow.branch_of(early[0].branch)->instruction.line;
  report(fitting, Obstacle::divergent_meeting,
         {early[0].step, base::format(", which lanes that part on line {} reach apart", line)});
  fitting.rerouting = rejoin_lanes(code, early).value_or(std::vector<Edit>());
}

void reconverge(Fitting& fitting) {
  if (fitting.rerouting.empty()) return;
  fitting.code.function.edit(fitting.rerouting);
  report_mended(fitting);
  fitting.report.rules.add_reconvergence();
}

// A check replaces nothing, so it is no reason to prefer another variant. Unoptimised code has each
// meeting in a function of its own, where the lanes that are missing cannot be told of it.
void add_checks(Fitting& fitting) {
  if (!is_checked(fitting) || !fitting.limits.goal().lower) return;
  Analysed& code = fitting.code;
  const bool is_optimised = std::ranges::count(code.function.index().target_options, "debug") == 0;
  Attendance attendance =
      is_optimised && fitting.has_meetings ? take_attendance(code) : Attendance();
  if (attendance.doubt) return report(fitting, Obstacle::divergent_meeting, *attendance.doubt);
  std::vector<Edit>& edits = attendance.edits;
  if (!edits.empty()) fitting.report.rules.add_convergence_check();
  if (code.block_shape() != BlockShape::any) {
    edits.push_back(check_of(code.block_shape()));
    fitting.report.rules.add_row_check();
  }
  if (!edits.empty()) code.function.edit(edits);
}

}  // namespace anysm::ptx
