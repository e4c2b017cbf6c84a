#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/deadline.hpp"
#include "ptx/analysis/tree.hpp"

// The shape of a function: its loops, and where its branches join again.
namespace anysm::ptx {

using BlockId = Node;

/// A control-flow graph that starts at block 0 and ends at its last block.
///
/// Blocks that never run, and those that lead nowhere, are left out with their edges. A loop is
/// known by its header. The *join* of a block is where all paths from it meet again, and its
/// *region* is what runs before that.
class Graph {
 public:
  Graph(Edges successors, const base::Deadline& deadline);

  size_t size() const { return successors_.size(); }
  BlockId exit() const { return static_cast<BlockId>(size() - 1); }
  bool has(BlockId block) const { return positions_[block] != kNoNode; }
  const std::vector<BlockId>& successors(BlockId block) const { return successors_[block]; }
  const std::vector<BlockId>& predecessors(BlockId block) const { return predecessors_[block]; }

  /// An order in which each loop is contiguous, and only edges to a loop's header go backwards.
  const std::vector<BlockId>& order() const { return order_; }
  uint32_t position(BlockId block) const { return positions_[block]; }

  bool is_header(BlockId block) const { return loop_ends_[block] != 0; }
  /// The innermost loop that the block is in, other than its own; or kNoNode.
  BlockId outer_loop(BlockId block) const { return outer_loops_[block]; }
  BlockId loop_of(BlockId block) const { return is_header(block) ? block : outer_loop(block); }
  /// The position after a loop's last block.
  uint32_t loop_end(BlockId header) const { return loop_ends_[header]; }
  /// All blocks are in the loop kNoNode.
  bool is_in_loop(BlockId block, BlockId header) const {
    return header == kNoNode ||
           (position(header) <= position(block) && position(block) < loop_end(header));
  }
  std::span<const BlockId> loop_blocks(BlockId header) const {
    return std::span(order_).subspan(position(header), loop_end(header) - position(header));
  }
  /// Whether some loop can be entered in its middle.
  bool is_irreducible() const { return is_irreducible_; }

  const DominatorTree& dominators() const { return *dominators_; }
  const DominatorTree& post_dominators() const { return *post_dominators_; }
  BlockId join_of(BlockId block) const { return post_dominators_->parent(block); }

  /// Throws Error (timeout, cancelled) once the deadline has come.
  void check_deadline() const;

 private:
  Edges drop_dead_blocks();
  void find_loops(const Search& search);
  void find_order(const Search& search);

  base::Deadline deadline_;
  Edges successors_;
  Edges predecessors_;
  std::vector<BlockId> order_;
  std::vector<uint32_t> positions_;
  std::vector<BlockId> outer_loops_;
  std::vector<uint32_t> loop_ends_;
  bool is_irreducible_ = false;
  std::optional<DominatorTree> dominators_;
  std::optional<DominatorTree> post_dominators_;
};

}  // namespace anysm::ptx
