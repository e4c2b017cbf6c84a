// While some lanes wait, those that left the loop earlier or took another arm stand still. From
// sm_70 on they would run until they need the others, at a barrier or a meeting of all lanes. So a
// wait is safe if on that way they could write nothing that it depends on.
#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

#include "base/strings.hpp"
#include "ptx/passes/scheduling/hazards.hpp"

namespace anysm::ptx {
namespace {

// What a wait reads, as far as it is known.
struct Polled {
  std::string_view space;  // empty for a generic address
  Spread address = Spread::varying();
  bool is_probe = false;
  bool is_atomic = false;
  std::optional<uint32_t> expected{};  // by a probe's compare-and-swap
  bool is_signalled =
      false;  // the function writes to the same array in a way that is meant to be seen

  auto key() const {
    const uint32_t lane = address.stride == 0 ? 0 : address.low / address.stride % 32;
    return std::tuple(space, address.base, address.stride, address.known_bits, lane, is_probe,
                      is_atomic, expected);
  }
};

std::string_view space_of(const Step& step) {
  const Instruction& instruction = step.instruction;
  if (instruction.has("shared") || instruction.has("shared::cta")) return "shared";
  return instruction.has("global") ? "global" : "";
}

// Two pointers may be names of one array. Where the flags are seen to be set through the pointer
// that polls them, it is taken for two if its elements differ in size, and is harmless if each
// lane keeps to its own.
bool are_arrays_by_lane(Spread a, const Spread& b) {
  if (a.base == 0 || b.base == 0 || a.base == b.base || a.stride == 0 || b.stride == 0)
    return false;
  a.base = b.base;
  return a.stride != b.stride || stay_in_own_lanes(a, b);
}

class WaitCheck {
 public:
  WaitCheck(Analysed& code, const std::vector<Wait>& waits)
      : flow_(code.flow()),
        graph_(flow_.graph()),
        calls_(code.calls()),
        arms_(code.arms()),
        divergence_(code.divergence()) {
    find_lone_blocks();
    find_next_meetings();
    for (const Step& step : flow_.steps()) {
      if (step.address && is_signal(step))
        signalled_.insert(divergence_.of(step, *step.address).base);
    }
    for (const Wait& wait : waits) {
      const Step& step = flow_.steps()[wait.step];
      if (wait.is_probe && is_swap(step)) free_values_.insert(expected_by(step));
    }
  }

  Polled polled_by(const Wait& wait) const {
    const Step& step = flow_.steps()[wait.step];
    Polled polled{.is_probe = wait.is_probe};
    if (!step.address) return polled;
    polled.space = space_of(step);
    polled.address = divergence_.of(step, *step.address);
    polled.is_signalled = signalled_.contains(polled.address.base);
    polled.is_atomic = wait.is_probe && step.is("atom");
    if (wait.is_probe && is_swap(step)) polled.expected = flow_.constant(step, 2);
    return polled;
  }

  // The waits all read the same kind of place.
  std::optional<Hazard> check(const std::vector<Wait>& waits) {
    const Polled polled = polled_by(waits[0]);
    std::unordered_set<BlockId> searched;
    arms_.restart();
    for (const Wait& wait : waits) {
      // Lanes that have found their place stand still at the end of the function that probes.
      if (wait.is_probe && wait.loop == kNoNode && !is_lone_[flow_.steps()[wait.step].block]) {
        if (const auto write = write_after(wait.step, polled, searched))
          return hazard_of(wait, *write);
      }
      for (const uint32_t arm : arms_.take_all(flow_.steps()[wait.step].block)) {
        const BlockId branch = arms_[arm].branch;
        if (!divergence_.parts_lanes(branch) || is_lone_[branch] ||
            joins_in_round(branch, wait.loop))
          continue;
        // Lanes that compete for something in the loop are taking a lock.
        const bool competes = leaves(branch, wait.loop);
        for (const BlockId next : graph_.successors(branch)) {
          if (next == arms_[arm].first && !competes) continue;
          if (const auto write = write_ahead(next, polled, searched))
            return hazard_of(wait, *write);
        }
      }
    }
    return std::nullopt;
  }

