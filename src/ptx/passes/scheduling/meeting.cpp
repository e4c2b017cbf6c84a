// Finds barriers, shuffles and votes that lanes of one warp reach on different arms of a branch.
#include <algorithm>
#include <map>
#include <set>

#include "base/strings.hpp"
#include "ptx/passes/scheduling/hazards.hpp"

namespace anysm::ptx {
namespace {

// A place where some lanes meet: all of them, or those of a mask that is a number or a value.
struct Meeting {
  enum Kind : uint8_t { barrier, number, value };
  StepId step = 0;
  Kind kind = barrier;
  uint32_t mask = 0;

  std::pair<Kind, uint32_t> lanes() const { return {kind, mask}; }
};

Meeting meeting_with(const Flow& flow, StepId id, ValueId mask) {
  const std::optional<uint32_t> number = flow.constant(mask);
  return {id, number ? Meeting::number : Meeting::value, number.value_or(flow.origin(mask))};
}

void add_meetings(const Flow& flow, const CallEffects& calls, StepId id,
                  std::vector<Meeting>& all) {
  const Step& step = flow.steps()[id];
  const Effects effects = step.is("call") ? calls(step) : Effects{};
  if (is_block_barrier(step) || effects.meets_at_barrier) all.push_back({id});
  if (const std::optional<size_t> operand = mask_operand(step)) {
    all.push_back(
        step.operands[*operand].empty()
            ? Meeting{id, Meeting::number, flow.constant(step, *operand).value_or(kAllLanes)}
            : meeting_with(flow, id, step.operands[*operand][0]));
  } else if (is_lane_barrier(step) || effects.meets_all_lanes) {
    all.push_back({id, Meeting::number, kAllLanes});
  } else if (effects.meets_given_lanes && !step.arguments.empty() &&
             !flow.values()[step.arguments[0]].is_wide) {
    all.push_back(
        meeting_with(flow, id, step.arguments[0]));  // CUDA's functions take the mask first
  }
}

bool has_computed_mask(const Flow& flow, const Step& step) {
  const std::optional<size_t> operand = mask_operand(step);
  return operand && !flow.constant(step, *operand) && waits_for_named_lanes(flow, step);
}

class MeetingCheck {
 public:
  MeetingCheck(Analysed& code, const std::vector<Meeting>& meetings)
      : code_(code), flow_(code.flow()) {
    for (const Meeting& meeting : meetings)
      by_block_[flow_.steps()[meeting.step].block].push_back(meeting);
  }

  std::optional<Hazard> run() const {
    Arms& arms = code_.arms();
    const Graph& graph = flow_.graph();
    std::vector<BlockId> blocks;
    for (const auto& item : by_block_) blocks.push_back(item.first);
    const ArmContents contents(graph, arms, blocks);
    for (const BlockId block : graph.order()) {
      std::vector<uint32_t> with_meetings = arms.of(block);
      std::erase_if(with_meetings, [&](uint32_t arm) { return !contents.has_any(arm); });
      if (with_meetings.size() < 2 || !divergence().parts_lanes(block)) continue;
      // Many exits may lead to one place, which then is on both arms of each.
      const auto leads_to = [&](uint32_t arm, uint32_t other) {
        const BlockId first = arms[arm].first;
        const std::vector<BlockId>& entries = graph.predecessors(arms[other].first);
        return with_meetings.size() == 2 && !graph.dominators().dominates(first, block) &&
               has_one_entry(graph, first) && graph.dominators().dominates(first, entries.back());
      };
      if (leads_to(with_meetings[0], with_meetings[1]) ||
          leads_to(with_meetings[1], with_meetings[0]))
        continue;
      if (auto hazard = check_arms(block)) return hazard;
    }
    return check_guards();
  }

 private:
  // Most functions have no branch for which it is needed.
  const Divergence& divergence() const { return code_.divergence(); }

  Hazard hazard_of(const Meeting& first, const Meeting& second, const Step& branch) const {
    return {first.step,
            base::format(", and its partner on line {}, after lanes part on line {}",
                         flow_.steps()[second.step].instruction.line, branch.instruction.line)};
  }

