// The passes that find code which needs the independent thread scheduling of sm_70, and that mend
// it where moving branches is enough. docs/scheduling.md says what they see and what they cannot.
#include "base/strings.hpp"
#include "ptx/passes/passes.hpp"
#include "ptx/passes/scheduling/hazards.hpp"

namespace anysm::ptx {

SpinLoops::SpinLoops(Unit& unit)
    : unit_(unit), closure_(unit.call_graph(), [&unit](Node symbol) {
        Analysed* const body = unit.body_of(symbol);
        return Found{body != nullptr && !find_waits(*body).empty()};
      }) {}

void check_scheduling(Fitting& fitting) {
  if (fitting.demands.scheduling == Demands::unchecked || !fitting.has_body) return;
  Analysed& code = fitting.code;
  const Flow& flow = code.flow();
  const auto report = [&](Obstacle::Kind kind, const Hazard& hazard) {
    const Step& step = flow.steps()[hazard.step];
    fitting.report.hazard = fitting.obstacle(kind, {{70}}, step.statement,
                                             step.instruction.mnemonic->text() + hazard.detail);
  };
  std::vector<Wait> waits = find_waits(code);
  std::vector<StepId> together;  // where lanes that the analysis takes to be together must be so
  for (StepId at = 0; at < flow.steps().size(); ++at) {
    const Step& step = flow.steps()[at];
    if (!flow.graph().has(step.block)) continue;
    if (step.is("call") && fitting.spin_loops.are_reached_by(step)) waits.push_back({at});
    if (is_meeting(step) || (step.is("call") && code.calls()(step).meets)) together.push_back(at);
  }
  for (const Wait& wait : waits) together.push_back(wait.step);
  if (together.empty()) return;

  if (const auto wait = find_endless_wait(code, waits))
    return report(Obstacle::waiting_loop, *wait);
  if (const auto meeting = find_divergent_meeting(code))
    return report(Obstacle::divergent_meeting, *meeting);
  const std::vector<EarlyMeeting> early = find_early_meetings(code, together);
  if (early.empty()) return;
  const uint32_t line = flow.branch_of(early[0].branch)->instruction.line;
  report(Obstacle::divergent_meeting,
         {early[0].step, base::format(", which lanes that part on line {} reach apart", line)});
  if (fitting.demands.scheduling == Demands::enforced)
    fitting.rerouting = rejoin_lanes(code, early).value_or(std::vector<Edit>());
}

void reconverge(Fitting& fitting) {
  if (fitting.rerouting.empty()) return;
  fitting.code.function.edit(fitting.rerouting);
  fitting.report.hazard->kind = Obstacle::lowered;
  fitting.report.hazard->requirement.feature = "lanes to meet";
  fitting.report.rules.add_reconvergence();
}

}  // namespace anysm::ptx
