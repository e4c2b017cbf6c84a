#include "ptx/analysis/effects.hpp"

#include <algorithm>

#include "ptx/index/characters.hpp"
#include "ptx/ir/requirements.hpp"

namespace anysm::ptx {

void Effects::merge(const Effects& other) {
  polls |= other.polls;
  counts |= other.counts;
  pauses |= other.pauses;
  tells_lanes_apart |= other.tells_lanes_apart;
  swaps |= other.swaps;
  writes |= other.writes;
  releases |= other.releases;
  meets |= other.meets;
  meets_at_barrier |= other.meets_at_barrier;
  meets_all_lanes |= other.meets_all_lanes;
  meets_given_lanes |= other.meets_given_lanes;
  names_lanes |= other.names_lanes;
}

Effects effects_of(const Flow& flow) {
  Effects effects;
  for (const Value& value : flow.values())
    effects.tells_lanes_apart |=
        value.is_special && (value.name == "%tid.x" || value.name.starts_with("%lane"));
  for (const Step& step : flow.steps()) {
    effects.polls |= is_poll(step) && !is_count(flow, step);
    effects.counts |= is_count(flow, step);
    effects.pauses |= is_pause(step);
    effects.tells_lanes_apart |= tells_lanes_apart(step);
    effects.swaps |= is_swap(step);
    effects.writes |= writes_memory(step);
    effects.releases |= is_signal(step) && may_release(flow, step);
    effects.meets |= is_meeting(step);
    effects.meets_at_barrier |= is_block_barrier(step);
    effects.meets_all_lanes |= is_lane_barrier(step);
    if (const std::optional<size_t> operand = mask_operand(step)) {
      effects.meets_all_lanes |= flow.constant(step, *operand) == kAllLanes;
      for (const ValueId mask : step.operands[*operand]) {
        effects.meets_given_lanes |= flow.values()[flow.origin(mask)].is_input;
      }
    }
  }
  effects.names_lanes =
      std::ranges::any_of(flow.steps(),
                          [&](const Step& step) { return waits_for_named_lanes(flow, step); }) &&
      std::ranges::none_of(flow.steps(), [](const Step& step) { return step.is("activemask"); });
  return effects;
}

bool is_poll(const Step& step) {
  if (!step.address || step.writes.empty()) return false;
  const Instruction& instruction = step.instruction;
  if (step.is("mbarrier")) return !is_signal(step);
  if (step.is("atom") || !instruction.requirement->is_known) return true;
  return step.is("ld") &&
         std::any_of(instruction.modifiers().begin(), instruction.modifiers().end(),
                     [](std::string_view modifier) {
                       return is_one_of(modifier, "volatile relaxed acquire mmio cv cg");
                     });
}

bool is_swap(const Step& step) {
  return step.is("atom") && step.instruction.has("cas") && step.operands.size() > 3;
}

bool is_count(const Flow& flow, const Step& step) {
  const Instruction& instruction = step.instruction;
  return step.is("atom") && step.address &&
         (instruction.has("add") || instruction.has("inc") || instruction.has("dec")) &&
         flow.constant(step, 2) != 0U;
}

bool is_pause(const Step& step) { return step.instruction.has(pauses); }

// Lanes that arrive at one mbarrier together do so in one phase, since the ISA allows no arrival in
// the next before a wait has seen this one end. So only the count in their states differs.
bool tells_lanes_apart(const Step& step) {
  return step.is("atom elect") || is_matrix_step(step) ||
         (step.is("mbarrier") && step.instruction.has("pending_count")) ||
         (step.is("ld") && step.address && step.instruction.has("local"));
}

bool is_lane_barrier(const Step& step) {
  return step.is("barrier") && !step.instruction.has("aligned");
}

bool is_block_barrier(const Step& step) {
  return step.instruction.has(is_barrier) && !step.instruction.has("warp") &&
         !step.instruction.has("arrive");
}

bool is_matrix_step(const Step& step) { return step.instruction.has(is_matrix); }

bool is_meeting(const Step& step) {
  return step.instruction.has(Trait(takes_member_mask | is_barrier | is_matrix));
}

bool waits_for_named_lanes(const Flow& flow, const Step& step) {
  if (step.is("match") && step.instruction.has("any")) return false;
  const std::optional<size_t> operand = mask_operand(step);
  if (!operand || step.operands[*operand].empty()) return operand || is_lane_barrier(step);
  const StepIds& writers = flow.values()[flow.origin(step.operands[*operand][0])].writers;
  return writers.size() != 1 || !flow.steps()[writers[0]].is("activemask") ||
         flow.steps()[writers[0]].block != step.block;
}

bool writes_memory(const Step& step) {
  if (!step.address || step.instruction.has("local") || step.instruction.has("param")) return false;
  return step.instruction.has(stores) || step.instruction.has("store") || is_signal(step);
}

bool is_signal(const Step& step) {
  const Instruction& instruction = step.instruction;
  if (step.is("mbarrier cp")) {
    return std::ranges::any_of(instruction.modifiers(), [](std::string_view modifier) {
      return is_one_of(modifier, "arrive arrive_drop complete_tx mbarrier::complete_tx::bytes");
    });
  }
  return instruction.has(is_atomic) ||
         (step.is("st") &&
          std::any_of(instruction.modifiers().begin(), instruction.modifiers().end(),
                      [](std::string_view modifier) {
                        return is_one_of(modifier, "volatile relaxed release mmio cg wt");
                      }));
}

bool may_release(const Flow& flow, const Step& step, std::optional<uint32_t> free) {
  if (!writes_memory(step) || !step.is("st atom red")) return false;
  const Instruction& instruction = step.instruction;
  if (instruction.has("and") || instruction.has("xor") || instruction.has("dec")) return true;
  const std::optional<uint32_t> value = flow.constant(step, step.operands.size() - 1);
  if (instruction.has("add")) return value > uint32_t{INT32_MAX};
  const bool replaces = step.is("st") || instruction.has("exch") || instruction.has("cas");
  return replaces && value && (!free || value == free);
}

std::optional<size_t> mask_operand(const Step& step) {
  const bool meets =
      step.instruction.has(takes_member_mask) || (step.is("bar") && step.instruction.has("warp"));
  if (!meets || !step.instruction.has("sync") || step.operands.empty()) return std::nullopt;
  return step.operands.size() - 1;
}

}  // namespace anysm::ptx
