// Finds values that differ between lanes only because the lanes took different paths.
#include <algorithm>

#include "ptx/analysis/divergence.hpp"

namespace anysm::ptx {
namespace {

// By block: whether all that follows it, up to a bare return, is reached only through it.
std::vector<bool> find_dead_ends(const Flow& flow) {
  const Graph& graph = flow.graph();
  const DominatorTree& tree = graph.dominators();
  const auto returns = [&](BlockId block) {
    const Block& steps = flow.blocks()[block];
    return block == graph.exit() ||
           (flow.steps()[steps.begin].is("ret exit trap") && !flow.steps()[steps.begin].guard);
  };
  std::vector<uint32_t> least_depths(graph.size(), kNoNode);  // of the dominators of their targets
  std::vector<bool> dead_ends(graph.size());
  for (const BlockId block : tree.search().postorder) {
    for (const BlockId next : graph.successors(block)) {
      if (!returns(next)) least_depths[block] = std::min(least_depths[block], tree.depth(next));
    }
    dead_ends[block] = returns(block) || (least_depths[block] > tree.depth(block) &&
                                          graph.predecessors(block).size() == 1);
    if (block != 0)
      least_depths[tree.parent(block)] =
          std::min(least_depths[tree.parent(block)], least_depths[block]);
  }
  return dead_ends;
}

class Partings {
 public:
  Partings(const Flow& flow, const Divergence& divergence)
      : graph_(flow.graph()),
        last_branches_(graph_.size(), kNoNode),
        passed_by_(graph_.size(), kNoNode),
        parting_loops_(graph_.size(), kNoNode) {
    const std::vector<bool> dead_ends = find_dead_ends(flow);
    for (auto block = graph_.order().rbegin(); block != graph_.order().rend(); ++block) {
      if (!divergence.parts_lanes(*block)) continue;
      branches_.push_back(*block);
      const std::vector<BlockId>& next = graph_.successors(*block);
      if (std::count_if(next.begin(), next.end(), [&](BlockId to) { return !dead_ends[to]; }) > 1)
        mark_region(*block);
    }
    find_parting_loops();
  }

  /// The last branch because of which lanes pass the block apart, or kNoNode.
  BlockId last_branch(BlockId block) const { return last_branches_[block]; }
  /// The innermost loop around the block that lanes may leave apart.
  BlockId parting_loop(BlockId block) const { return parting_loops_[block]; }

 private:
  // What comes earlier in a loop is in another round, and lanes that stay in a loop when others
  // leave it are still together.
  uint32_t first_position_apart(BlockId branch) const {
    if (graph_.position(graph_.join_of(branch)) <= graph_.position(branch)) return 0;
    const BlockId loop = graph_.loop_of(branch);
    const std::vector<BlockId>& next = graph_.successors(branch);
    const auto stays = [&](BlockId to) { return graph_.is_in_loop(to, loop); };
    const bool only_leaves = loop != kNoNode && std::count_if(next.begin(), next.end(), stays) == 1;
    return only_leaves ? graph_.loop_end(loop) : graph_.position(branch) + 1;
  }

  // Later branches have marked theirs, so the walk can jump over those regions.
  void mark_region(BlockId branch) {
    graph_.check_deadline();
    const BlockId join = graph_.join_of(branch);
    const uint32_t first = first_position_apart(branch);
    for (std::vector<BlockId> pending = graph_.successors(branch); !pending.empty();) {
      const BlockId block = pending.back();
      pending.pop_back();
      if (graph_.post_dominators().dominates(block, join)) continue;
      BlockId& mark = graph_.position(block) >= first ? last_branches_[block] : passed_by_[block];
      if (mark == kNoNode) {
        mark = branch;
        pending.insert(pending.end(), graph_.successors(block).begin(),
                       graph_.successors(block).end());
      } else {
        pending.push_back(graph_.join_of(mark));
      }
    }
  }

  void find_parting_loops() {
    std::vector<std::pair<uint32_t, uint32_t>> joins(graph_.size(),
                                                     {kNoNode, 0});  // first and last
    const auto add = [&](BlockId loop, uint32_t first, uint32_t last) {
      if (loop != kNoNode)
        joins[loop] = {std::min(joins[loop].first, first), std::max(joins[loop].second, last)};
    };
    for (const BlockId branch : branches_) {
      const uint32_t join = graph_.position(graph_.join_of(branch));
      add(graph_.loop_of(branch), join, join);
    }
    for (auto block = graph_.order().rbegin(); block != graph_.order().rend(); ++block)
      add(graph_.outer_loop(*block), joins[*block].first, joins[*block].second);
    for (const BlockId block : graph_.order()) {
      const BlockId outer = graph_.outer_loop(block);
      const bool parts = graph_.is_header(block) && (joins[block].first < graph_.position(block) ||
                                                     joins[block].second >= graph_.loop_end(block));
      parting_loops_[block] = parts ? block : outer == kNoNode ? kNoNode : parting_loops_[outer];
    }
  }

  const Graph& graph_;
  std::vector<BlockId> branches_;
  std::vector<BlockId> last_branches_;
  std::vector<BlockId> passed_by_;  // a branch whose walk came through, without marking it
  std::vector<BlockId> parting_loops_;
};

bool is_chosen_by_path(const Flow& flow, const Partings& partings, const Value& value) {
  const Graph& graph = flow.graph();
  BlockId top = kNoNode;  // above all its steps
  uint32_t first_read = kNoNode;
  uint32_t last_read = 0;
  for (const StepIds* steps : {&value.writers, &value.readers}) {
    for (const StepId id : *steps) {
      const BlockId block = flow.steps()[id].block;
      if (!graph.has(block)) continue;
      top = top == kNoNode ? block : graph.dominators().common(top, block);
      if (steps == &value.writers) continue;
      first_read = std::min(first_read, graph.position(block));
      last_read = std::max(last_read, graph.position(block));
    }
  }
  return std::any_of(value.writers.begin(), value.writers.end(), [&](StepId id) {
    const BlockId block = flow.steps()[id].block;
    const BlockId loop = partings.parting_loop(block);
    if (loop != kNoNode && (first_read < graph.position(loop) || last_read >= graph.loop_end(loop)))
      return true;
    const BlockId branch = partings.last_branch(block);
    return value.writers.size() > 1 && branch != kNoNode &&
           graph.position(branch) >= graph.position(top);
  });
}

}  // namespace

Values values_chosen_by_path(const Flow& flow, const Divergence& divergence) {
  const Partings partings(flow, divergence);
  Values chosen;
  for (ValueId value = 0; value < flow.values().size(); ++value) {
    if (divergence.of(value).is_rest_uniform &&
        is_chosen_by_path(flow, partings, flow.values()[value])) {
      chosen.push_back(value);
    }
  }
  return chosen;
}

}  // namespace anysm::ptx
