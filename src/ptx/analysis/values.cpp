// Gives each register, special register and slot of a function its Value, and finds its writers.
#include <map>

#include "ptx/analysis/flow.hpp"

namespace anysm::ptx {
namespace {

class ValueFinder {
 public:
  ValueFinder(const Function& function, std::pmr::memory_resource* memory)
      : memory_(memory),
        is_kernel_(function.is_kernel()),
        by_name_(function.names().count(), kNoNode) {}

  void connect(Step& step, StepId id) {
    const Instruction& instruction = step.instruction;
    step.operands.reserve(instruction.operands.size());
    step.reads.reserve(instruction.operands.size());
    for (size_t at = 0; at < instruction.operands.size(); ++at) read_operand(step, at);
    if (const Values guard =
            instruction.guard != nullptr ? values_in(*instruction.guard) : Values();
        !guard.empty()) {
      step.guard = guard[0];
      step.reads.push_back(guard[0]);
    }
    if (step.is("call")) read_call(step);
    for (const ValueId value : step.writes) values_[value].writers.push_back(id);
  }

  std::vector<Value> take() { return std::move(values_); }

 private:
  void read_operand(Step& step, size_t at) {
    const Operand& operand = step.instruction.operands[at];
    const std::optional<ValueId> slot = step.is("ld st") ? slot_in(operand) : std::nullopt;
    const Values& named =
        step.operands.emplace_back(slot ? Values({*slot}, memory_) : values_in(operand));
    if (!slot && !step.address && operand.kind == Operand::address) step.address = at;
    Values& into = at == 0 && (slot || step.instruction.has_result()) ? step.writes : step.reads;
    into.insert(into.end(), named.begin(), named.end());
  }

  static void read_call(Step& step) {
    const std::span<const Operand> operands = step.instruction.operands;
    const size_t callee = step.instruction.has_result() ? 1 : 0;
    if (callee < operands.size() && operands[callee].kind == Operand::name)
      step.callee = operands[callee].names[0];
    if (callee + 1 < operands.size()) step.arguments = step.operands[callee + 1];
  }

  std::optional<ValueId> slot_in(const Operand& operand) {
    if (operand.kind != Operand::address || operand.base().kind != Operand::name)
      return std::nullopt;
    const Name& name = *operand.base().names[0];
    if (name.kind != Name::local) return std::nullopt;
    // Nothing writes a kernel's own parameters, so each field can be a value of its own.
    if (name.space == Space::param && !(is_kernel_ && name.scope == 0)) return value_of(name);
    if (name.space != Space::param && name.space != Space::local && name.text != "%SP" &&
        name.text != "%SPL")
      return std::nullopt;
    const auto [place, is_new] = slots_.try_emplace({&name, operand.text});
    if (is_new) place->second = add(name, operand.text);
    return place->second;
  }

  Values values_in(const Operand& operand) {
    Values found(memory_);
    for (const Name* name : operand.names) {
      const bool is_held = name->space == Space::reg || name->space == Space::param;
      if (name->kind == Name::special || (name->kind == Name::local && is_held))
        found.push_back(value_of(*name));
    }
    return found;
  }

  ValueId value_of(const Name& name) {
    ValueId& id = by_name_[name.number];
    if (id == kNoNode) id = add(name, name.text);
    return id;
  }

  ValueId add(const Name& name, std::string_view text) {
    const bool is_special = name.kind == Name::special;
    values_.push_back({text, is_special, name.type.ends_with("64"),
                       !is_special && name.scope == 0 && !is_kernel_, StepIds(memory_),
                       StepIds(memory_)});
    return static_cast<ValueId>(values_.size() - 1);
  }

  std::pmr::memory_resource* memory_;
  bool is_kernel_;
  std::vector<Value> values_;
  std::vector<ValueId> by_name_;
  std::map<std::pair<const Name*, std::string_view>, ValueId> slots_;
};

}  // namespace

std::vector<Value> connect_values(const Function& function, std::vector<Step>& steps,
                                  std::pmr::memory_resource* memory) {
  ValueFinder finder(function, memory);
  for (StepId id = 0; id < steps.size(); ++id) finder.connect(steps[id], id);
  return finder.take();
}

}  // namespace anysm::ptx
