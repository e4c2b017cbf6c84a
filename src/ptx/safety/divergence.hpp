#pragma once

#include <cstdint>
#include <vector>

#include "ptx/safety/effects.hpp"
#include "ptx/safety/flow.hpp"

namespace anysm::ptx {

/// How a value may differ among the lanes of a warp. Blocks are taken to be a multiple of 32 wide.
enum class Spread : uint8_t {
  uniform,
  lane_index,  // a multiple of 32 plus the lane's number, so the same in all but its low five bits
  varying,
};

/// By value.
std::vector<Spread> spreads_of(const Flow& flow, const CallEffects& calls);

}  // namespace anysm::ptx
