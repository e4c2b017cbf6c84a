#include <map>

#include "ptx/analysis/flow.hpp"
#include "ptx/index/characters.hpp"
#include "ptx/ir/scopes.hpp"

namespace anysm::ptx {
namespace {

bool writes_first_operand(const Step& step) {
  const Instruction& instruction = step.instruction;
  if (step.is("bar barrier")) return instruction.has("red");
  if (step.is("call")) return instruction.operands[0].starts_with('(');
  return !step.is("bra brx nanosleep pmevent stackrestore") &&
         !instruction.operands[0].starts_with('[');
}

class ValueFinder {
 public:
  ValueFinder(const Code& code, const Scopes& scopes)
      : scopes_(scopes), is_kernel_(code.lexer(code.statements()[0]).accept(".entry")) {}

  void connect(Step& step, StepId id) {
    const Instruction& instruction = step.instruction;
    for (size_t at = 0; at < instruction.operands.size(); ++at) read_operand(step, at);
    if (const Values guard = values_in(instruction.guard, step); !guard.empty()) {
      step.guard = guard[0];
      step.reads.push_back(guard[0]);
    }
    if (step.is("call") && !instruction.operands.empty()) read_call(step);
    for (const ValueId value : step.writes) values_[value].writers.push_back(id);
  }

  std::vector<Value> take() { return std::move(values_); }

 private:
  void read_operand(Step& step, size_t at) {
    const std::string_view text = step.instruction.operands[at];
    const std::optional<ValueId> slot = step.is("ld st") ? slot_in(text, step) : std::nullopt;
    const Values& named = step.operands.emplace_back(slot ? Values{*slot} : values_in(text, step));
    if (!slot && !step.address && text.starts_with('[')) step.address = at;
    Values& into = at == 0 && (slot || writes_first_operand(step)) ? step.writes : step.reads;
    into.insert(into.end(), named.begin(), named.end());
  }

  static void read_call(Step& step) {
    const std::vector<std::string_view>& operands = step.instruction.operands;
    const size_t callee = operands[0].starts_with('(') ? 1 : 0;
    if (callee < operands.size()) step.callee = operands[callee];
    if (callee + 1 < operands.size()) step.arguments = step.operands[callee + 1];
  }

  std::optional<ValueId> slot_in(std::string_view operand, const Step& step) {
    if (!operand.starts_with('[')) return std::nullopt;
    const std::string_view name = trim_spaces(operand.substr(1, operand.find_first_of("+]") - 1));
    const LocalName* const local = scopes_.find(name, step.statement);
    if (local == nullptr) return std::nullopt;
    // Nothing writes a kernel's own parameters, so each field can be a value of its own.
    if (local->space == "param")
      return value_for(is_kernel_ && local->scope == 0 ? operand : name, local);
    if (local->space == "local" || name == "%SP" || name == "%SPL")
      return value_for(operand, local);
    return std::nullopt;
  }

  Values values_in(std::string_view text, const Step& step) {
    Values found;
    for_each_name(text, [&](std::string_view name) {
      const LocalName* const local = scopes_.find(name, step.statement);
      if (local != nullptr && (local->space == "reg" || local->space == "param")) {
        found.push_back(value_for(name, local));
      } else if (local == nullptr && name.starts_with('%')) {
        const std::string_view rest = text.substr(name.data() - text.data());
        const bool has_axis = rest.starts_with("%tid.") || rest.starts_with("%ntid.");
        found.push_back(value_for(has_axis ? rest.substr(0, name.size() + 2) : name, nullptr));
      }
    });
    return found;
  }

  ValueId value_for(std::string_view name, const LocalName* local) {
    const auto next = static_cast<ValueId>(values_.size());
    const ValueId id =
        ids_.try_emplace({local == nullptr ? 0 : local->statement, name}, next).first->second;
    if (id != next) return id;
    Value& value = values_.emplace_back();
    value.name = name;
    value.is_special = local == nullptr;
    value.is_wide = local != nullptr && local->type.ends_with("64");
    value.is_input = local != nullptr && local->scope == 0 && !is_kernel_;
    return id;
  }

  const Scopes& scopes_;
  bool is_kernel_;
  std::vector<Value> values_;
  std::map<std::pair<size_t, std::string_view>, ValueId> ids_;  // by declaration and name
};

}  // namespace

std::vector<Value> connect_values(const Code& code, const Scopes& scopes,
                                  std::vector<Step>& steps) {
  ValueFinder finder(code, scopes);
  for (StepId id = 0; id < steps.size(); ++id) finder.connect(steps[id], id);
  return finder.take();
}

}  // namespace anysm::ptx
