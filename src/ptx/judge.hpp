#pragma once

#include <optional>
#include <span>
#include <unordered_map>

#include "ptx/assess.hpp"
#include "ptx/fit.hpp"
#include "ptx/passes/header.hpp"
#include "ptx/passes/scheduling/check.hpp"

namespace anysm::ptx {

/// Decides what can meet a goal. Each symbol is read once, and only when something reaches it.
class Judge {
 public:
  /// Throws Error (optix_ptx).
  Judge(const Index& index, const Goal& goal);

  const Limits& limits() const { return limits_; }
  const Fit& fit(SymbolId id);
  /// The worst obstacle in all that the roots reach.
  std::optional<Obstacle> obstacle(std::span<const SymbolId> roots);
  /// The same as a verdict. A refusal names the first root that reaches the obstacle.
  Outcome outcome(std::span<const SymbolId> roots);
  /// The first hazard in what the root reaches, if obstacle() would not look for one there.
  std::optional<Obstacle> unchecked_hazard(SymbolId root);
  /// What a kernel's static shared memory needs.
  Requirement shared_memory(SymbolId kernel);

 private:
  std::optional<Obstacle> shared_obstacle(SymbolId kernel);
  bool may_have_hazards(std::span<const SymbolId> roots) const;
  bool is_for_volta(std::span<const SymbolId> reached);
  std::optional<Obstacle> hazard_in(SymbolId id);
  void protect_narrow_stores(std::span<const SymbolId> reached);
  void fit_again(SymbolId id);

  const Index& index_;
  Limits limits_;
  SafetyAnalysis safety_;
  std::unordered_map<SymbolId, Fit> fits_;
  std::unordered_map<SymbolId, Repairs> repairs_;
};

}  // namespace anysm::ptx
