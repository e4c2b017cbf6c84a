// A loop waits if it has a cycle that polls one address, achieves nothing, and is left according to
// what the poll saw. Where the address moves on in each round, it is a probe.
#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "ptx/passes/scheduling/hazards.hpp"

namespace anysm::ptx {
namespace {

using StepSet = std::unordered_set<StepId>;
using Blocks = std::vector<BlockId>;  // ascending

// Knowing fewer of the blocks that move an address on only makes more loops look like waits.
constexpr size_t kMostAdvances = 8;

void add_blocks(Blocks& blocks, const Blocks& more) {
  for (const BlockId block : more) {
    const auto place = std::lower_bound(blocks.begin(), blocks.end(), block);
    if (blocks.size() < kMostAdvances && (place == blocks.end() || *place != block))
      blocks.insert(place, block);
  }
}

class LoopCheck {
 public:
  LoopCheck(const Flow& flow, const CallEffects& calls, Arms& arms, BlockId header)
      : flow_(flow), graph_(flow.graph()), calls_(calls), arms_(arms), header_(header) {
    for (const BlockId block : graph_.loop_blocks(header)) {
      for (StepId id = flow.blocks()[block].begin; id < flow.blocks()[block].end; ++id)
        steps_.push_back(id);
    }
    idles_ = has([&](const Step& step) {
               return step.is("call") ? calls(step).pauses : is_pause(step);
             }) &&
             !has([](const Step& step) { return step.address && step.is("st red atom"); });
  }

  std::vector<Wait> waits() {
    if (!has([&](const Step& step) { return polls(step); })) return {};
    find_advances();
    for (const StepId id : steps_) {
      const Step& step = flow_.steps()[id];
      if (makes_progress(step)) fruitful_.insert(step.block);
      if (const auto change = change_by(step)) changes_[change->first].insert(change->second);
    }
    std::map<Blocks, StepSet> deciders;  // by the blocks that advance
    std::vector<Wait> found;
    for (const StepId id : steps_) {
      const Step& step = flow_.steps()[id];
      if (!may_wait(step) || fruitful_.contains(step.block)) continue;
      const auto decides = [&](const Blocks& advances) {
        const auto [place, is_new] = deciders.try_emplace(advances);
        if (is_new) place->second = steps_that_decide_leaving(advances);
        return place->second.contains(id);
      };
      if (decides(advances_of(step))) {
        found.push_back({id, header_});
      } else if (decides({})) {
        found.push_back({id, header_, true});
      }
    }
    return found;
  }

 private:
  template <class Test>
  bool has(Test test) const {
    return std::any_of(steps_.begin(), steps_.end(),
                       [&](StepId id) { return test(flow_.steps()[id]); });
  }

  bool polls(const Step& step) const {
    if (step.is("call")) return !step.writes.empty() && (calls_(step).polls || calls_(step).counts);
    // A fence makes the compiler repeat a plain load.
    return is_poll(step) || (idles_ && step.is("ld") && step.address);
  }

  bool counts(const Step& step) const {
    if (!step.is("call")) return is_count(flow_, step);
    const auto is_zero = [&](ValueId argument) { return flow_.constant(argument) == 0U; };
    return calls_(step).counts && !calls_(step).polls &&
           std::none_of(step.arguments.begin(), step.arguments.end(), is_zero);
  }

  // The address and the operand of an atomic; or no address, and the function that counts.
  std::optional<std::pair<std::string_view, std::string_view>> change_by(const Step& step) const {
    if (step.is("call") && counts(step))
      return std::pair(std::string_view(), step.callee != nullptr ? step.callee->text : "");
    if (!step.is("atom red") || !step.address) return std::nullopt;
    return std::pair(step.instruction.operands[*step.address].text,
                     step.instruction.operands.back().text);
  }

  // Adding and then taking back is how a semaphore is tried.
  bool may_wait(const Step& step) const {
    return polls(step) && (!counts(step) || changes_.at(change_by(step)->first).size() > 1);
  }

