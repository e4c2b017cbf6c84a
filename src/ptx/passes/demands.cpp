#include "ptx/passes/demands.hpp"

namespace anysm::ptx {

void DemandFinder::Facts::merge(const Facts& other) {
  is_for_volta |= other.is_for_volta;
  has_narrow_shared_atomic |= other.has_narrow_shared_atomic;
  has_narrow_generic_atomic |= other.has_narrow_generic_atomic;
  has_generic_shared_pointer |= other.has_generic_shared_pointer;
  most_shared_bytes = std::min<uint64_t>(most_shared_bytes + other.most_shared_bytes, UINT32_MAX);
}

DemandFinder::DemandFinder(const Index& index, const Limits& limits, Unit& unit)
    : index_(index),
      limits_(limits),
      unit_(unit),
      facts_([&index](Node id) { return index.symbols[id].references; },
             [this](Node id) { return own_facts(id); }) {}

DemandFinder::Facts DemandFinder::own_facts(SymbolId id) {
  const Symbol& symbol = index_.symbols[id];
  const Analysed* const body = unit_.body_of(id);
  Facts facts;
  facts.most_shared_bytes = shared_bytes_[id] = body != nullptr ? body->function.shared_bytes()
                                                : symbol.space == "shared" ? symbol.size
                                                                           : 0;
  if (body == nullptr) return facts;
  for (const Statement& statement : body->function.statements()) {
    if (statement.kind != Statement::operation) continue;
    const Instruction& at = statement.instruction;
    const auto is_shared = [&] { return at.has("shared") || at.has("shared::cta"); };
    facts.is_for_volta |= at.requirement->sm.number >= 70;
    if (at.is("cvta")) facts.has_generic_shared_pointer |= is_shared() && !at.has("to");
    if (at.has(is_atomic) && !at.has("global") &&
        (at.has("f16") || at.has("bf16") || at.has("b16")))
      (is_shared() ? facts.has_narrow_shared_atomic : facts.has_narrow_generic_atomic) = true;
  }
  return facts;
}

void DemandFinder::add(std::span<const SymbolId> roots) {
  const Goal& goal = limits_.goal();
  Facts facts;
  for (const SymbolId root : roots) facts.merge(facts_.of(root));
  Demands asked;
  if (goal.sm.number < 70 && !limits_.is_proven()) {
    asked.narrow_stores_are_atomic =
        facts.has_narrow_shared_atomic ||
        (facts.has_narrow_generic_atomic && facts.has_generic_shared_pointer);
    const bool is_safe = goal.assume_safe || (roots.size() == 1 && goal.is_declared_safe &&
                                              goal.is_declared_safe(index_.symbols[roots[0]].name));
    asked.checks_scheduling =
        !is_safe && (index_.is_from_source || index_.target.number >= 70 || facts.is_for_volta);
  }
  for (const SymbolId root : roots) of_roots_.try_emplace(root, asked);
  for (std::vector<SymbolId> pending(roots.begin(), roots.end()); !pending.empty();) {
    const SymbolId id = pending.back();
    pending.pop_back();
    const auto [known, is_new] = on_symbols_.try_emplace(id);
    const Demands both{known->second.checks_scheduling || asked.checks_scheduling,
                       known->second.narrow_stores_are_atomic || asked.narrow_stores_are_atomic};
    if (std::exchange(known->second, both) == both && !is_new) continue;
    pending.insert(pending.end(), index_.symbols[id].references.begin(),
                   index_.symbols[id].references.end());
  }
}

std::optional<uint64_t> DemandFinder::shared_bytes_near_limit(SymbolId kernel) {
  constexpr uint64_t kFarBelowLimit = 40 << 10;
  if (facts_.of(kernel).most_shared_bytes < kFarBelowLimit) return std::nullopt;
  uint64_t bytes = 0;
  for (const SymbolId id : index_.reach({&kernel, 1})) bytes += shared_bytes_.at(id);
  return bytes;
}

}  // namespace anysm::ptx
