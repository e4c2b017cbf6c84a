#include "ptx/index/groups.hpp"

#include <algorithm>
#include <numeric>

#include "ptx/index/index.hpp"

namespace anysm::ptx {
namespace {

class DisjointSets {
 public:
  explicit DisjointSets(size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }
  SymbolId find(SymbolId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }
  void join(SymbolId a, SymbolId b) { parents_[find(a)] = find(b); }

 private:
  std::vector<SymbolId> parents_;
};

// A function's address means something only in the unit that has the function.
bool uses_function_pointers(const Symbol& symbol) {
  return symbol.takes_function_address || symbol.calls_indirectly;
}

// Whether each symbol is, or leads to, something that two units cannot each have a copy of.
std::vector<bool> find_unique(const Index& index, const std::vector<SymbolId>& live) {
  std::vector<std::vector<SymbolId>> users(index.symbols.size());
  std::vector<bool> is_unique(index.symbols.size());
  std::vector<SymbolId> pending;
  for (const SymbolId id : live) {
    const Symbol& symbol = index.symbols[id];
    for (const SymbolId used : symbol.references) users[used].push_back(id);
    is_unique[id] =
        symbol.kind == Symbol::kernel || symbol.is_state || uses_function_pointers(symbol);
    if (is_unique[id]) pending.push_back(id);
  }
  while (!pending.empty()) {
    const SymbolId id = pending.back();
    pending.pop_back();
    for (const SymbolId user : users[id]) {
      if (!is_unique[user]) pending.push_back(user);
      is_unique[user] = true;
    }
  }
  return is_unique;
}

DisjointSets join_symbols(const Index& index, const std::vector<SymbolId>& live) {
  const auto pointers = static_cast<SymbolId>(index.symbols.size());
  const bool is_whole = index.has_debug_sections || index.is_indivisible;
  const std::vector<bool> is_unique = find_unique(index, live);
  DisjointSets sets(index.symbols.size() + 1);
  for (const SymbolId id : live) {
    if (is_whole || uses_function_pointers(index.symbols[id])) sets.join(id, pointers);
    for (const SymbolId used : index.symbols[id].references) {
      if (is_unique[used]) sets.join(id, used);
    }
  }
  return sets;
}

// Counts what the root reaches and no earlier root did.
size_t claim_bytes(const Index& index, SymbolId root, std::vector<bool>& is_claimed) {
  size_t bytes = 0;
  for (std::vector<SymbolId> pending{root}; !pending.empty();) {
    const SymbolId id = pending.back();
    pending.pop_back();
    if (is_claimed[id]) continue;
    is_claimed[id] = true;
    const Symbol& symbol = index.symbols[id];
    for (const PieceId piece : symbol.pieces) bytes += index.pieces[piece].text.size();
    pending.insert(pending.end(), symbol.references.begin(), symbol.references.end());
  }
  return bytes;
}

}  // namespace

std::vector<Group> groups(const Module& module) {
  const Index& index = module.index();
  std::vector<SymbolId> roots = index.kernel_symbols;
  roots.insert(roots.end(), index.variable_symbols.begin(), index.variable_symbols.end());
  DisjointSets sets = join_symbols(index, index.reach(roots));

  constexpr size_t kNone = SIZE_MAX;
  std::vector<Group> all;
  std::vector<size_t> group_of(index.symbols.size() + 1, kNone);
  std::vector<bool> is_claimed(index.symbols.size());
  for (size_t kernel = 0; kernel < index.kernels.size(); ++kernel) {
    const SymbolId id = index.kernel_symbols[kernel];
    size_t& group = group_of[sets.find(id)];
    if (group == kNone) {
      group = all.size();
      all.emplace_back();
    }
    all[group].kernels.push_back(kernel);
    all[group].size += claim_bytes(index, id, is_claimed);
  }
  const size_t leftovers = all.size();
  for (size_t variable = 0; variable < index.variables.size(); ++variable) {
    if (!index.variables[variable].is_state) continue;
    const SymbolId id = index.variable_symbols[variable];
    const size_t group = std::min(group_of[sets.find(id)], leftovers);
    if (group == all.size()) all.emplace_back();
    all[group].variables.push_back(variable);
    all[group].size += claim_bytes(index, id, is_claimed);
  }
  return all;
}

}  // namespace anysm::ptx
