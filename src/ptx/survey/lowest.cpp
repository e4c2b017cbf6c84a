#include "ptx/survey/lowest.hpp"

#include <algorithm>
#include <set>

#include "ptx/fit.hpp"
#include "ptx/index/characters.hpp"
#include "ptx/ir/directives.hpp"

namespace anysm::ptx {
namespace {

// The oldest GPU that rules are written for.
constexpr int kOldestLowered = 35;

arch::Sm first_target_with(const Requirement& requirement) {
  std::string_view targets = requirement.only_on;
  return targets.empty() ? requirement.sm : arch::parse_sm(take_word(targets));
}

void raise_lowest(LowestRequirement& lowest, const Requirement& requirement, const Cause& cause) {
  const arch::Sm sm = first_target_with(requirement);
  const auto rank = [](arch::Sm of) {
    return std::pair(of.number, of.suffix == 'a' ? 2 : of.suffix == 'f' ? 1 : 0);
  };
  if (rank(sm) > rank(lowest.sm)) {
    lowest.sm = sm;
    lowest.sm_cause = cause;
  }
  if (requirement.isa > lowest.isa) {
    lowest.isa = requirement.isa;
    lowest.isa_cause = cause;
  }
}

void read_requirements(const Function& function, LowestRequirement& lowest,
                       std::set<std::string>& unknown) {
  std::set<const Requirement*> seen;
  for (const Statement& statement : function.statements()) {
    if (statement.kind == Statement::operation) {
      const Requirement& requirement = *statement.instruction.requirement;
      if (!seen.insert(&requirement).second) continue;
      const Cause cause{statement.line, statement.instruction.mnemonic->text()};
      raise_lowest(lowest, requirement, cause);
      if (!requirement.is_known && unknown.insert(cause.what).second)
        lowest.unknown.push_back(cause);
    } else if (statement.kind == Statement::head || statement.kind == Statement::directive) {
      for (const DirectiveUse& use : directive_uses(function, statement)) {
        if (!use.is_optional)
          raise_lowest(lowest, use.requirement, {use.line, std::string(use.text)});
      }
    }
  }
}

// The outcome with the worst obstacle, if any is refused.
std::optional<Outcome> refusal_on(const Module& module, arch::Sm sm, Selection selection) {
  selection.wants_text = false;
  Fitted fitted = fit(
      module, {.sm = sm, .isa = {99, 0}, .trust_header = false, .allows_optix = true}, selection);
  std::optional<Outcome> worst;
  fitted.library.kernel = SIZE_MAX;
  fitted.kernels.insert(fitted.kernels.begin(), std::move(fitted.library));
  for (Outcome& outcome : fitted.kernels) {
    if (outcome.obstacle && (!worst || outcome.obstacle->kind < worst->obstacle->kind))
      worst = std::move(outcome);
  }
  return worst;
}

void find_lowest_lowered(const Module& module, LowestRequirement& lowest) {
  const Selection all = Selection::for_linking(module);
  lowest.lowered_sm = {std::min(kOldestLowered, lowest.sm.number)};
  std::optional<Outcome> refused = refusal_on(module, lowest.lowered_sm, all);
  for (const int number : arch::known_sms()) {
    if (!refused) return;
    if (number <= lowest.lowered_sm.number) continue;
    const std::optional<Obstacle>& obstacle = refused->obstacle;
    lowest.lowered_cause = {obstacle->line, obstacle->what};
    const arch::Sm first = first_target_with(obstacle->requirement);
    lowest.lowered_sm = first.number == number ? first : arch::Sm{number};
    // Most often the same kernel is still in the way, and it is quicker to read than all.
    const size_t suspect = refused->kernel;
    refused = suspect != SIZE_MAX ? refusal_on(module, lowest.lowered_sm, {.kernels = {suspect}})
                                  : std::nullopt;
    if (!refused) refused = refusal_on(module, lowest.lowered_sm, all);
  }
}

}  // namespace

LowestRequirement lowest_requirement(const Module& module) {
  const Index& index = module.index();
  LowestRequirement lowest{.sm = Requirement{}.sm, .isa = Requirement{}.isa};
  std::set<std::string> unknown;
  Mnemonics mnemonics;
  for (const Piece& piece : index.pieces) {
    if (piece.kind != Piece::function && piece.kind != Piece::variable &&
        piece.kind != Piece::other)
      continue;
    read_requirements(Function(index, piece, mnemonics), lowest, unknown);
  }
  find_lowest_lowered(module, lowest);
  // Thread scheduling and shared memory set limits that no single instruction shows.
  if (lowest.lowered_sm.number > lowest.sm.number) {
    lowest.sm = lowest.lowered_sm;
    lowest.sm_cause = lowest.lowered_cause;
  }
  return lowest;
}

std::optional<Cause> first_unknown_instruction(const Module& module) {
  Mnemonics mnemonics;
  std::optional<Cause> found;
  const auto is_unknown = [&](const Mnemonic& mnemonic, uint32_t line) {
    if (!requirement_of({&mnemonic}).is_known) found = {line, mnemonic.text()};
    return found.has_value();
  };
  for (const Piece& piece : module.index().pieces) {
    if (has_mnemonic(module.index(), piece, mnemonics, is_unknown)) break;
  }
  return found;
}

}  // namespace anysm::ptx
