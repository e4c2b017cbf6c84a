#include "ptx/passes/rules/lower.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "ptx/index/characters.hpp"
#include "ptx/ir/requirements.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx {
namespace {

// No chain of rules is this long. It ends the search on nonsense, such as a repeated modifier.
constexpr int kMaxRuleDepth = 10;

std::optional<Lowered> lower_at_depth(std::span<const Instruction> run, const LowerContext& context,
                                      int depth);

bool rule_covers(const rules::Rule& rule, std::string_view opcode) {
  return rule.opcodes.empty() || is_one_of(opcode, rule.opcodes);
}

// The new names live in a scope of their own, so only those of this instruction could clash.
std::string unused_prefix(std::span<const Instruction> run, int depth) {
  std::string names(run.front().guard);
  for (const Instruction& instruction : run) {
    for (const std::string_view operand : instruction.operands) names += operand;
  }
  for (int number = depth;; ++number) {
    std::string prefix = base::format("%low{}_", number);
    if (names.find(prefix) == std::string::npos) return prefix;
  }
}

void note_requirement(Lowered& out, const Requirement& requirement) {
  if (requirement.sm.number > out.requirement.sm.number) out.requirement.sm = requirement.sm;
  out.requirement.isa = std::max(out.requirement.isa, requirement.isa);
}

// Appends a statement that a rule emitted, lowered in turn if the goal lacks it.
bool append_emitted(Lowered& out, const std::string& statement, const LowerContext& context,
                    int depth) {
  if (statement.ends_with(':')) {
    out.text += statement + ' ';
    return true;
  }
  const Instruction instruction = parse_instruction(statement);
  const Requirement requirement = requirement_of(instruction);
  if (is_met(requirement, context.sm, context.isa)) {
    note_requirement(out, requirement);
    out.text += statement + "; ";
    return true;
  }
  const auto inner = lower_at_depth({&instruction, 1}, context, depth + 1);
  if (!inner) return false;
  note_requirement(out, inner->requirement);
  out.text += inner->text + ' ';
  for (const std::string_view rule : inner->rules) {
    if (std::count(out.rules.begin(), out.rules.end(), rule) == 0) out.rules.push_back(rule);
  }
  return true;
}

// A lone instruction keeps the guard. Anything longer is jumped over, since it may hold guards and
// loops of its own, or change the guard's register.
std::vector<std::string> guarded_statements(rules::Rewrite& rewrite) {
  std::vector<std::string> statements = rewrite.statements();
  const std::string_view guard = rewrite.instruction().guard;
  if (guard.empty() || statements.empty()) return statements;
  if (statements.size() == 1) return {base::format("@{} {}", guard, statements.front())};
  const std::string skip = rewrite.fresh('L');
  const std::string opposite =
      guard.starts_with('!') ? std::string(guard.substr(1)) : base::format("!{}", guard);
  statements.insert(statements.begin(), base::format("@{} bra {}", opposite, skip));
  statements.push_back(skip + ':');
  return statements;
}

std::optional<Lowered> enclose_rewrite(rules::Rewrite& rewrite, std::string_view rule,
                                       const LowerContext& context, int depth) {
  LowerContext inner = context;
  inner.kind_of = [&rewrite](std::string_view name) { return rewrite.kind_of(name); };
  Lowered out{"{ " + rewrite.declarations(), {rule}};
  for (const std::string& statement : guarded_statements(rewrite)) {
    if (!append_emitted(out, statement, inner, depth)) return std::nullopt;
  }
  out.text += '}';
  return out;
}

std::optional<Lowered> lower_at_depth(std::span<const Instruction> run, const LowerContext& context,
                                      int depth) {
  const auto lacks_operand = [](const Instruction& one) {
    return std::count(one.operands.begin(), one.operands.end(), "") != 0;
  };
  if (depth > kMaxRuleDepth || std::any_of(run.begin(), run.end(), lacks_operand)) {
    return std::nullopt;
  }
  const std::string prefix = unused_prefix(run, depth);
  for (const rules::Rule& rule : rules::rule_table()) {
    if (!rule_covers(rule, run.front().opcode) || (run.size() > 1 && !rule.takes_runs)) continue;
    rules::Rewrite rewrite(run, context, prefix);
    if (rule.apply(rewrite) && rewrite.has_taken_all()) {
      return enclose_rewrite(rewrite, rule.name, context, depth);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Lowered> lower(const Instruction& instruction, const LowerContext& context) {
  return lower_at_depth({&instruction, 1}, context, 0);
}

std::optional<Lowered> lower(std::span<const Instruction> run, const LowerContext& context) {
  return lower_at_depth(run, context, 0);
}

// A run's sums, or the data of its copies, must all be in registers at once.
size_t longest_run(const Instruction& instruction) {
  if (!instruction.guard.empty()) return 1;
  if (instruction.opcode == "mma") return 32;
  if (instruction.opcode == "wmma" && instruction.has("mma")) return 16;
  const bool is_copy =
      instruction.opcode == "cp" && (instruction.has("ca") || instruction.has("cg"));
  return is_copy ? 16 : 1;
}

std::vector<std::string_view> rule_names() {
  std::vector<std::string_view> names;
  for (const rules::Rule& rule : rules::rule_table()) names.push_back(rule.name);
  return names;
}

}  // namespace anysm::ptx
