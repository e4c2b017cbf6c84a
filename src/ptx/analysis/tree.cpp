#include "ptx/analysis/tree.hpp"

#include <algorithm>
#include <numeric>

namespace anysm::ptx {
namespace {

// Lengauer and Tarjan's algorithm, with path compression. Returns the edges of the tree.
Edges dominator_edges(const Edges& edges, Node root) {
  const Search search(edges, root);
  const Edges predecessors = reversed(edges);
  std::vector<uint32_t> semi = search.entered;
  std::vector<Node> linked(edges.size(), kNoNode);
  std::vector<Node> best(edges.size());
  std::iota(best.begin(), best.end(), 0);
  std::vector<Node> path;
  const auto least_above = [&](Node node) {
    for (Node at = node; linked[at] != kNoNode && linked[linked[at]] != kNoNode; at = linked[at])
      path.push_back(at);
    for (; !path.empty(); path.pop_back()) {
      const Node above = linked[path.back()];
      if (semi[best[above]] < semi[best[path.back()]]) best[path.back()] = best[above];
      linked[path.back()] = linked[above];
    }
    return best[node];
  };

  std::vector<Node> dominators(edges.size(), kNoNode);
  Edges waiting(edges.size());
  for (size_t at = search.preorder.size() - 1; at > 0; --at) {
    const Node node = search.preorder[at];
    for (const Node from : predecessors[node])
      semi[node] = std::min(semi[node], semi[least_above(from)]);
    waiting[search.preorder[semi[node]]].push_back(node);
    const Node parent = linked[node] = search.parents[node];
    for (const Node other : waiting[parent]) {
      const Node least = least_above(other);
      dominators[other] = semi[least] < semi[other] ? least : parent;
    }
    waiting[parent].clear();
  }
  Edges children(edges.size());
  for (const Node node : search.preorder) {
    if (node == root) continue;
    if (dominators[node] != search.preorder[semi[node]])
      dominators[node] = dominators[dominators[node]];
    children[dominators[node]].push_back(node);
  }
  return children;
}

}  // namespace

Edges reversed(const Edges& edges) {
  Edges result(edges.size());
  for (Node from = 0; from < edges.size(); ++from) {
    for (const Node to : edges[from]) result[to].push_back(from);
  }
  return result;
}

Search::Search(const Edges& edges, Node root)
    : preorder{root},
      parents(edges.size(), kNoNode),
      entered(edges.size(), kNoNode),
      left(edges.size()) {
  entered[root] = 0;
  for (std::vector<std::pair<Node, size_t>> path{{root, 0}}; !path.empty();) {
    const Node node = path.back().first;
    const size_t edge = path.back().second++;
    if (edge == edges[node].size()) {
      left[node] = static_cast<uint32_t>(preorder.size());
      postorder.push_back(node);
      path.pop_back();
    } else if (const Node next = edges[node][edge]; !has(next)) {
      parents[next] = node;
      entered[next] = static_cast<uint32_t>(preorder.size());
      preorder.push_back(next);
      path.emplace_back(next, 0);
    }
  }
}

DominatorTree::DominatorTree(const Edges& edges, Node root)
    : search_(dominator_edges(edges, root), root),
      depths_(edges.size()),
      jumps_(edges.size(), root) {
  for (const Node node : search_.preorder) {
    if (node == root) continue;
    const Node above = parent(node);
    const Node far = jumps_[above];
    depths_[node] = depths_[above] + 1;
    const bool is_even = depths_[above] - depths_[far] == depths_[far] - depths_[jumps_[far]];
    jumps_[node] = is_even ? jumps_[far] : above;
  }
}

Node DominatorTree::common(Node a, Node b) const {
  while (!dominates(a, b)) a = dominates(jumps_[a], b) ? parent(a) : jumps_[a];
  return a;
}

// Kosaraju's algorithm.
std::vector<std::vector<Node>> strong_components(const Edges& edges) {
  const auto root = static_cast<Node>(edges.size());
  Edges rooted = edges;
  rooted.emplace_back(edges.size());
  std::iota(rooted.back().begin(), rooted.back().end(), 0);
  const std::vector<Node> order = Search(rooted, root).postorder;
  const Edges predecessors = reversed(edges);
  std::vector<bool> is_placed(edges.size());
  std::vector<std::vector<Node>> components;
  for (auto first = order.rbegin() + 1; first != order.rend(); ++first) {
    if (is_placed[*first]) continue;
    is_placed[*first] = true;
    std::vector<Node>& members = components.emplace_back(1, *first);
    for (size_t at = 0; at < members.size(); ++at) {
      for (const Node from : predecessors[members[at]]) {
        if (!is_placed[from]) members.push_back(from);
        is_placed[from] = true;
      }
    }
  }
  return components;
}

}  // namespace anysm::ptx
