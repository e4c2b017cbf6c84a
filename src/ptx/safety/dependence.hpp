#pragma once

#include <functional>
#include <unordered_set>

#include "ptx/safety/flow.hpp"

// Which steps feed which, within some blocks.
namespace anysm::ptx {

using StepSet = std::unordered_set<StepId>;

/// The steps that these values are computed from. The search ends at a step that `passes` refuses.
StepSet sources_of(const Flow& flow, const BlockSet& blocks, const Values& values,
                   const std::function<bool(const Step&)>& passes);

/// The steps that a step's result reaches, as data or by deciding whether they run.
StepSet influence_of(const Flow& flow, const BlockSet& blocks, StepId origin);

}  // namespace anysm::ptx
