#include "ptx/judge.hpp"

#include <algorithm>
#include <utility>

#include "ptx/ir/directives.hpp"
#include "ptx/passes/rules/addresses.hpp"

namespace anysm::ptx {

Judge::Judge(const Index& index, const Goal& goal)
    : index_(index), limits_(index, goal), safety_(index, goal.limit) {
  reject_optix(index);
}

const Fit& Judge::fit(SymbolId id) {
  if (const auto found = fits_.find(id); found != fits_.end()) return found->second;
  const Repairs& repairs = repairs_[id];
  Fit made = fit_pieces(index_, limits_, index_.symbols[id].pieces, repairs);
  if (!repairs.edits.empty()) made.rules.insert(kReconvergenceRule);
  if (made.obstacle) made.obstacle->symbol = id;
  return fits_.emplace(id, std::move(made)).first->second;
}

Requirement Judge::shared_memory(SymbolId kernel) {
  uint64_t bytes = 0;
  bool reserves = false;
  for (const SymbolId id : index_.reach({&kernel, 1})) {
    bytes += fit(id).shared_bytes;
    reserves |= fit(id).rules.contains(kReservedMemoryRule);
  }
  return requirement_of_shared(bytes + (reserves ? kReservedSharedBytes : 0));
}

std::optional<Obstacle> Judge::shared_obstacle(SymbolId kernel) {
  const Requirement requirement = shared_memory(kernel);
  if (limits_.admit(requirement)) return std::nullopt;
  const uint32_t line = index_.pieces[index_.symbols[kernel].pieces.back()].line;
  return Obstacle{kind_of_lack(requirement, limits_.goal().sm),
                  requirement,
                  kernel,
                  line,
                  "its .shared variables",
                  {}};
}

bool Judge::may_have_hazards(std::span<const SymbolId> roots) const {
  const Goal& goal = limits_.goal();
  if (goal.assume_safe || goal.sm.number >= 70) return false;
  return roots.size() != 1 || !goal.is_declared_safe ||
         !goal.is_declared_safe(index_.symbols[roots[0]].name);
}

bool Judge::is_for_volta(std::span<const SymbolId> reached) {
  return index_.target.number >= 70 ||
         std::any_of(reached.begin(), reached.end(),
                     [&](SymbolId id) { return fit(id).is_for_volta; });
}

// One that rerouting removes is no obstacle: the function is fitted again, with that.
std::optional<Obstacle> Judge::hazard_in(SymbolId id) {
  const Safety& safety = safety_.safety_of(id);
  if (safety.edits.empty()) return safety.obstacle;
  if (!limits_.goal().lower) {
    Obstacle obstacle = *safety.obstacle;
    obstacle.kind = Obstacle::lowering_off;
    obstacle.requirement.feature = "lanes to meet";
    return obstacle;
  }
  if (Repairs& repairs = repairs_[id]; repairs.edits.empty()) {
    repairs.edits = safety.edits;
    fit_again(id);
  }
  return std::nullopt;
}

// Below sm_70 a 16-bit atomic rewrites its whole word, which in shared memory could undo a store to
// the other half.
void Judge::protect_narrow_stores(std::span<const SymbolId> reached) {
  if (limits_.goal().sm.number >= 70 || !limits_.goal().lower) return;
  const auto any = [&](bool Fit::*fact) {
    return std::ranges::any_of(reached, [&](SymbolId id) { return fit(id).*fact; });
  };
  if (!any(&Fit::has_narrow_shared_atomic) &&
      !(any(&Fit::has_narrow_generic_atomic) && any(&Fit::has_generic_shared_pointer))) {
    return;
  }
  for (const SymbolId id : reached) {
    if (!std::exchange(repairs_[id].narrow_stores_are_atomic, true)) fit_again(id);
  }
}

void Judge::fit_again(SymbolId id) {
  fits_.erase(id);
  fit(id);
}

std::optional<Obstacle> Judge::obstacle(std::span<const SymbolId> roots) {
  std::optional<Obstacle> worst;
  if (limits_.is_proven()) return worst;
  const auto consider = [&](const std::optional<Obstacle>& other) {
    if (other && (!worst || other->kind < worst->kind)) worst = other;
  };
  const std::vector<SymbolId> reached = index_.reach(roots);
  protect_narrow_stores(reached);
  for (const SymbolId id : reached) {
    consider(fit(id).obstacle);
    if (index_.symbols[id].kind == Symbol::kernel) consider(shared_obstacle(id));
  }
  if ((worst && worst->kind == Obstacle::feature) || !may_have_hazards(roots) ||
      !is_for_volta(reached))
    return worst;
  for (const SymbolId id : reached) consider(hazard_in(id));
  return worst;
}

std::optional<Obstacle> Judge::unchecked_hazard(SymbolId root) {
  if (!may_have_hazards({&root, 1})) return std::nullopt;
  const std::vector<SymbolId> reached = index_.reach({&root, 1});
  if (is_for_volta(reached)) return std::nullopt;
  for (const SymbolId id : reached) {
    if (const std::optional<Obstacle>& hazard = safety_.safety_of(id).obstacle) return hazard;
  }
  return std::nullopt;
}

Outcome Judge::outcome(std::span<const SymbolId> roots) {
  if (limits_.is_proven()) return {};
  if (const std::optional<Obstacle> found = obstacle(roots)) {
    const auto root = std::find_if(roots.begin(), roots.end(), [&](SymbolId id) {
      const std::vector<SymbolId> reached = index_.reach({&id, 1});
      return std::find(reached.begin(), reached.end(), found->symbol) != reached.end();
    });
    return {Verdict::refused, {}, refusal(index_, limits_.goal(), *found, *root)};
  }
  std::set<std::string_view> rules;
  for (const SymbolId id : index_.reach(roots))
    rules.insert(fit(id).rules.begin(), fit(id).rules.end());
  return {rules.empty() ? Verdict::as_written : Verdict::lowered, {rules.begin(), rules.end()}, {}};
}

}  // namespace anysm::ptx
