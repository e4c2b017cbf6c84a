// From sm_70 on, a barrier waits for the lanes of a warp that are on their way to exit, so the
// others see what those wrote. An older GPU may run the arm with the barrier first. The cure is to
// make the exiting arm the body of an `if`, after which its lanes return and the others go on.
#include <algorithm>
#include <set>

#include "base/strings.hpp"
#include "ptx/passes/scheduling/hazards.hpp"

namespace anysm::ptx {
namespace {

bool is_in_space(const Step& step, std::string_view space) {
  return std::ranges::any_of(step.instruction.modifiers(),
                             [&](std::string_view one) { return one.starts_with(space); });
}

bool reads_writable_memory(const Step& step) {
  return step.address && !step.writes.empty() && !step.instruction.has("nc") &&
         !is_in_space(step, "const") && !is_in_space(step, "param") && !is_in_space(step, "local");
}

class ExitCheck {
 public:
  explicit ExitCheck(Analysed& code) : code_(code), flow_(code.flow()), graph_(flow_.graph()) {}

  EarlyExits run() {
    const std::vector<StepId> barriers =
        first_reached([&](const Step& step) { return is_or_calls_barrier(step); });
    if (barriers[0] == kNoNode) return {};
    const std::vector<StepId> meetings = first_reached([&](const Step& step) {
      return step.is("call") ? code_.calls()(step).meets : is_meeting(step);
    });
    const std::vector<StepId> writes = first_reached(writes_memory);
    const std::vector<StepId> shared_writes = first_reached(
        [](const Step& step) { return writes_memory(step) && is_in_space(step, "shared"); });
    const std::vector<StepId> shared_reads = first_reached([](const Step& step) {
      return reads_writable_memory(step) && !is_in_space(step, "global");
    });
    for (const BlockId branch : graph_.order()) {
      for (const BlockId arm : graph_.successors(branch)) {
        if (barriers[branch] == kNoNode || meetings[arm] != kNoNode || writes[arm] == kNoNode)
          continue;
        const auto other = std::ranges::find_if(
            graph_.successors(branch), [&](BlockId next) { return barriers[next] != kNoNode; });
        if (other == graph_.successors(branch).end() || !code_.divergence().parts_lanes(branch))
          continue;
        const Hazard hazard{barriers[*other],
                            base::format(", while other lanes write on line {} and exit",
                                         flow_.steps()[writes[arm]].instruction.line)};
        const std::set<BlockId> blocks = own_blocks(arm);
        if (!blocks.empty() && !has_write_that_is_read(blocks)) continue;
        if (!blocks.empty() && run_first(branch, arm, blocks)) {
          if (!found_.first) found_.first = hazard;
        } else if (shared_writes[arm] != kNoNode && shared_reads[arm] == kNoNode) {
          return {hazard, {}};  // a write that can only be meant for the lanes that stay
        } else if (writes_read_array(arm)) {
          if (!last_step(branch).is("bra")) return {hazard, {}};
          found_.checks.push_back(trap_if_parted(last_step(branch)));
        }
      }
    }
    if (!found_.first) return std::move(found_);
    found_.edits.push_back(
        {Edit::body_start, 0, ".reg .b32 %anysm_leaves; .reg .pred %anysm_left; "});
    found_.edits.push_back({Edit::body_end, 0, " ret; " + added_});
    return std::move(found_);
  }

 private:
  bool is_or_calls_barrier(const Step& step) const {
    return step.is("call") ? code_.calls()(step).meets_at_barrier
                           : step.instruction.has(is_barrier);
  }

  // By block: such a step that can be reached from its start, or kNoNode. Backwards, one from which
  // its end can be reached.
  template <class Test>
  std::vector<StepId> first_reached(Test test, bool backwards = false) const {
    std::vector<StepId> found(graph_.size(), kNoNode);
    std::vector<BlockId> pending;
    for (StepId id = 0; id < flow_.steps().size(); ++id) {
      const BlockId block = flow_.steps()[id].block;
      if (!graph_.has(block) || found[block] != kNoNode || !test(flow_.steps()[id])) continue;
      found[block] = id;
      pending.push_back(block);
    }
    for (size_t at = 0; at < pending.size(); ++at) {
      for (const BlockId from :
           backwards ? graph_.successors(pending[at]) : graph_.predecessors(pending[at])) {
        if (found[from] != kNoNode) continue;
        found[from] = found[pending[at]];
        pending.push_back(from);
      }
    }
    return found;
  }

  bool only_returns(BlockId block) const {
    if (block == graph_.exit()) return true;
    const Step& first = flow_.steps()[flow_.blocks()[block].begin];
    return first.is("ret exit") && !first.guard;
  }

  // All that runs from the start of an arm up to a return. None if other lanes can get there too.
  std::set<BlockId> own_blocks(BlockId arm) const {
    graph_.check_deadline();
    if (!has_one_entry(graph_, arm)) return {};
    std::set<BlockId> blocks;
    for (std::vector<BlockId> pending{arm}; !pending.empty();) {
      const BlockId block = pending.back();
      pending.pop_back();
      if (only_returns(block) || !blocks.insert(block).second) continue;
      if (!graph_.dominators().dominates(arm, block)) return {};
      pending.insert(pending.end(), graph_.successors(block).begin(),
                     graph_.successors(block).end());
    }
    return blocks;
  }

