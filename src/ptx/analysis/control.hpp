#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ptx/analysis/graph.hpp"

// Tells which branches decide whether a block runs.
namespace anysm::ptx {

/// One way out of a branch, and all that runs from there up to the branch's join. In a loop that
/// may include the branch itself, and its other arms.
struct Arm {
  BlockId branch = 0;
  BlockId first = 0;
};

/// Finds the arms that blocks are on. Arms may be as long as the function, so none is ever listed:
/// a walk goes up from blocks, and reports each arm once.
class Arms {
 public:
  explicit Arms(const Graph& graph);

  const Arm& operator[](size_t arm) const { return arms_[arm]; }
  /// The arms of a block; none unless it is a branch. One that starts at the join is left out.
  const std::vector<uint32_t>& of(BlockId branch) const { return by_branch_[branch]; }

  /// The arms whose being taken makes this block run, without those reported since restart().
  std::vector<uint32_t> take_deciding(BlockId block);
  /// The same with all further arms that the block is on.
  std::vector<uint32_t> take_all(BlockId block);
  void restart();

  /// For each arm, the first of these blocks that is on it, or kNoNode.
  std::vector<BlockId> first_on_each(std::span<const BlockId> blocks);

 private:
  void set(size_t arm, uint32_t join_depth);

  const Graph& graph_;
  std::vector<Arm> arms_;  // in the order of their first blocks in the tree of post-dominators
  Edges by_branch_;
  std::vector<uint32_t> least_depths_;  // of their joins, as a tree of minima over `arms_`
  std::vector<uint32_t> taken_;
};

/// Whether a block is entered by one edge only, apart from those of its own loop.
bool has_one_entry(const Graph& graph, BlockId block);

/// Tells whether some blocks of an arm lie under one block in the tree of dominators.
class ArmContents {
 public:
  ArmContents(const Graph& graph, Arms& arms, std::vector<BlockId> blocks);

  bool has_any(size_t arm) const { return firsts_[arm] != kNoNode; }
  BlockId last(size_t arm) const { return lasts_[arm]; }
  bool is_dominated(size_t arm, BlockId by) const;

 private:
  const Graph& graph_;
  std::vector<BlockId> firsts_;
  std::vector<BlockId> lasts_;
};

}  // namespace anysm::ptx