 private:
  // A number, or else the value that it is a copy of.
  using Expected = std::pair<std::optional<uint32_t>, ValueId>;
  Expected expected_by(const Step& swap) const {
    const std::optional<uint32_t> number = flow_.constant(swap, 2);
    return {number, number || swap.operands[2].empty() ? 0 : flow_.origin(swap.operands[2][0])};
  }

  bool leaves(BlockId branch, BlockId loop) const {
    const std::vector<BlockId>& next = graph_.successors(branch);
    return graph_.is_in_loop(branch, loop) &&
           !std::all_of(next.begin(), next.end(),
                        [&](BlockId to) { return graph_.is_in_loop(to, loop); });
  }

  // The lanes of both arms then get their turn in every round. It takes a meeting to be sure of
  // that, since the assembler may otherwise move an arm out of the loop.
  bool joins_in_round(BlockId branch, BlockId loop) const {
    const BlockId meeting = next_meetings_[graph_.join_of(branch)];
    if (loop == kNoNode || meeting == kNoNode || !graph_.is_in_loop(branch, loop) ||
        !graph_.is_in_loop(meeting, loop))
      return false;
    return std::ranges::all_of(graph_.predecessors(loop), [&](BlockId from) {
      return !graph_.is_in_loop(from, loop) || graph_.dominators().dominates(meeting, from);
    });
  }

  void find_next_meetings() {
    next_meetings_.assign(graph_.size(), kNoNode);
    for (const Step& step : flow_.steps()) {
      if (is_meeting(step) && !step.guard) next_meetings_[step.block] = step.block;
    }
    for (const BlockId block : graph_.post_dominators().search().preorder) {
      if (next_meetings_[block] == kNoNode && block != graph_.exit())
        next_meetings_[block] = next_meetings_[graph_.join_of(block)];
    }
  }

  // The block that only one lane of a warp enters after this branch, or kNoNode.
  BlockId lone_successor(BlockId block) const {
    const Step* const branch = flow_.branch_of(block);
    if (branch == nullptr || !branch->guard || !branch->is("bra ret exit trap")) return kNoNode;
    const StepIds& writers = flow_.values()[*branch->guard].writers;
    const Step& test = flow_.steps()[writers.empty() ? 0 : writers[0]];
    if (writers.size() != 1 || !test.is("setp") || test.operands.size() != 3 || test.guard ||
        test.operands[0].size() != 1 ||
        !(test.instruction.has("eq") || test.instruction.has("ne"))) {
      return kNoNode;
    }
    const Spread a = divergence_.of(test, 1);
    const Spread b = divergence_.of(test, 2);
    if (!a.is_rest_uniform || !b.is_rest_uniform || a.stride + b.stride != 1) return kNoNode;
    const bool jumps = test.instruction.has("eq") != branch->instruction.is_guard_negated();
    return jumps ? flow_.blocks()[block].targets.front() : flow_.blocks()[block].targets.back();
  }

  void find_lone_blocks() {
    is_lone_.resize(graph_.size());
    for (const BlockId block : graph_.dominators().search().preorder) {
      if (block == 0) continue;
      const BlockId above = graph_.dominators().parent(block);
      is_lone_[block] =
          is_lone_[above] || (lone_successor(above) == block && has_one_entry(graph_, block));
    }
  }

  // Unoptimised code calls a function even for `atomicExch(lock, 0)`.
  bool call_may_release(const Step& call) const {
    const Effects effects = calls_(call);
    return effects.releases || (effects.writes && !effects.swaps && !effects.counts &&
                                !call.arguments.empty() && flow_.constant(call.arguments.back()));
  }

