// From sm_70 on, a lane that goes past a shuffle is still waited for, and meets the others at its
// next one: in a later round of a loop, or after a call. An older GPU lets them go on without it.
// That seldom happens, but most branches cannot be proven to keep a warp together, so it is looked
// for as the kernel runs.
//
// At a meeting, the lanes note who is named in the mask and missing. At the join of each branch
// around it, they tell those of the missing that are there. A lane that has been told is late, and
// traps at its next meeting. One that exits first does no harm, on any GPU.
//
// `brkpt` becomes the same machine instruction as `trap`. The assembler does not take it for a way
// out of a loop, so the lanes still rejoin where they did.
#include <algorithm>
#include <map>
#include <set>

#include "base/strings.hpp"
#include "ptx/passes/scheduling/hazards.hpp"

namespace anysm::ptx {
namespace {

// Each round takes the lanes that miss the same ones. There is none as long as nobody is missed.
constexpr std::string_view kTelling =
    "{{ .reg .b32 %here, %lanes, %theirs, %own; .reg .pred %tells; activemask.b32 %here; "
    "$anysm_tell: and.b32 %lanes, {0}, %here; setp.ne.b32 %tells, %lanes, 0; "
    "vote.sync.ballot.b32 %theirs, %tells, %here; and.b32 %theirs, %theirs, %here; "
    "setp.eq.b32 %tells, %theirs, 0; @%tells bra.uni $anysm_told; "
    "bfind.u32 %theirs, %theirs; shfl.sync.idx.b32 %theirs, %lanes, %theirs, 31, %here; "
    "mov.u32 %own, %lanemask_eq; and.b32 %own, %own, %theirs; "
    "or.b32 {1}, {1}, %own; not.b32 %theirs, %theirs; "
    "and.b32 {0}, {0}, %theirs; bra.uni $anysm_tell; $anysm_told: }} ";

// The meetings that can be partners of each other.
class Roll {
 public:
  Roll(Analysed& code, std::string_view kind, std::vector<StepId> meetings)
      : code_(code),
        flow_(code.flow()),
        graph_(flow_.graph()),
        kind_(kind),
        meetings_(std::move(meetings)) {}

  void take(Attendance& out) const {
    const std::vector<bool> meets_next = find_meetings_ahead();
    std::set<BlockId> joins;
    Arms& arms = code_.arms();
    std::vector<BlockId> headers = graph_.order();
    std::erase_if(headers, [&](BlockId block) { return !graph_.is_header(block); });
    const std::vector<BlockId> outermost = arms.first_on_each(headers);
    std::vector<StepId> meetings = meetings_;  // each arm is reported for the first that is on it
    std::stable_partition(meetings.begin(), meetings.end(),
                          [&](StepId id) { return !mask_of(flow_.steps()[id]); });
    arms.restart();
    for (const StepId id : meetings) {
      if (is_guarded(flow_.steps()[id])) doubt(id, flow_.steps()[id], out);
      for (const uint32_t arm : arms.take_all(flow_.steps()[id].block)) {
        const BlockId branch = arms[arm].branch;
        if (!meets_next[graph_.join_of(branch)] || !code_.divergence().parts_lanes(branch))
          continue;
        joins.insert(place_to_tell(branch, outermost[arm]));
        doubt(id, *flow_.branch_of(branch), out);
      }
    }
    const auto may_skip = [&](StepId id) { return is_guarded(flow_.steps()[id]); };
    if (joins.empty() && std::ranges::none_of(meetings_, may_skip)) return;
    if (flow_.is_kernel()) return check_kernel(joins, out.edits);
    check_function(out.edits);
  }

 private:
  void doubt(StepId meeting, const Step& parting, Attendance& out) const {
    if (mask_of(flow_.steps()[meeting]) || out.doubt) return;
    out.doubt = {meeting,
                 base::format(", in which lanes may wait for those that leave them on line {}",
                              parting.instruction.line)};
  }

  // In `do ... while (a || b)`, the first test has its join at the second. A vote there would make
  // lanes wait that otherwise start the next round together.
  BlockId place_to_tell(BlockId branch, BlockId header_on_arm) const {
    const BlockId join = graph_.join_of(branch);
    return header_on_arm != kNoNode && graph_.is_in_loop(join, header_on_arm) ? header_on_arm
                                                                              : join;
  }

  bool is_guarded(const Step& step) const {
    return step.guard && !code_.divergence().of(*step.guard).is_uniform();
  }

  // Nothing for a call that is not known to name the whole warp.
  std::optional<std::string_view> mask_of(const Step& step) const {
    if (const auto operand = mask_operand(step)) return step.instruction.operands[*operand].text;
    const bool is_known =
        !step.is("call") || (step.callee != nullptr && step.callee->kind == Name::symbol &&
                             code_.calls()(step).meets_all_lanes);
    return is_known ? std::optional("-1") : std::nullopt;
  }

  // A lane that is still waited for cannot get past it.
  bool ends_waiting(StepId id) const {
    const Step& step = flow_.steps()[id];
    return is_block_barrier(step) && !step.guard && !std::ranges::binary_search(meetings_, id);
  }

