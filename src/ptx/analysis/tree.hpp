#pragma once

#include <cstdint>
#include <vector>

// Algorithms on any directed graph. None recurses, and each takes close to linear time.
namespace anysm::ptx {

using Node = uint32_t;
using Edges = std::vector<std::vector<Node>>;
inline constexpr Node kNoNode = UINT32_MAX;

Edges reversed(const Edges& edges);

/// A depth-first search.
struct Search {
  Search(const Edges& edges, Node root);

  bool has(Node node) const { return entered[node] != kNoNode; }
  /// Whether `node` was found by way of `ancestor`, or is it.
  bool is_below(Node node, Node ancestor) const {
    return entered[ancestor] <= entered[node] && entered[node] < left[ancestor];
  }

  std::vector<Node> preorder;
  std::vector<Node> postorder;
  std::vector<Node> parents;
  std::vector<uint32_t> entered;  // a node's place in `preorder`
  std::vector<uint32_t> left;     // the place after all that is below it
};

/// Each node's nearest dominator: the last node that all paths from the root to it pass.
class DominatorTree {
 public:
  DominatorTree(const Edges& edges, Node root);

  const Search& search() const { return search_; }
  /// Whether the root leads to it.
  bool has(Node node) const { return search_.has(node); }
  Node parent(Node node) const { return search_.parents[node]; }
  uint32_t depth(Node node) const { return depths_[node]; }
  bool dominates(Node ancestor, Node node) const { return search_.is_below(node, ancestor); }
  Node common(Node a, Node b) const;

 private:
  Search search_;
  std::vector<uint32_t> depths_;
  std::vector<Node> jumps_;  // an ancestor, chosen so that any is a logarithm of jumps away
};

/// The largest sets in which each node leads to each. No edge leads to an earlier set.
std::vector<std::vector<Node>> strong_components(const Edges& edges);

}  // namespace anysm::ptx
