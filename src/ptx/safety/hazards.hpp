#pragma once

#include <optional>
#include <string>

#include "ptx/safety/effects.hpp"
#include "ptx/safety/flow.hpp"

namespace anysm::ptx {

struct Hazard {
  StepId step = 0;
  std::string detail;  // follows the instruction's name in the message
};

/// A loop that reads one place again and again until another thread changes it. Below sm_70 that
/// thread may be a lane of the same warp, which does not run until the loop ends.
std::optional<Hazard> find_waiting_loop(const Flow& flow, const CallEffects& calls);

/// Lanes that part at a branch and then synchronise with each other at two different instructions.
/// Below sm_70 all lanes of a mask must be at the same one.
std::optional<Hazard> find_divergent_meeting(const Flow& flow, const CallEffects& calls);

}  // namespace anysm::ptx
