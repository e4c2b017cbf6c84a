#include "ptx/survey/lowest.hpp"

#include <algorithm>
#include <set>

#include "ptx/index/characters.hpp"
#include "ptx/ir/directives.hpp"
#include "ptx/judge.hpp"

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

void read_requirements(const Code& code, LowestRequirement& lowest,
                       std::set<std::string>& unknown) {
  for (const Statement& statement : code.statements()) {
    if (statement.kind == Statement::instruction) {
      const Instruction instruction = parse_instruction(statement.text);
      const Requirement requirement = requirement_of(instruction, code.index().target);
      const Cause cause{statement.line, mnemonic_of(instruction)};
      raise_lowest(lowest, requirement, cause);
      if (!requirement.is_known && unknown.insert(cause.what).second)
        lowest.unknown.push_back(cause);
    } else if (statement.kind == Statement::head || statement.kind == Statement::directive) {
      for (const DirectiveUse& use : directive_uses(code, statement)) {
        if (!use.is_optional)
          raise_lowest(lowest, use.requirement, {use.line, std::string(use.text)});
      }
    }
  }
}

std::optional<Obstacle> obstacle_on(const Index& index, arch::Sm sm,
                                    std::span<const SymbolId> roots) {
  return Judge(index, {.sm = sm, .isa = {99, 0}, .trust_header = false}).obstacle(roots);
}

void find_lowest_lowered(const Index& index, LowestRequirement& lowest) {
  std::vector<SymbolId> roots = index.linkable();
  roots.insert(roots.end(), index.kernel_symbols.begin(), index.kernel_symbols.end());
  lowest.lowered_sm = {std::min(kOldestLowered, lowest.sm.number)};
  std::optional<Obstacle> obstacle = obstacle_on(index, lowest.lowered_sm, roots);
  for (const int number : arch::known_sms()) {
    if (!obstacle) return;
    if (number <= lowest.lowered_sm.number) continue;
    lowest.lowered_cause = {obstacle->line, obstacle->what};
    const arch::Sm first = first_target_with(obstacle->requirement);
    lowest.lowered_sm = first.number == number ? first : arch::Sm{number};
    // Most often the same function is still in the way, and it is quicker to read than all.
    const SymbolId suspect = obstacle->symbol;
    obstacle = obstacle_on(index, lowest.lowered_sm, {&suspect, 1});
    if (!obstacle) obstacle = obstacle_on(index, lowest.lowered_sm, roots);
  }
}

}  // namespace

LowestRequirement lowest_requirement(const Module& module) {
  const Index& index = module.index();
  LowestRequirement lowest{.sm = Requirement{}.sm, .isa = Requirement{}.isa};
  std::set<std::string> unknown;
  for (const Piece& piece : index.pieces) {
    if (piece.kind != Piece::function && piece.kind != Piece::variable &&
        piece.kind != Piece::other)
      continue;
    read_requirements(Code(index, piece), lowest, unknown);
  }
  find_lowest_lowered(index, lowest);
  // Thread scheduling and shared memory set limits that no single instruction shows.
  if (lowest.lowered_sm.number > lowest.sm.number) {
    lowest.sm = lowest.lowered_sm;
    lowest.sm_cause = lowest.lowered_cause;
  }
  return lowest;
}

}  // namespace anysm::ptx
