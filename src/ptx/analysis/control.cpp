#include "ptx/analysis/control.hpp"

#include <algorithm>

namespace anysm::ptx {

Arms::Arms(const Graph& graph) : graph_(graph), by_branch_(graph.size()) {
  for (const BlockId first : graph.post_dominators().search().preorder) {
    for (const BlockId branch : graph.predecessors(first)) {
      if (graph.join_of(branch) == first) continue;
      by_branch_[branch].push_back(static_cast<uint32_t>(arms_.size()));
      taken_.push_back(static_cast<uint32_t>(arms_.size()));
      arms_.push_back({branch, first});
    }
  }
  least_depths_.assign(2 * arms_.size(), kNoNode);
  restart();
}

void Arms::set(size_t arm, uint32_t join_depth) {
  size_t at = arms_.size() + arm;
  least_depths_[at] = join_depth;
  for (at /= 2; at > 0; at /= 2)
    least_depths_[at] = std::min(least_depths_[2 * at], least_depths_[2 * at + 1]);
}

void Arms::restart() {
  graph_.check_deadline();
  for (const uint32_t arm : taken_)
    set(arm, graph_.post_dominators().depth(graph_.join_of(arms_[arm].branch)));
  taken_.clear();
}

// Those that start at or below the block in the tree of post-dominators, and end above it.
std::vector<uint32_t> Arms::take_deciding(BlockId block) {
  const DominatorTree& tree = graph_.post_dominators();
  const auto leaf_at = [&](uint32_t place) {
    const auto is_before = [&](const Arm& arm) { return tree.search().entered[arm.first] < place; };
    return arms_.size() +
           (std::partition_point(arms_.begin(), arms_.end(), is_before) - arms_.begin());
  };
  std::vector<size_t> pending;
  for (size_t low = leaf_at(tree.search().entered[block]),
              high = leaf_at(tree.search().left[block]);
       low < high; low /= 2, high /= 2) {
    if (low % 2 == 1) pending.push_back(low++);
    if (high % 2 == 1) pending.push_back(--high);
  }
  std::vector<uint32_t> found;
  while (!pending.empty()) {
    const size_t at = pending.back();
    pending.pop_back();
    if (least_depths_[at] >= tree.depth(block)) continue;
    if (at < arms_.size()) {
      pending.insert(pending.end(), {2 * at, 2 * at + 1});
    } else {
      found.push_back(static_cast<uint32_t>(at - arms_.size()));
      taken_.push_back(found.back());
      set(found.back(), kNoNode);
    }
  }
  return found;
}

std::vector<uint32_t> Arms::take_all(BlockId block) {
  std::vector<uint32_t> found = take_deciding(block);
  for (size_t at = 0; at < found.size(); ++at) {
    for (const uint32_t arm : take_deciding(arms_[found[at]].branch)) found.push_back(arm);
  }
  return found;
}

std::vector<BlockId> Arms::first_on_each(std::span<const BlockId> blocks) {
  std::vector<BlockId> firsts(arms_.size(), kNoNode);
  restart();
  for (const BlockId block : blocks) {
    for (const uint32_t arm : take_all(block)) firsts[arm] = block;
  }
  return firsts;
}

bool has_one_entry(const Graph& graph, BlockId block) {
  int entries = block == 0 ? 1 : 0;
  for (const BlockId from : graph.predecessors(block)) {
    if (!graph.dominators().dominates(block, from) && ++entries > 1) return false;
  }
  return true;
}

ArmContents::ArmContents(const Graph& graph, Arms& arms, std::vector<BlockId> blocks)
    : graph_(graph) {
  const std::vector<uint32_t>& places = graph.dominators().search().entered;
  std::sort(blocks.begin(), blocks.end(),
            [&](BlockId a, BlockId b) { return places[a] < places[b]; });
  firsts_ = arms.first_on_each(blocks);
  std::reverse(blocks.begin(), blocks.end());
  lasts_ = arms.first_on_each(blocks);
}

bool ArmContents::is_dominated(size_t arm, BlockId by) const {
  return !has_any(arm) || (graph_.dominators().dominates(by, firsts_[arm]) &&
                           graph_.dominators().dominates(by, lasts_[arm]));
}

}  // namespace anysm::ptx