  // No lane stays behind at a barrier of the block. A swap that expects the value last seen fails
  // only when another thread has succeeded; in an outer loop, though, it is a poll like any other.
  bool makes_progress(const Step& step) const {
    if (is_block_barrier(step)) return !step.guard;
    if (graph_.loop_of(step.block) != header_) return false;
    if (is_swap(step))
      return was_last_seen(step.operands[2]) && !is_tested_for_state(step.writes) &&
             !is_tested_for_state(step.operands[2]);
    return step.is("call") && calls_(step).swaps && was_last_seen(step.arguments);
  }

  bool was_last_seen(Values pending) const {
    graph_.check_deadline();
    for (std::unordered_set<ValueId> seen; !pending.empty();) {
      const ValueId value = pending.back();
      pending.pop_back();
      if (!seen.insert(value).second) continue;
      for (const StepId id : flow_.values()[value].writers) {
        const Step& source = flow_.steps()[id];
        if (!graph_.is_in_loop(source.block, header_)) continue;
        if (polls(source) || (source.is("ld") && source.address && advances_of(source).empty()))
          return true;
        if (!source.address && !source.is("call setp") && !forces_bits(source))
          pending.insert(pending.end(), source.reads.begin(), source.reads.end());
      }
    }
    return false;
  }

  // Whether the loop asks if the value, or a part of it, is some constant, as one does of a lock.
  bool is_tested_for_state(Values pending) const {
    for (std::unordered_set<ValueId> seen; !pending.empty();) {
      const ValueId value = pending.back();
      pending.pop_back();
      if (!seen.insert(value).second) continue;
      for (const StepId id : flow_.values()[value].readers) {
        const Step& reader = flow_.steps()[id];
        if (!graph_.is_in_loop(reader.block, header_)) continue;
        const bool has_constant = flow_.constant(reader, 1) || flow_.constant(reader, 2);
        if (reader.is("setp") && has_constant &&
            (reader.instruction.has("eq") || reader.instruction.has("ne")))
          return true;
        if (reader.is("mov cvt") || (reader.is("and") && has_constant))
          pending.insert(pending.end(), reader.writes.begin(), reader.writes.end());
      }
    }
    return false;
  }

  // `old & ~LOCKED` expects a state, not the value seen. Masks that only widen a value are copies.
  bool forces_bits(const Step& step) const {
    const std::optional<uint32_t> mask = step.is("and or") ? flow_.constant(step, 2) : std::nullopt;
    return mask && *mask != 0xff && *mask != 0xffff && *mask != kAllLanes;
  }

  // For each value, the blocks that move it on: where an index is counted up, or a pointer is
  // chased. The nodes of the graph are the loop's steps, and then the values.
  void find_advances() {
    Edges feeds(steps_.size());
    const auto node_of = [&](ValueId value) {
      const auto [place, is_new] = value_nodes_.try_emplace(value, static_cast<Node>(feeds.size()));
      if (is_new) feeds.emplace_back();
      return place->second;
    };
    for (Node node = 0; node < steps_.size(); ++node) {
      const Step& step = flow_.steps()[steps_[node]];
      for (const ValueId value : step.reads) {
        const Node from = node_of(value);
        feeds[from].push_back(node);
      }
      for (const ValueId value : step.writes) {
        const Node to = node_of(value);
        feeds[node].push_back(to);
      }
    }
    advances_.resize(feeds.size());
    for (const std::vector<Node>& members : strong_components(feeds)) {
      Blocks blocks;
      for (const Node node : members) {
        add_blocks(blocks, advances_[node]);
        if (node >= steps_.size()) continue;
        const Step& step = flow_.steps()[steps_[node]];
        if (!step.is_copy() && (members.size() > 1 || counts(step)))
          add_blocks(blocks, {step.block});
      }
      for (const Node node : members) {
        for (const Node next : feeds[node]) add_blocks(advances_[next], blocks);
      }
    }
  }