  // By block: whether a lane at its start may come to a meeting next. A function's caller may have
  // one.
  std::vector<bool> find_meetings_ahead() const {
    std::vector<bool> found(graph_.size());
    std::vector<bool> is_settled(graph_.size());
    std::vector<BlockId> pending;
    if (!flow_.is_kernel()) pending.push_back(graph_.exit());
    for (StepId id = 0; id < flow_.steps().size(); ++id) {
      const BlockId block = flow_.steps()[id].block;
      const bool meets = std::ranges::binary_search(meetings_, id);
      if (is_settled[block] || !(meets || ends_waiting(id))) continue;
      is_settled[block] = true;
      if (meets) pending.push_back(block);
    }
    while (!pending.empty()) {
      const BlockId block = pending.back();
      pending.pop_back();
      found[block] = true;
      for (const BlockId from : graph_.predecessors(block)) {
        if (!is_settled[from]) pending.push_back(from);
        is_settled[from] = true;
      }
    }
    return found;
  }

  // Those that have the same lanes as the one before them are left out.
  std::vector<const Step*> first_meetings() const {
    std::vector<const Step*> found;
    for (const StepId id : meetings_) {
      const Step& step = flow_.steps()[id];
      const auto lanes = [&](const Step& one) {
        const std::optional<size_t> operand = mask_operand(one);
        const std::optional<uint32_t> number =
            operand ? flow_.constant(one, *operand) : std::nullopt;
        return std::tuple(one.block, one.guard.has_value(), number, number ? "" : mask_of(one));
      };
      if (found.empty() || step.guard || lanes(*found.back()) != lanes(step))
        found.push_back(&step);
    }
    return found;
  }

  static std::string guard_of(const Step& step) {
    return step.guard ? base::format("@{} ", step.instruction.guard->text) : "";
  }

  // `test` goes from the lanes that are there, in %anysm_lanes, to some for which it is to trap.
  static Edit check_before(const Step& step, const std::string& test) {
    return {
        Edit::before, step.statement,
        base::format("{{ .reg .b32 %anysm_lanes, %anysm_absent; .reg .pred %anysm_fails; "
                     "{}activemask.b32 %anysm_lanes; {}"
                     "setp.ne.and.b32 %anysm_fails, %anysm_lanes, 0, {}; @%anysm_fails brkpt; }} ",
                     guard_of(step), test, step.guard ? step.instruction.guard->text : "1")};
  }

  std::string find_absent(const Step& step) const {
    return base::format(
        "not.b32 %anysm_absent, %anysm_lanes; and.b32 %anysm_absent, %anysm_absent, {}; ",
        mask_of(step).value_or("0"));
  }

  void check_kernel(const std::set<BlockId>& joins, std::vector<Edit>& edits) const {
    const std::string missed = base::format("%anysm_missed_{}", kind_);
    const std::string late = base::format("%anysm_late_{}", kind_);
    const std::string clear = base::format("mov.b32 {}, 0; mov.b32 {}, 0; ", missed, late);
    const std::string telling = base::format(kTelling, missed, late);
    edits.push_back(
        {Edit::body_start, 0, base::format(".reg .b32 {}, {}; ", missed, late) + clear});
    for (const BlockId join : joins)
      edits.push_back({Edit::before, flow_.steps()[flow_.blocks()[join].begin].statement, telling});
    for (const Step* step : first_meetings()) {
      edits.push_back(check_before(
          *step, find_absent(*step) + base::format("and.b32 %anysm_lanes, %anysm_lanes, {0}; "
                                                   "or.b32 %anysm_lanes, %anysm_lanes, {1}; "
                                                   "{2}or.b32 {0}, {0}, %anysm_absent; ",
                                                   missed, late, guard_of(*step))));
      if (step->guard) edits.push_back({Edit::after, step->statement, ' ' + telling});
    }
    for (StepId id = 0; id < flow_.steps().size(); ++id) {
      if (ends_waiting(id))
        edits.push_back({Edit::after, flow_.steps()[id].statement, ' ' + clear});
    }
  }

  // Nothing can be told to the caller, so all that came in together must be there.
  void check_function(std::vector<Edit>& edits) const {
    const std::string entered = base::format("%anysm_entered_{}", kind_);
    edits.push_back(
        {Edit::body_start, 0, base::format(".reg .b32 {0}; activemask.b32 {0}; ", entered)});
    for (const Step* step : first_meetings()) {
      edits.push_back(check_before(
          *step,
          find_absent(*step) + base::format("and.b32 %anysm_lanes, %anysm_absent, {}; ", entered)));
    }
  }

  Analysed& code_;
  const Flow& flow_;
  const Graph& graph_;
  std::string_view kind_;
  std::vector<StepId> meetings_;  // ascending
};

}  // namespace

Attendance take_attendance(Analysed& code) {
  const Flow& flow = code.flow();
  std::map<std::string_view, std::vector<StepId>> by_opcode;
  std::vector<StepId> all;
  for (StepId id = 0; id < flow.steps().size(); ++id) {
    const Step& step = flow.steps()[id];
    if (!flow.graph().has(step.block) ||
        !(step.is("call") ? code.calls()(step).names_lanes : waits_for_named_lanes(flow, step)))
      continue;
    by_opcode[step.instruction.opcode()].push_back(id);
    all.push_back(id);
  }
  if (by_opcode.contains("call")) by_opcode = {{"any", std::move(all)}};
  Attendance attendance;
  for (auto& [kind, meetings] : by_opcode) Roll(code, kind, std::move(meetings)).take(attendance);
  return attendance;
}

}  // namespace anysm::ptx
