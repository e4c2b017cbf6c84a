#include "ptx/analysis/graph.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace anysm::ptx {

Graph::Graph(Edges successors, const base::Deadline& deadline)
    : deadline_(deadline), successors_(std::move(successors)) {
  check_deadline();
  // The search then takes later blocks first, which keeps the order close to that of the text.
  for (std::vector<BlockId>& next : successors_) {
    std::sort(next.rbegin(), next.rend());
    next.erase(std::unique(next.begin(), next.end()), next.end());
  }
  post_dominators_.emplace(drop_dead_blocks(), exit());
  predecessors_ = reversed(successors_);
  dominators_.emplace(successors_, 0);
  const Search search(successors_, 0);
  find_loops(search);
  find_order(search);
}

// Returns the edges backwards. A loop that never ends gets one from the exit to its last block.
Edges Graph::drop_dead_blocks() {
  const Search search(successors_, 0);
  for (BlockId block = 0; block < size(); ++block) {
    if (!search.has(block)) successors_[block].clear();
  }
  Edges backwards = reversed(successors_);
  std::vector<bool> is_alive(size());
  const auto revive = [&](BlockId last) {
    for (std::vector<BlockId> pending{last}; !pending.empty();) {
      const BlockId block = pending.back();
      pending.pop_back();
      if (!is_alive[block])
        pending.insert(pending.end(), backwards[block].begin(), backwards[block].end());
      is_alive[block] = true;
    }
  };
  revive(exit());
  for (const BlockId header : search.preorder) {
    for (auto from = backwards[header].rbegin(); from != backwards[header].rend(); ++from) {
      if (is_alive[*from] || !search.is_below(*from, header)) continue;
      backwards[exit()].push_back(*from);
      revive(*from);
    }
  }
  if (!is_alive[0]) backwards[exit()].push_back(0);
  for (std::vector<BlockId>& next : successors_)
    std::erase_if(next, [&](BlockId block) { return !is_alive[block]; });
  return backwards;
}

// Havlak's algorithm: inner loops first, each then standing for all its blocks.
void Graph::find_loops(const Search& search) {
  outer_loops_.assign(size(), kNoNode);
  loop_ends_.assign(size(), 0);
  std::vector<BlockId> stand_ins(size());
  std::iota(stand_ins.begin(), stand_ins.end(), 0);
  const auto outermost = [&](BlockId block) {
    while (stand_ins[block] != block) block = stand_ins[block] = stand_ins[stand_ins[block]];
    return block;
  };
  Edges entries = predecessors_;
  for (auto header = search.preorder.rbegin(); header != search.preorder.rend(); ++header) {
    std::vector<BlockId> pending;
    std::erase_if(entries[*header], [&](BlockId from) {
      if (search.is_below(from, *header)) pending.push_back(from);
      return search.is_below(from, *header);
    });
    if (pending.empty()) continue;
    check_deadline();
    loop_ends_[*header] = 1;  // find_order() gives the real one
    while (!pending.empty()) {
      const BlockId block = outermost(pending.back());
      pending.pop_back();
      if (!search.is_below(block, *header)) {
        is_irreducible_ = true;
        entries[*header].push_back(block);
      } else if (block != *header) {
        outer_loops_[block] = stand_ins[block] = *header;
        for (const BlockId from : std::exchange(entries[block], {})) pending.push_back(from);
      }
    }
  }
}

void Graph::find_order(const Search& search) {
  const auto top = static_cast<Node>(size());
  Edges members(size() + 1);
  for (auto block = search.postorder.rbegin(); block != search.postorder.rend(); ++block) {
    if (*block != exit()) members[std::min(outer_loops_[*block], top)].push_back(*block);
  }
  members[top].push_back(exit());
  const Search nested(members, top);
  order_.assign(nested.preorder.begin() + 1, nested.preorder.end());
  positions_.assign(size(), kNoNode);
  for (const BlockId block : order_) {
    positions_[block] = nested.entered[block] - 1;
    if (is_header(block)) loop_ends_[block] = nested.left[block] - 1;
  }
}

void Graph::check_deadline() const {
  if (!deadline_.has_come()) return;
  const base::Error error = deadline_.error("the check of thread scheduling for GPUs below sm_70");
  throw base::Error(error.code(), error.cause(),
                    "raise the time limit, or declare the module safe (--assume-safe) if it is");
}

}  // namespace anysm::ptx
