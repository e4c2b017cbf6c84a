// While some lanes wait, those that left the loop earlier or took another arm stand still. From
// sm_70 on they would run until they need the others, at a barrier or a meeting of all lanes. So a
// wait is safe if on that way they could write nothing that it depends on.
#include <algorithm>
#include <map>

#include <unordered_set>
#include "base/strings.hpp"
#include "ptx/passes/scheduling/hazards.hpp"

namespace anysm::ptx {
namespace {

// What a wait reads, as far as it is known.
struct Polled {
  std::string_view space;  // empty for a generic address
  Spread address = Spread::varying();

  auto key() const {
    const uint32_t lane = address.stride == 0 ? 0 : address.low / address.stride % 32;
    return std::tuple(space, address.base, address.stride, address.known_bits, lane);
  }
};

std::string_view space_of(const Step& step) {
  const Instruction& instruction = step.instruction;
  if (instruction.has("shared") || instruction.has("shared::cta")) return "shared";
  return instruction.has("global") ? "global" : "";
}

class WaitCheck {
 public:
  WaitCheck(const Flow& flow, const CallEffects& calls, Arms& arms, const Divergence& divergence)
      : flow_(flow), graph_(flow.graph()), calls_(calls), arms_(arms), divergence_(divergence) {
    find_lone_blocks();
  }

  Polled polled_by(const Wait& wait) const {
    const Step& step = flow_.steps()[wait.step];
    return step.address ? Polled{space_of(step), divergence_.of(step, *step.address)} : Polled{};
  }

  // The waits all read the same kind of place.
  std::optional<Hazard> check(const std::vector<Wait>& waits) {
    const Polled polled = polled_by(waits[0]);
    std::unordered_set<BlockId> searched;
    arms_.restart();
    for (const Wait& wait : waits) {
      for (const uint32_t arm : arms_.take_all(flow_.steps()[wait.step].block)) {
        const BlockId branch = arms_[arm].branch;
        if (!divergence_.parts_lanes(branch) || is_lone_[branch]) continue;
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
  bool leaves(BlockId branch, BlockId loop) const {
    const std::vector<BlockId>& next = graph_.successors(branch);
    return graph_.is_in_loop(branch, loop) &&
           !std::all_of(next.begin(), next.end(),
                        [&](BlockId to) { return graph_.is_in_loop(to, loop); });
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
    if (has_rows_ && !divergence_.comes_from_rank(test.reads)) return kNoNode;
    const bool jumps = test.instruction.has("eq") != branch->instruction.is_guard_negated();
    return jumps ? flow_.blocks()[block].targets.front() : flow_.blocks()[block].targets.back();
  }

  void find_lone_blocks() {
    is_lone_.resize(graph_.size());
    for (const Value& value : flow_.values()) {
      has_rows_ |= value.is_special && (value.name == "%tid.y" || value.name == "%tid.z");
    }
    for (const BlockId block : graph_.dominators().search().preorder) {
      if (block == 0) continue;
      const BlockId above = graph_.dominators().parent(block);
      is_lone_[block] =
          is_lone_[above] || (lone_successor(above) == block && has_one_entry(graph_, block));
    }
  }

  // A write that is meant to be seen may also end the wait by way of another warp.
  bool may_end(const Step& step, const Polled& polled) const {
    if (step.is("ret")) return !flow_.is_kernel();
    if (step.is("call")) return calls_(step).writes;
    if (!writes_memory(step)) return false;
    const Spread address = divergence_.of(step, *step.address);
    if (stay_in_own_lanes(address, polled.address)) return false;
    if (is_signal(step)) return true;
    const auto differ = [](const auto& a, const auto& b, const auto& unknown) {
      return a != b && a != unknown && b != unknown;
    };
    return !differ(space_of(step), polled.space, "") &&
           !differ(address.base, polled.address.base, 0U);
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
  bool has_rows_ = false;      // so that several lanes may have one threadIdx.x
  std::vector<bool> is_lone_;  // by block: at most one lane of a warp runs it
};

}  // namespace

std::optional<Hazard> find_endless_wait(Analysed& code, const std::vector<Wait>& waits) {
  if (waits.empty()) return std::nullopt;
  WaitCheck check(code.flow(), code.calls(), code.arms(), code.divergence(Caution::strict));
  std::map<decltype(Polled().key()), std::vector<Wait>> kinds;
  for (const Wait& wait : waits) kinds[check.polled_by(wait).key()].push_back(wait);
  for (const auto& kind : kinds) {
    if (auto hazard = check.check(kind.second)) return hazard;
  }
  return std::nullopt;
}

}  // namespace anysm::ptx
