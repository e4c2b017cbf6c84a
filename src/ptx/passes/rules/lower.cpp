#include "ptx/passes/rules/lower.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx {
namespace {

// No chain of rules is this long. It ends the search on nonsense, such as a repeated modifier.
constexpr int kMaxRuleDepth = 10;

// The new names live in a scope of their own, so only those of this run could clash.
std::string unused_prefix(std::span<const Instruction> run, int depth) {
  for (int number = depth;; ++number) {
    std::string prefix = "%low" + std::to_string(number) + '_';
    const auto has_it = [&](const Operand& operand) {
      return operand.text.find(prefix) != std::string_view::npos;
    };
    if (std::ranges::none_of(run, [&](const Instruction& one) {
          return (one.guard != nullptr && has_it(*one.guard)) ||
                 std::ranges::any_of(one.operands, has_it);
        })) {
      return prefix;
    }
  }
}

bool lower_into(Lowered& out, std::span<const Instruction> run, const Statement& place,
                const LowerContext& context, int depth);

// Appends what a rule has emitted to `out`, and lowers it in turn where the goal lacks it.
bool append_code(Lowered& out, std::string_view code, const Statement& place,
                 const LowerContext& context, int depth) {
  for (const Statement& statement : context.function.parse(code, place)) {
    const Requirement* const needed = statement.instruction.requirement;
    if (needed != nullptr && !context.has(statement.instruction, *needed)) {
      if (!lower_into(out, {&statement.instruction, 1}, statement, context, depth + 1))
        return false;
      continue;
    }
    out.statements.push_back(statement);
    if (needed == nullptr) continue;
    if (needed->sm.number > out.requirement.sm.number) out.requirement.sm = needed->sm;
    out.requirement.isa = std::max(out.requirement.isa, needed->isa);
  }
  return true;
}

// Appends the code for a run to `out`.
bool lower_into(Lowered& out, std::span<const Instruction> run, const Statement& place,
                const LowerContext& context, int depth) {
  const auto lacks_operand = [](const Instruction& one) {
    return std::ranges::any_of(one.operands,
                               [](const Operand& operand) { return operand.text.empty(); });
  };
  if (depth > kMaxRuleDepth || std::ranges::any_of(run, lacks_operand)) return false;
  const std::string prefix = unused_prefix(run, depth);
  const std::span<const rules::Rule> table = rules::rule_table();
  for (const rules::Rule& rule : table) {
    if ((rule.opcodes && !run[0].is(*rule.opcodes)) || (run.size() > 1 && !rule.takes_runs))
      continue;
    rules::Rewrite rewrite(run, context, prefix);
    if (!rule.apply(rewrite) || !rewrite.has_taken_all()) continue;
    out.rules.add(&rule - table.data());
    out.supports |= rewrite.supports();
    for (const auto& [name, head, body] : rewrite.new_subroutines()) {
      const size_t start = out.statements.size();
      if (!append_code(out, body, place, context, 0)) return false;
      const std::string text = print(std::span(out.statements).subspan(start));
      context.subroutines->emplace(name, head + std::string(base::trim(text)));
      out.statements.resize(start);
    }
    return append_code(out, rewrite.finish(), place, context, depth);
  }
  return false;
}

}  // namespace

bool hides_shared_accesses(const Instruction& instruction) {
  return instruction.is("ldmatrix stmatrix wmma mbarrier cp") ||
         (instruction.is("atom red") && instruction.has("add") && instruction.has("f32") &&
          !instruction.has("global"));
}

bool uses_mbarrier(const Instruction& instruction) {
  return instruction.is("mbarrier") || instruction.has("mbarrier") ||
         instruction.has("mbarrier::complete_tx::bytes");
}

bool LowerContext::has(const Instruction& instruction, const Requirement& requirement) const {
  return is_met(requirement, sm, isa) &&
         !(needs_plain_accesses && hides_shared_accesses(instruction)) &&
         !(needs_plain_barriers && uses_mbarrier(instruction));
}

bool RuleSet::imitates_tensor_cores() const {
  const std::span<const rules::Rule> table = rules::rule_table();
  return std::ranges::any_of(table, [&](const rules::Rule& rule) {
    return bits_[&rule - table.data() + kFirstRule] && rule.imitates_tensor_cores;
  });
}

std::vector<std::string> RuleSet::names() const {
  std::vector<std::string> used;
  if (bits_[0]) used.emplace_back("reconvergence");
  if (bits_[1]) used.emplace_back("spilled shared memory");
  if (bits_[2]) used.emplace_back("block width check");
  if (bits_[3]) used.emplace_back("convergence check");
  for (size_t rule = 0; rule < rules::rule_table().size(); ++rule) {
    if (bits_[rule + kFirstRule]) used.emplace_back(rules::rule_table()[rule].name);
  }
  std::ranges::sort(used);
  return used;
}

std::optional<Lowered> lower(std::span<const Instruction> run, const Statement& place,
                             const LowerContext& context) {
  Lowered out;
  if (!lower_into(out, run, place, context, 0)) return std::nullopt;
  return out;
}

std::vector<std::string_view> rule_names() {
  std::vector<std::string_view> names;
  for (const rules::Rule& rule : rules::rule_table()) names.push_back(rule.name);
  return names;
}

}  // namespace anysm::ptx