  // Two meetings of the same lanes, each on an arm that the other is not on.
  std::optional<Hazard> check_arms(BlockId branch) const {
    const Graph& graph = flow_.graph();
    graph.check_deadline();
    constexpr size_t kSeveral = SIZE_MAX;
    std::map<BlockId, size_t> arm_of;
    std::set<uint32_t> pending;
    const auto reach = [&](BlockId block, size_t arm) {
      if (block == branch || block == graph.join_of(branch)) return;
      const auto [place, is_new] = arm_of.try_emplace(block, arm);
      if (!is_new && (place->second == arm || place->second == kSeveral)) return;
      if (!is_new) place->second = kSeveral;
      pending.insert(graph.position(block));
    };
    for (const BlockId first : graph.successors(branch)) reach(first, first);
    while (!pending.empty()) {
      const BlockId block = graph.order()[pending.extract(pending.begin()).value()];
      for (const BlockId next : graph.successors(block)) reach(next, arm_of[block]);
    }
    std::map<std::pair<Meeting::Kind, uint32_t>, std::pair<size_t, Meeting>> first_by_lanes;
    for (const auto& [block, arm] : arm_of) {
      const auto found = by_block_.find(block);
      if (arm == kSeveral || found == by_block_.end()) continue;
      for (const Meeting& meeting : found->second) {
        const auto& first = first_by_lanes.try_emplace(meeting.lanes(), arm, meeting).first->second;
        if (first.first != arm) return hazard_of(first.second, meeting, *flow_.branch_of(branch));
      }
    }
    return std::nullopt;
  }

  // The same without a branch: `@p shfl ...; @!p shfl ...`.
  std::optional<Hazard> check_guards() const {
    std::map<std::pair<ValueId, std::pair<Meeting::Kind, uint32_t>>, Meeting> first_by_guard;
    for (const auto& item : by_block_) {
      for (const Meeting& meeting : item.second) {
        const Step& step = flow_.steps()[meeting.step];
        if (!step.guard || divergence().of(*step.guard).is_uniform()) continue;
        const Meeting& first =
            first_by_guard.try_emplace({*step.guard, meeting.lanes()}, meeting).first->second;
        const Step& other = flow_.steps()[first.step];
        if (other.instruction.is_guard_negated() != step.instruction.is_guard_negated())
          return hazard_of(first, meeting, other);
      }
    }
    return std::nullopt;
  }

  Analysed& code_;
  const Flow& flow_;
  std::map<BlockId, std::vector<Meeting>> by_block_;
};

}  // namespace

std::optional<Hazard> find_divergent_meeting(Analysed& code) {
  const Flow& flow = code.flow();
  std::vector<Meeting> meetings;
  for (StepId id = 0; id < flow.steps().size(); ++id) {
    if (flow.graph().has(flow.steps()[id].block)) add_meetings(flow, code.calls(), id, meetings);
  }
  std::map<std::pair<Meeting::Kind, uint32_t>, int> counts;
  for (const Meeting& meeting : meetings) ++counts[meeting.lanes()];
  std::erase_if(meetings, [&](const Meeting& meeting) { return counts[meeting.lanes()] < 2; });
  if (meetings.empty()) return std::nullopt;
  return MeetingCheck(code, meetings).run();
}

// Lanes stay together if one arm at most has such steps, or if each has its own that only it leads
// to. A mask in a register may still name lanes of another arm, which take_attendance() can tell
// only if the arms run one after the other.
std::vector<EarlyMeeting> find_early_meetings(Analysed& code, const std::vector<StepId>& steps) {
  const Flow& flow = code.flow();
  Arms& arms = code.arms();
  const Graph& graph = flow.graph();
  std::map<BlockId, StepId> first_steps;
  std::vector<BlockId> blocks;
  std::vector<BlockId> computing;
  for (const StepId id : steps) {
    if (first_steps.try_emplace(flow.steps()[id].block, id).second)
      blocks.push_back(flow.steps()[id].block);
    if (has_computed_mask(flow, flow.steps()[id])) computing.push_back(flow.steps()[id].block);
  }
  const std::vector<BlockId> first_computing = arms.first_on_each(computing);
  const ArmContents contents(graph, arms, blocks);
  std::vector<EarlyMeeting> found;
  for (const BlockId branch : graph.order()) {
    std::vector<uint32_t> with_steps = arms.of(branch);
    std::erase_if(with_steps, [&](uint32_t arm) { return !contents.has_any(arm); });
    const auto shared = std::find_if(with_steps.begin(), with_steps.end(), [&](uint32_t arm) {
      const BlockId first = arms[arm].first;
      return !contents.is_dominated(arm, first) || graph.dominators().dominates(first, branch) ||
             !has_one_entry(graph, first) || first_computing[arm] != kNoNode;
    });
    if (with_steps.size() > 1 && shared != with_steps.end() &&
        code.divergence().parts_lanes(branch))
      found.push_back({branch, first_steps.at(contents.last(*shared))});
  }
  return found;
}

}  // namespace anysm::ptx
