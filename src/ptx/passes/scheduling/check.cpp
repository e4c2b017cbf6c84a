#include "ptx/passes/scheduling/check.hpp"

#include <algorithm>

#include "arch/symbols.hpp"
#include "base/strings.hpp"
#include "ptx/index/source_lines.hpp"
#include "ptx/passes/scheduling/hazards.hpp"

namespace anysm::ptx {

const Piece* SafetyAnalysis::body_of(SymbolId id) const {
  for (const PieceId piece : index_.symbols[id].pieces) {
    const Piece& candidate = index_.pieces[piece];
    if (candidate.kind == Piece::function && candidate.text.ends_with('}')) return &candidate;
  }
  return nullptr;
}

const Effects& SafetyAnalysis::own_effects(SymbolId id) {
  const auto [place, is_new] = own_effects_.try_emplace(id);
  if (!is_new) return place->second;
  const Symbol& symbol = index_.symbols[id];
  if (const Piece* const body = body_of(id)) {
    const Code code(index_, *body);
    place->second = effects_of(Flow(code, deadline_));
  } else if (symbol.kind == Symbol::function && !symbol.is_defined) {
    place->second.polls = !arch::is_provided_by_driver(symbol.name);  // another module's code may
    place->second.writes = place->second.meets = place->second.polls;
    place->second.tells_lanes_apart = true;
  }
  return place->second;
}

// The callee is a symbol's name, or empty for a call through a pointer.
std::vector<SymbolId> SafetyAnalysis::reached_by_call(std::string_view callee) const {
  std::vector<SymbolId> roots;
  if (!callee.empty()) {
    roots = index_.reach({&index_.symbol_ids.at(callee), 1});
    const auto is_indirect = [&](SymbolId id) { return index_.symbols[id].calls_indirectly; };
    if (std::none_of(roots.begin(), roots.end(), is_indirect)) return roots;
  }
  for (SymbolId id = 0; id < index_.symbols.size(); ++id) {
    if (index_.symbols[id].is_address_taken) roots.push_back(id);
  }
  return index_.reach(roots);
}

const Effects& SafetyAnalysis::effects_of_call(std::string_view callee) {
  const Symbol* const symbol = index_.find(callee);
  const auto [place, is_new] = call_effects_.try_emplace(symbol != nullptr ? symbol->name : "");
  if (!is_new) return place->second;
  for (const SymbolId id : reached_by_call(place->first)) place->second.merge(own_effects(id));
  return place->second;
}

bool SafetyAnalysis::has_wait(SymbolId id) {
  const auto [place, is_new] = own_waits_.try_emplace(id);
  const Piece* const body = body_of(id);
  if (!is_new || body == nullptr) return place->second;
  const Code code(index_, *body);
  const Flow flow(code, deadline_);
  Arms arms(flow.graph());
  place->second = !find_waits(flow, calls_, arms).empty();
  return place->second;
}

bool SafetyAnalysis::call_waits(std::string_view callee) {
  const Symbol* const symbol = index_.find(callee);
  const auto [place, is_new] = call_waits_.try_emplace(symbol != nullptr ? symbol->name : "");
  if (!is_new) return place->second;
  const std::vector<SymbolId> reached = reached_by_call(place->first);
  place->second =
      std::any_of(reached.begin(), reached.end(), [&](SymbolId id) { return has_wait(id); });
  return place->second;
}

Safety SafetyAnalysis::analyse(SymbolId id, const Piece& body) {
  const Code code(index_, body);
  const Flow flow(code, deadline_);
  const auto obstacle = [&](Obstacle::Kind kind, const Hazard& hazard) {
    const Step& step = flow.steps()[hazard.step];
    return Obstacle{kind,
                    {{70}},
                    id,
                    step.instruction.line,
                    base::format("{}{}", mnemonic_of(step.instruction), hazard.detail),
                    source_of(code, step.statement)};
  };
  Arms arms(flow.graph());
  std::vector<Wait> waits = find_waits(flow, calls_, arms);
  std::vector<StepId> together;  // where lanes that the analysis takes to be together must be so
  for (StepId at = 0; at < flow.steps().size(); ++at) {
    const Step& step = flow.steps()[at];
    if (!flow.graph().has(step.block)) continue;
    if (step.is("call") && call_waits(step.callee)) waits.push_back({at});
    if (is_meeting(step) || (step.is("call") && calls_(step).meets)) together.push_back(at);
  }
  for (const Wait& wait : waits) together.push_back(wait.step);
  if (together.empty()) return {};

  const Divergence divergence(flow, calls_, Caution::strict);
  if (const auto wait = find_endless_wait(flow, calls_, arms, divergence, waits))
    return {obstacle(Obstacle::waiting_loop, *wait)};
  if (const auto meeting = find_divergent_meeting(flow, calls_, arms))
    return {obstacle(Obstacle::divergent_meeting, *meeting)};
  const std::vector<EarlyMeeting> early = find_early_meetings(flow, arms, divergence, together);
  if (early.empty()) return {};
  const uint32_t line = flow.branch_of(early[0].branch)->instruction.line;
  return {obstacle(Obstacle::divergent_meeting,
                   {early[0].step,
                    base::format(", which lanes that part on line {} reach apart", line)}),
          rejoin_lanes(code, flow, arms, early).value_or(std::vector<Edit>())};
}

const Safety& SafetyAnalysis::safety_of(SymbolId id) {
  if (const auto found = results_.find(id); found != results_.end()) return found->second;
  const Piece* const body = body_of(id);
  return results_[id] = body != nullptr ? analyse(id, *body) : Safety{};
}

}  // namespace anysm::ptx