  Blocks advances_of(const Step& step) const {
    Blocks blocks;
    for (const ValueId value : step.address ? step.operands[*step.address] : step.arguments) {
      const auto node = value_nodes_.find(value);
      if (node != value_nodes_.end() && (step.address || flow_.values()[value].is_wide))
        add_blocks(blocks, advances_[node->second]);
    }
    return blocks;
  }

  // Over the cycles that pass none of these blocks, and make no progress.
  StepSet steps_that_decide_leaving(const Blocks& advances) const {
    const std::span<const BlockId> blocks = graph_.loop_blocks(header_);
    Edges edges(blocks.size());
    for (Node node = 0; node < blocks.size(); ++node) {
      if (fruitful_.contains(blocks[node]) ||
          std::binary_search(advances.begin(), advances.end(), blocks[node])) {
        continue;
      }
      for (const BlockId next : graph_.successors(blocks[node])) {
        if (graph_.is_in_loop(next, header_))
          edges[node].push_back(graph_.position(next) - graph_.position(header_));
      }
    }
    StepSet deciders;
    for (const std::vector<Node>& members : strong_components(edges)) {
      const std::vector<Node>& next = edges[members[0]];
      if (members.size() == 1 && std::count(next.begin(), next.end(), members[0]) == 0) continue;
      std::unordered_set<BlockId> cycle;
      for (const Node node : members) cycle.insert(blocks[node]);
      add_deciders(cycle, deciders);
    }
    return deciders;
  }

  // The branches that leave the cycle, and all in it that they depend on, by data or by control.
  void add_deciders(const std::unordered_set<BlockId>& cycle, StepSet& deciders) const {
    std::vector<StepId> pending;
    const auto add = [&](StepId id) {
      if (cycle.contains(flow_.steps()[id].block) && deciders.insert(id).second)
        pending.push_back(id);
    };
    for (const BlockId block : cycle) {
      for (const BlockId next : flow_.blocks()[block].targets) {
        if (!cycle.contains(next)) add(flow_.blocks()[block].end - 1);
      }
    }
    arms_.restart();
    for (std::unordered_set<ValueId> seen; !pending.empty();) {
      const Step& step = flow_.steps()[pending.back()];
      pending.pop_back();
      for (const ValueId value : step.reads) {
        if (!seen.insert(value).second) continue;
        for (const StepId writer : flow_.values()[value].writers) add(writer);
      }
      for (const uint32_t arm : arms_.take_deciding(step.block))
        add(flow_.blocks()[arms_[arm].branch].end - 1);
    }
  }

  const Flow& flow_;
  const Graph& graph_;
  const CallEffects& calls_;
  Arms& arms_;
  BlockId header_;
  std::vector<StepId> steps_;
  bool idles_ = false;  // it fences or sleeps, and writes nothing
  std::unordered_set<BlockId> fruitful_;
  std::map<std::string_view, std::set<std::string_view>> changes_;
  std::unordered_map<ValueId, Node> value_nodes_;
  std::vector<Blocks> advances_;  // by node
};

}  // namespace

std::vector<Wait> find_waits(Analysed& code) {
  const Flow& flow = code.flow();
  const Graph& graph = flow.graph();
  std::vector<Wait> waits;
  std::vector<bool> is_listed(flow.steps().size());
  std::vector<bool> may_poll(graph.size());  // of a loop, or of one inside it
  for (const Step& step : flow.steps()) {
    if (graph.has(step.block) && graph.loop_of(step.block) != kNoNode &&
        (is_poll(step) || is_pause(step) || step.is("call"))) {
      may_poll[graph.loop_of(step.block)] = true;
    }
  }
  for (auto header = graph.order().rbegin(); header != graph.order().rend(); ++header) {
    if (!may_poll[*header]) continue;
    graph.check_deadline();
    if (graph.outer_loop(*header) != kNoNode) may_poll[graph.outer_loop(*header)] = true;
    for (const Wait& wait : LoopCheck(flow, code.calls(), code.arms(), *header).waits()) {
      if (!is_listed[wait.step]) waits.push_back(wait);
      if (!wait.is_probe) is_listed[wait.step] = true;
    }
  }
  return waits;
}

}  // namespace anysm::ptx
