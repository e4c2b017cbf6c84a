#include "ptx/analysis/divergence.hpp"

#include <algorithm>

namespace anysm::ptx {
namespace {

// Each round follows one more branch on a value that only an earlier branch made differ.
constexpr int kMostRounds = 16;

std::optional<Spread> initial_spread(const Value& value, BlockShape shape) {
  if (value.is_input) return Spread::varying();
  if (!value.is_special) return std::nullopt;
  if (value.name == "%laneid") return Spread{.stride = 1, .known_bits = 32};
  if (value.name.starts_with("%lanemask") ||
      (value.name.starts_with("%tid") && shape == BlockShape::any))
    return Spread::varying();
  if (value.name == "%tid.x") return Spread{.stride = 1, .known_bits = 5};
  if (value.name == "%ntid.x" && shape == BlockShape::whole_warps) return Spread{.known_bits = 5};
  return Spread::uniform();
}

}  // namespace

Divergence::Divergence(const Flow& flow, const CallEffects& calls, BlockShape shape)
    : flow_(flow), calls_(calls), is_pending_(flow.steps().size(), true) {
  for (const Value& value : flow.values()) spreads_.push_back(initial_spread(value, shape));
  // In this order a value is written before it is read. Dead blocks stay pending for ever.
  for (const BlockId block : flow.graph().order()) {
    for (StepId id = flow.blocks()[block].begin; id < flow.blocks()[block].end; ++id)
      pending_.push_back(id);
  }
  for (int round = 1; !pending_.empty(); ++round) {
    propagate();
    Values chosen = values_chosen_by_path(flow, *this);
    for (ValueId value = 0; round == kMostRounds && value < spreads_.size(); ++value) {
      if (flow.values()[value].writers.size() > 1) chosen.push_back(value);
    }
    for (const ValueId value : chosen) {
      Spread spread = of(value);
      spread.is_rest_uniform = false;
      widen(value, spread);
    }
  }
}

void Divergence::propagate() {
  // NOLINTNEXTLINE(modernize-loop-convert): it grows
  for (size_t at = 0; at < pending_.size(); ++at) {
    if (at % 4096 == 0) flow_.graph().check_deadline();
    is_pending_[pending_[at]] = false;
    const Step& step = flow_.steps()[pending_[at]];
    if (step.writes.empty()) continue;
    Spread spread = result_of(step);
    spread.is_rest_uniform &= !step.guard || of(*step.guard).is_uniform();
    for (const ValueId value : step.writes) widen(value, spread);
  }
  pending_.clear();
}

void Divergence::widen(ValueId value, const Spread& spread) {
  const Spread merged = spreads_[value] ? spreads_[value]->merged(spread) : spread;
  if (spreads_[value] == merged) return;
  spreads_[value] = merged;
  for (const StepId reader : flow_.values()[value].readers) {
    if (!is_pending_[reader]) pending_.push_back(reader);
    is_pending_[reader] = true;
  }
}

bool Divergence::are_uniform(const Values& values) const {
  return std::all_of(values.begin(), values.end(),
                     [&](ValueId value) { return of(value).is_uniform(); });
}

bool Divergence::parts_lanes(BlockId block) const {
  const Step* const branch = flow_.branch_of(block);
  return branch != nullptr && !are_uniform(branch->reads);
}

Spread Divergence::base_named(std::string_view name, bool is_variable) const {
  const auto [place, is_new] = bases_.try_emplace(name, static_cast<uint32_t>(bases_.size() + 1));
  if (is_new) is_variable_.push_back(is_variable);
  return {.base = place->second, .is_pointer = is_variable, .known_bits = 32};
}

bool Divergence::are_distinct(const Spread& a, const Spread& b) const {
  return a.base != b.base && is_variable_[a.base] && is_variable_[b.base];
}

Spread Divergence::of(const Step& step, size_t operand) const {
  const Values& values = step.operands[operand];
  const Operand& whole = step.instruction.operands[operand];
  if (whole.kind == Operand::address && step.address != operand && !values.empty())
    return of(values[0]);
  const Operand& base = whole.base();
  const std::optional<uint32_t> offset = whole.offset() != nullptr ? whole.offset()->word() : 0;
  if (values.size() > 1 || base.kind == Operand::vector || !offset)
    return are_uniform(values) ? Spread::uniform() : Spread::varying();
  Spread spread = !values.empty()              ? of(values[0])
                  : base.word()                ? Spread::number(*base.word())
                  : base.kind == Operand::name ? base_named(base.text, true)
                                               : Spread::uniform();
  spread.low += *offset;
  return spread.merged(spread);
}

// Whether they are made of threadIdx.y and .z, and of blockDim.y.
bool Divergence::is_row_number(const Values& values, int depth) const {
  return !values.empty() && std::all_of(values.begin(), values.end(), [&](ValueId id) {
    const Value& value = flow_.values()[flow_.origin(id)];
    if (value.is_row() || value.name == "%ntid.y") return true;
    if (depth == 0 || value.writers.size() != 1) return false;
    const Step& writer = flow_.steps()[value.writers[0]];
    return writer.is("mad add mul") && writer.reads.size() + 1 == writer.operands.size() &&
           is_row_number(writer.reads, depth - 1);
  });
}

// `row * blockDim.x + threadIdx.x` counts lanes in a block of any shape.
bool Divergence::is_rank_in_block(const Step& step) const {
  if (!step.is("mad") || step.operands.size() != 4) return false;
  const auto is = [&](size_t operand, std::string_view name) {
    const Values& values = step.operands[operand];
    return values.size() == 1 && flow_.values()[flow_.origin(values[0])].name == name;
  };
  constexpr int kDeepest = 3;
  return is(3, "%tid.x") && ((is(1, "%ntid.x") && is_row_number(step.operands[2], kDeepest)) ||
                             (is(2, "%ntid.x") && is_row_number(step.operands[1], kDeepest)));
}

// If one lane has found all 32 to have its value, then each has.
bool Divergence::asks_if_all_match(const Step& step) const {
  if (!step.is("setp") || step.operands.size() != 3 || step.operands[1].size() != 1 ||
      !(step.instruction.has("eq") || step.instruction.has("ne")) ||
      flow_.constant(step, 2) != kAllLanes)
    return false;
  const StepIds& writers = flow_.values()[flow_.origin(step.operands[1][0])].writers;
  return writers.size() == 1 && flow_.steps()[writers[0]].is("match") &&
         flow_.steps()[writers[0]].block == step.block && !flow_.steps()[writers[0]].guard;
}

Spread Divergence::result_of(const Step& step) const {
  const Instruction& instruction = step.instruction;
  if (tells_lanes_apart(step) || (step.is("call") && calls_(step).tells_lanes_apart))
    return Spread::varying();
  // The address is the same in all lanes, but not what they find there.
  if (step.is("cvta") && instruction.has("local")) return Spread::varying();
  if (step.is("bar barrier") || asks_if_all_match(step)) return Spread::uniform();
  if (is_rank_in_block(step)) return {.stride = 1, .known_bits = 5};
  if (const std::optional<size_t> mask = mask_operand(step)) {
    const bool is_broadcast = step.is("shfl") && instruction.has("idx") && *mask > 3 &&
                              of(step, 3).as_number() == kWarpSize - 1 &&
                              are_uniform(step.operands[2]);
    if (is_broadcast || step.is("vote redux") || instruction.has("all"))
      return are_uniform(step.operands[*mask]) ? Spread::uniform() : Spread::varying();
  }
  const bool is_kernel_parameter = step.is("ld") && !step.address && step.reads.size() == 1 &&
                                   flow_.values()[step.reads[0]].writers.empty() &&
                                   of(step.reads[0]).is_uniform();
  if (is_kernel_parameter) {
    const bool is_wide = step.operands[0].size() == 1 && flow_.values()[step.writes[0]].is_wide;
    return is_wide ? base_named(instruction.operands.back(), false) : Spread::uniform();
  }
  if (!step.address) {
    std::vector<Spread> operands(step.operands.size());
    for (size_t at = 1; at < operands.size(); ++at) operands[at] = of(step, at);
    if (const auto computed = computed_spread(step, operands)) return *computed;
  }
  return are_uniform(step.reads) ? Spread::uniform() : Spread::varying();
}

}  // namespace anysm::ptx
