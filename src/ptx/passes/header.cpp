#include "ptx/passes/header.hpp"

#include <algorithm>

namespace anysm::ptx {
namespace {

// Rules use `activemask` and the `.sync` instructions. One version more would ban the plain ones.
constexpr arch::Isa kIsaForRules{6, 3};
constexpr arch::Isa kIsaForInlining{7, 2};
constexpr arch::Isa kIsaForDebugSections{7, 5};

// The first targets flush subnormals and may compute doubles as floats, and the first ISAs have
// another convention for calls. So such a header must stay.
bool means_other_things(const Index& index) {
  return index.target.number < 20 || index.isa < arch::Isa{3, 0};
}

}  // namespace

void HeaderNeeds::merge(const HeaderNeeds& other) {
  if (!arch::ptx_runs_on(other.sm, sm)) sm = other.sm;
  isa = std::max(isa, other.isa);
  if (!specific) specific = other.specific;
}

Limits::Limits(const Index& index, const Goal& goal)
    : index_(index),
      goal_(goal),
      ceiling_(arch::nearest_target(goal.sm.plain(), goal.isa)),
      floor_{can_keep(index.target.plain()) ? index.target.plain() : ceiling_,
             std::min(goal.isa, std::max(index.isa, kIsaForRules))},
      is_proven_((goal.trust_header || means_other_things(index)) && index.isa <= goal.isa &&
                 can_keep(index.target) && !(index.is_from_source && goal.sm.number < 70)) {}

bool Limits::can_keep(arch::Sm sm) const {
  if (!arch::ptx_runs_on(sm, goal_.sm)) return false;
  const std::optional<arch::Isa> lowest = arch::lowest_isa(sm);
  return (sm == index_.target && index_.isa <= goal_.isa) || (lowest && *lowest <= goal_.isa);
}

bool Limits::keeps_inlining() const {
  return !goal_.drop_line_info && goal_.isa >= std::min(index_.isa, kIsaForInlining);
}

bool Limits::keeps_debug_sections() const {
  return !goal_.drop_line_info && goal_.isa >= std::min(index_.isa, kIsaForDebugSections);
}

std::optional<HeaderNeeds> Limits::admit(const Requirement& requirement) const {
  // Dropping the wait for the previous grid is right only on a GPU that never overlaps the two.
  if (requirement.feature == kDependentLaunch && is_met(requirement, goal_.real_sm, goal_.isa))
    return HeaderNeeds{requirement.sm, requirement.isa, std::nullopt};
  const bool is_specific = !requirement.only_on.empty();
  if (!is_met(requirement, is_specific ? goal_.sm : ceiling_, goal_.isa)) return std::nullopt;
  if (is_specific)
    return HeaderNeeds{{}, requirement.isa, specific_target(requirement, goal_.sm, goal_.isa)};
  // Code that the module's own target has is left under that target.
  const arch::Sm lowest =
      arch::ptx_runs_on(requirement.sm, floor_.target) ? floor_.target : requirement.sm;
  const arch::Sm sm = is_met(requirement, lowest, goal_.isa) ? lowest : ceiling_;
  return HeaderNeeds{sm, isa_needed(requirement, sm), std::nullopt};
}

Header Limits::header_for(const HeaderNeeds& needs) const {
  Header header{index_.target, std::min(index_.isa, goal_.isa)};
  if (!is_proven_) header.isa = std::max(header.isa, needs.isa);
  const bool is_enough =
      can_keep(index_.target) && (is_proven_ || arch::ptx_runs_on(needs.sm, index_.target));
  if (is_enough && (!needs.specific || index_.target.suffix != 0)) return header;
  header.target = needs.specific.value_or(arch::ptx_runs_on(needs.sm, floor_.target) ? floor_.target
                                                                                     : needs.sm);
  header.isa =
      std::max({header.isa, needs.isa, arch::lowest_isa(header.target).value_or(header.isa)});
  return header;
}

}  // namespace anysm::ptx
