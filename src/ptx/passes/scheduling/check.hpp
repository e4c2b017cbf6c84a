#pragma once

#include <optional>
#include <unordered_map>

#include "ptx/analysis/effects.hpp"
#include "ptx/edit.hpp"
#include "ptx/index/index.hpp"
#include "ptx/passes/obstacle.hpp"

namespace anysm::ptx {

/// The name under which reports list the rerouting of branches, among the lowering rules.
inline constexpr std::string_view kReconvergenceRule = "reconvergence";

struct Safety {
  std::optional<Obstacle> obstacle;
  /// If there are any, they remove the obstacle.
  std::vector<Edit> edits{};
};

/// Finds code that needs the lanes of a warp to make progress independently, as they do from sm_70
/// on. docs/scheduling.md says what it sees and what it cannot.
class SafetyAnalysis {
 public:
  SafetyAnalysis(const Index& index, base::Limit limit) : index_(index), deadline_(limit) {}

  /// Of one function's own body. A call counts as all that the callee may do.
  /// Throws Error (timeout, cancelled).
  const Safety& safety_of(SymbolId id);

 private:
  const Piece* body_of(SymbolId id) const;
  const Effects& own_effects(SymbolId id);
  std::vector<SymbolId> reached_by_call(std::string_view callee) const;
  const Effects& effects_of_call(std::string_view callee);
  bool has_wait(SymbolId id);
  bool call_waits(std::string_view callee);
  Safety analyse(SymbolId id, const Piece& body);

  const Index& index_;
  base::Deadline deadline_;
  std::unordered_map<SymbolId, Safety> results_;
  std::unordered_map<SymbolId, bool> own_waits_;
  std::unordered_map<std::string_view, bool> call_waits_;
  std::unordered_map<SymbolId, Effects> own_effects_;
  std::unordered_map<std::string_view, Effects> call_effects_;  // "" for a call through a pointer
  const CallEffects calls_ = [this](const Step& call) { return effects_of_call(call.callee); };
};

}  // namespace anysm::ptx