  // A write that is meant to be seen may also end a wait by way of another warp. Most probes search
  // a table, and are ended by no write. So for them it must go to the word that they poll,
  // or look like the release of a lock.
  bool may_end(const Step& step, const Polled& polled) const {
    if (step.is("ret")) return !flow_.is_kernel() && !polled.is_probe;
    if (step.is("call")) return polled.is_probe ? call_may_release(step) : calls_(step).writes;
    if (!writes_memory(step)) return false;
    const Spread address = divergence_.of(step, *step.address);
    if (stay_in_own_lanes(address, polled.address)) return false;
    const auto differ = [](const auto& a, const auto& b, const auto& unknown) {
      return a != b && a != unknown && b != unknown;
    };
    const bool may_alias = !differ(space_of(step), polled.space, "") &&
                           !divergence_.are_distinct(address, polled.address);
    if (!polled.is_probe)
      return is_signal(step) ||
             (may_alias && !(polled.is_signalled && are_arrays_by_lane(address, polled.address)));
    if (!may_alias || differ(address.base, polled.address.base, 0U)) return false;
    const bool is_in_array =
        polled.is_atomic && address.base != 0 && address.base == polled.address.base;
    // A swap takes a place, as the probe does, if it expects the same.
    const bool takes =
        is_swap(step) && (!polled.is_atomic || free_values_.contains(expected_by(step)));
    if ((is_signal(step) || is_in_array) && !takes &&
        !are_different_fields(address, polled.address))
      return true;
    return (polled.is_atomic || is_signal(step)) && may_release(flow_, step, polled.expected);
  }

  bool needs_all_lanes(const Step& step) const {
    const std::optional<size_t> mask = mask_operand(step);
    return !step.guard && (is_block_barrier(step) || is_matrix_step(step) ||
                           (mask && flow_.constant(step, *mask) == kAllLanes));
  }

  // The nearest such write that lanes may get to from the start of a block by themselves. The
  // blocks of earlier searches, which found none, are passed over.
  std::optional<StepId> write_ahead(BlockId start, const Polled& polled,
                                    std::unordered_set<BlockId>& searched) const {
    graph_.check_deadline();
    std::vector<BlockId> pending{start};
    for (size_t at = 0; at < pending.size(); ++at) {
      if (!searched.insert(pending[at]).second) continue;
      const Block& block = flow_.blocks()[pending[at]];
      StepId id = block.begin;
      for (; id < block.end; ++id) {
        if (may_end(flow_.steps()[id], polled)) return id;
        if (needs_all_lanes(flow_.steps()[id])) break;
      }
      const std::vector<BlockId>& next = graph_.successors(pending[at]);
      if (id == block.end) pending.insert(pending.end(), next.begin(), next.end());
    }
    return std::nullopt;
  }

  std::optional<StepId> write_after(StepId start, const Polled& polled,
                                    std::unordered_set<BlockId>& searched) const {
    const BlockId block = flow_.steps()[start].block;
    for (StepId id = start + 1; id < flow_.blocks()[block].end; ++id) {
      if (may_end(flow_.steps()[id], polled)) return id;
    }
    for (const BlockId next : graph_.successors(block)) {
      if (const auto write = write_ahead(next, polled, searched)) return write;
    }
    return std::nullopt;
  }

  Hazard hazard_of(const Wait& wait, StepId write) const {
    std::string detail;
    if (wait.loop != kNoNode) {
      const auto blocks = graph_.loop_blocks(wait.loop);
      const auto [first, last] = std::minmax_element(blocks.begin(), blocks.end());
      detail = base::format(", in the loop on lines {} to {}",
                            flow_.steps()[flow_.blocks()[*first].begin].instruction.line,
                            flow_.steps()[flow_.blocks()[*last].end - 1].instruction.line);
    }
    const Instruction& other = flow_.steps()[write].instruction;
    return {wait.step, base::format("{}, while other lanes have yet to reach the {} on line {}",
                                    detail, other.opcode(), other.line)};
  }

  const Flow& flow_;
  const Graph& graph_;
  const CallEffects& calls_;
  Arms& arms_;
  const Divergence& divergence_;
  std::vector<bool> is_lone_;           // by block: at most one lane of a warp runs it
  std::vector<BlockId> next_meetings_;  // by block: the first with a meeting that all paths pass
  std::set<uint32_t> signalled_;        // bases
  std::set<Expected> free_values_;      // what the swaps of probes expect
};

}  // namespace

std::optional<Hazard> find_endless_wait(Analysed& code, const std::vector<Wait>& waits) {
  if (waits.empty()) return std::nullopt;
  WaitCheck check(code, waits);
  std::map<decltype(Polled().key()), std::vector<Wait>> kinds;
  for (const Wait& wait : waits) kinds[check.polled_by(wait).key()].push_back(wait);
  for (const auto& kind : kinds) {
    if (auto hazard = check.check(kind.second)) return hazard;
  }
  return std::nullopt;
}

}  // namespace anysm::ptx
