#include "ptx/safety/divergence.hpp"

#include <algorithm>
#include <numeric>

namespace anysm::ptx {
namespace {

constexpr uint32_t kWarpSize = 32;

Spread initial_spread(const Value& value) {
  if (value.is_input) return Spread::varying;
  if (!value.is_special) return Spread::uniform;
  if (value.name == "%tid.x" || value.name == "%laneid") return Spread::lane_index;
  return value.name.starts_with("%lanemask") ? Spread::varying : Spread::uniform;
}

class SpreadFinder {
 public:
  SpreadFinder(const Flow& flow, const CallEffects& calls)
      : flow_(flow),
        calls_(calls),
        has_diverged_(flow.blocks().size()),
        pending_(flow.steps().size()) {
    for (const Value& value : flow.values()) spreads_.push_back(initial_spread(value));
    std::iota(pending_.rbegin(), pending_.rend(), 0);
  }

  std::vector<Spread> run() {
    while (!pending_.empty()) {
      const Step& step = flow_.steps()[pending_.back()];
      pending_.pop_back();
      const bool is_guarded = step.guard && spreads_[*step.guard] != Spread::uniform;
      const Spread spread = is_guarded ? Spread::varying : result_of(step);
      for (const ValueId value : step.writes) widen(value, spread);
      if (flow_.branch_of(step.block) == &step && spread != Spread::uniform) diverge(step.block);
    }
    return std::move(spreads_);
  }

 private:
  void widen(ValueId value, Spread spread) {
    if (spread <= spreads_[value]) return;
    spreads_[value] = spread;
    const std::vector<StepId>& readers = flow_.values()[value].readers;
    pending_.insert(pending_.end(), readers.begin(), readers.end());
  }

  Spread widest(const Values& values) const {
    Spread spread = Spread::uniform;
    for (const ValueId value : values) spread = std::max(spread, spreads_[value]);
    return spread;
  }

  // After the join, a value that the arms set depends on the arm that the lane took.
  void diverge(BlockId branch) {
    if (has_diverged_[branch]) return;
    has_diverged_[branch] = true;
    const BlockSet region = flow_.graph().region(branch);
    const auto is_outside = [&](StepId id) { return !region.contains(flow_.steps()[id].block); };
    for (const BlockId block : region) {
      for (StepId id = flow_.blocks()[block].begin; id < flow_.blocks()[block].end; ++id) {
        for (const ValueId written : flow_.steps()[id].writes) {
          const Value& value = flow_.values()[written];
          const bool is_chosen = value.writers.size() > 1 || region.contains(branch);
          if (is_chosen && std::any_of(value.readers.begin(), value.readers.end(), is_outside))
            widen(written, Spread::varying);
        }
      }
    }
  }

  Spread result_of(const Step& step) const {
    const Instruction& instruction = step.instruction;
    if (tells_lanes_apart(step) || (step.is("call") && calls_(step).tells_lanes_apart))
      return Spread::varying;
    if (step.is("bar barrier")) return Spread::uniform;
    if (const std::optional<size_t> mask = mask_operand(step)) {
      const bool is_broadcast = step.is("shfl") && instruction.has("idx") &&
                                flow_.constant(step, 3) == kWarpSize - 1 &&
                                widest(step.operands[2]) == Spread::uniform;
      if (is_broadcast || step.is("vote redux") || instruction.has("all"))
        return widest(step.operands[*mask]);
    }

    const Spread widest_read = widest(step.reads);
    if (widest_read != Spread::lane_index) return widest_read;
    if (step.is_copy()) return Spread::lane_index;
    return step.operands.size() >= 3 ? result_from_index(step) : Spread::varying;
  }

  // The ways in which code gets from a thread's index to its warp's.
  Spread result_from_index(const Step& step) const {
    const auto is_uniform = [&](size_t operand) {
      return widest(step.operands[operand]) == Spread::uniform;
    };
    if (step.is("mad"))
      return is_uniform(1) && is_uniform(2) ? Spread::lane_index : Spread::varying;
    if (step.is("add or"))
      return is_uniform(1) || is_uniform(2) ? Spread::lane_index : Spread::varying;
    if (!is_uniform(2)) return Spread::varying;
    const std::optional<uint32_t> number = flow_.constant(step, 2);
    if (step.is("sub")) return Spread::lane_index;
    if (step.is("div") && !number) return Spread::uniform;  // by warpSize
    if (!number) return Spread::varying;
    const Instruction& instruction = step.instruction;
    const bool is_multiple = *number % kWarpSize == 0;
    if (step.is("and") && *number % kWarpSize == kWarpSize - 1) return Spread::lane_index;
    const bool is_same_in_warp =
        (step.is("shr bfe") && *number >= 5) || (step.is("and div") && is_multiple) ||
        (step.is("setp") && (instruction.has("lt") || instruction.has("ge")) && is_multiple) ||
        (step.is("setp") && (instruction.has("le") || instruction.has("gt")) &&
         (*number + 1) % kWarpSize == 0);
    return is_same_in_warp ? Spread::uniform : Spread::varying;
  }

  const Flow& flow_;
  const CallEffects& calls_;
  std::vector<Spread> spreads_;
  std::vector<bool> has_diverged_;
  std::vector<StepId> pending_;
};

}  // namespace

std::vector<Spread> spreads_of(const Flow& flow, const CallEffects& calls) {
  return SpreadFinder(flow, calls).run();
}

}  // namespace anysm::ptx