  // The reads that may come after a barrier.
  const std::vector<const Step*>& later_reads() {
    if (later_reads_) return *later_reads_;
    const std::vector<StepId> earlier =
        first_reached([&](const Step& step) { return is_or_calls_barrier(step); }, true);
    later_reads_.emplace();
    for (const Step& step : flow_.steps()) {
      if (earlier[step.block] != kNoNode && reads_writable_memory(step))
        later_reads_->push_back(&step);
    }
    reads_global_memory_ = std::ranges::any_of(
        *later_reads_, [](const Step* step) { return !is_in_space(*step, "shared"); });
    return *later_reads_;
  }

  // Any two pointers to global memory may be names of one array.
  bool has_write_that_is_read(const std::set<BlockId>& blocks) {
    if (later_reads().empty()) return false;
    for (const BlockId block : blocks) {
      for (StepId id = flow_.blocks()[block].begin; id < flow_.blocks()[block].end; ++id) {
        const Step& step = flow_.steps()[id];
        if (writes_memory(step) && (reads_global_memory_ || !is_in_space(step, "global")))
          return true;
      }
    }
    return false;
  }

  // Whether it leads to a write to what is known to be an array that is read after a barrier. A
  // lane's read of the very address that it writes does not count.
  bool writes_read_array(BlockId arm) {
    if (writes_of_read_arrays_.empty()) {
      const auto base_of = [&](const Step& step) {
        return code_.divergence().of(step, *step.address).base;
      };
      const auto address_of = [](const Step& step) {
        return step.instruction.operands[*step.address].text;
      };
      std::set<std::string_view> written;
      for (const Step& step : flow_.steps()) {
        if (writes_memory(step)) written.insert(address_of(step));
      }
      std::set<uint32_t> bases;
      for (const Step* read : later_reads()) {
        if (!written.contains(address_of(*read))) bases.insert(base_of(*read));
      }
      bases.erase(0);
      writes_of_read_arrays_ = first_reached(
          [&](const Step& step) { return writes_memory(step) && bases.contains(base_of(step)); });
    }
    return writes_of_read_arrays_[arm] != kNoNode;
  }

  static Edit trap_if_parted(const Step& branch) {
    return {Edit::before, branch.statement,
            base::format(
                "{{ .reg .b32 %anysm_here; .reg .pred %anysm_agree; activemask.b32 %anysm_here; "
                "vote.sync.uni.pred %anysm_agree, {}, %anysm_here; @!%anysm_agree brkpt; }} ",
                branch.instruction.guard->text)};
  }

  const Step& last_step(BlockId block) const {
    return flow_.steps()[flow_.blocks()[block].end - 1];
  }

  // False if a jump from the end of the function could not get back to it.
  bool can_reroute(BlockId block) const {
    return !last_step(block).is("brx") &&
           code_.function.statements()[last_step(block).statement].scope <= 1;
  }

  // The shuffle changes no value. It keeps the assembler from seeing which lanes will return, and
  // sending them straight there again.
  bool run_first(BlockId branch, BlockId arm, const std::set<BlockId>& blocks) {
    const Step& jump = last_step(branch);
    const auto leaves = [&](BlockId block) {
      return std::ranges::any_of(graph_.successors(block),
                                 [&](BlockId to) { return only_returns(to); });
    };
    if (!jump.is("bra") || !can_reroute(branch) ||
        std::ranges::any_of(blocks, [&](BlockId one) { return leaves(one) && !can_reroute(one); }))
      return false;
    const std::string join = base::format("$anysm_written{}", branch);
    const std::string guard(jump.instruction.guard->text);
    const std::string target(jump.instruction.operands[0].text);
    const std::string after = join + "_after";
    const bool arm_is_target = flow_.blocks()[branch].targets.front() == arm;
    found_.edits.push_back(
        {Edit::instead, jump.statement,
         base::format("setp.eq.and.b32 %anysm_left, 0, 0, {0}; selp.b32 %anysm_leaves, {1}, "
                      "%anysm_left; @{2}%anysm_left bra {3}; bra {4}; {5}: ",
                      guard, arm_is_target ? "1, 0" : "0, 1", arm_is_target ? "!" : "", join,
                      arm_is_target ? target : after, after)});
    added_ += base::format(
        "{}: {{ .reg .b32 %lane, %lanes; mov.u32 %lane, %laneid; activemask.b32 %lanes; "
        "shfl.sync.idx.b32 %anysm_leaves, %anysm_leaves, %lane, 31, %lanes; }} "
        "setp.ne.b32 %anysm_left, %anysm_leaves, 0; @%anysm_left ret; bra {}; ",
        join, arm_is_target ? after : target);
    for (const BlockId block : blocks) {
      const Step& last = last_step(block);
      const std::vector<BlockId>& targets = flow_.blocks()[block].targets;
      const bool jumps = last.instruction.has(ends_block);
      if (jumps && !last.is("trap") && only_returns(targets.front())) {
        const std::string own =
            last.guard ? base::format("@{} ", last.instruction.guard->text) : "";
        found_.edits.push_back(
            {Edit::instead, last.statement, base::format("{}bra {};", own, join)});
      }
      if ((last.guard || !jumps) && only_returns(targets.back()))
        found_.edits.push_back({Edit::after, last.statement, base::format(" bra {};", join)});
    }
    return true;
  }

  Analysed& code_;
  const Flow& flow_;
  const Graph& graph_;
  std::optional<std::vector<const Step*>> later_reads_;
  bool reads_global_memory_ = false;  // among those
  std::vector<StepId> writes_of_read_arrays_;
  EarlyExits found_;
  std::string added_;  // after the function's last instruction
};

}  // namespace

EarlyExits find_early_exits(Analysed& code) {
  return code.flow().is_kernel() ? ExitCheck(code).run() : EarlyExits();
}

}  // namespace anysm::ptx
