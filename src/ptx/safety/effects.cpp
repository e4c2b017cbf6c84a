#include "ptx/safety/effects.hpp"

#include <algorithm>

#include "ptx/characters.hpp"
#include "ptx/requirements.hpp"

namespace anysm::ptx {

void Effects::merge(const Effects& other) {
  polls |= other.polls;
  swaps |= other.swaps;
  meets_all_lanes |= other.meets_all_lanes;
  meets_some_lanes |= other.meets_some_lanes;
}

Effects effects_of(const Flow& flow) {
  Effects effects;
  for (const Step& step : flow.steps()) {
    effects.polls |= is_poll(step);
    effects.swaps |= is_swap(step);
    effects.meets_all_lanes |= is_lane_barrier(step);
    if (const std::optional<size_t> operand = mask_operand(step)) {
      const std::optional<uint32_t> mask = flow.constant(step, *operand);
      effects.meets_all_lanes |= mask == kAllLanes;
      effects.meets_some_lanes |= !mask;
    }
  }
  return effects;
}

bool is_poll(const Step& step) {
  if (!step.address || step.writes.empty()) return false;
  const Instruction& instruction = step.instruction;
  if (step.is("atom mbarrier") || !requirement_of(instruction).is_known) return true;
  return step.is("ld") &&
         std::any_of(instruction.modifiers.begin(), instruction.modifiers.end(),
                     [](std::string_view modifier) {
                       return is_one_of(modifier, "volatile relaxed acquire mmio cv cg");
                     });
}

bool is_swap(const Step& step) {
  return step.is("atom") && step.instruction.has("cas") && step.operands.size() > 3;
}

bool is_count(const Flow& flow, const Step& step) {
  const Instruction& instruction = step.instruction;
  return step.is("atom") &&
         (instruction.has("add") || instruction.has("inc") || instruction.has("dec")) &&
         flow.constant(step, 2) != 0U;
}

bool is_lane_barrier(const Step& step) {
  return step.is("barrier") && !step.instruction.has("aligned");
}

std::optional<size_t> mask_operand(const Step& step) {
  const bool meets =
      step.is("shfl vote match redux elect") || (step.is("bar") && step.instruction.has("warp"));
  if (!meets || !step.instruction.has("sync") || step.operands.empty()) return std::nullopt;
  return step.operands.size() - 1;
}

}  // namespace anysm::ptx
