#pragma once

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <vector>

#include "ptx/analysis/tree.hpp"

// Sums up a property of a symbol and of all that it reaches. Thousands of kernels may share one
// table of functions, so each symbol and each reference is visited once, however many are asked.
namespace anysm::ptx {

/// `Summary` has `merge(const Summary&)`, which may be given the same symbol's more than once. If
/// it has `repeat()`, that is called for symbols that reach themselves.
template <class Summary>
class Closure {
 public:
  using Successors = std::function<std::vector<Node>(Node)>;

  Closure(Successors successors, std::function<Summary(Node)> own)
      : successors_(std::move(successors)), own_(std::move(own)) {}

  const Summary& of(Node root) {
    if (!known_.contains(root)) add(root);
    return known_.at(root);
  }

 private:
  void add(Node root) {
    std::vector<Node> nodes{root};
    std::unordered_map<Node, Node> places{{root, 0}};
    Edges successors;
    Edges among_new;
    for (size_t at = 0; at < nodes.size(); ++at) {
      among_new.emplace_back();
      for (const Node next : successors.emplace_back(successors_(nodes[at]))) {
        if (known_.contains(next)) continue;
        const auto [place, is_new] = places.try_emplace(next, static_cast<Node>(nodes.size()));
        if (is_new) nodes.push_back(next);
        among_new[at].push_back(place->second);
      }
    }
    const Edges cycles = strong_components(among_new);
    for (auto members = cycles.rbegin(); members != cycles.rend(); ++members) {
      Summary summary;
      for (const Node member : *members) summary.merge(own_(nodes[member]));
      for (const Node member : *members) {
        for (const Node next : successors[member]) {
          if (const auto found = known_.find(next); found != known_.end())
            summary.merge(found->second);
        }
      }
      if constexpr (requires { summary.repeat(); }) {
        const Node first = members->front();
        if (members->size() > 1 || std::ranges::count(among_new[first], first) != 0)
          summary.repeat();
      }
      for (const Node member : *members) known_.emplace(nodes[member], summary);
    }
  }

  Successors successors_;
  std::function<Summary(Node)> own_;
  std::unordered_map<Node, Summary> known_;
};

}  // namespace anysm::ptx
