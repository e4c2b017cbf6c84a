#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/strings.hpp"
#include "ptx/passes/rules/lower.hpp"

namespace anysm::ptx::rules {

using Words = std::initializer_list<std::string_view>;

/// What a rule works on: one instruction to take apart, and the code that replaces it.
///
/// A rule takes the modifiers that it understands. If any is left over, its code is not used, so
/// a modifier from a later ISA can never be ignored. The instruction's guard is not the rule's
/// concern. A destination may be a source too, so a rule writes destinations last.
class Rewrite {
 public:
  /// `prefix` begins every new name, and occurs nowhere in the run.
  Rewrite(std::span<const Instruction> run, const LowerContext& context, std::string prefix);

  const Instruction& instruction() const { return instruction_; }
  /// The instruction; for a rule that takes runs, also those that differ from it only in operands.
  std::span<const Instruction> run() const { return run_; }
  std::string_view opcode() const { return instruction_.opcode; }
  const std::vector<std::string_view>& operands() const { return instruction_.operands; }
  int goal_sm() const { return context_.sm.number; }
  bool is_in_kernel() const { return context_.is_in_kernel; }
  int fragment_sm() const { return context_.fragment_sm; }
  /// Whether the goal has an instruction, such as "atom.cas.b16".
  bool goal_has(std::string_view text) const;
  /// Knows the new registers as well as the module's names.
  std::optional<NameKind> kind_of(std::string_view name) const;

  bool take(std::string_view modifier);
  /// The first modifier, in the instruction's order, that is one of `choices`; empty if none is.
  std::string_view take_any(Words choices);
  /// The same with its dot, ready to be passed on.
  std::string take_option(Words choices);
  /// All that are left, with their dots.
  std::string take_rest();
  bool has_taken_all() const { return modifiers_.empty(); }

  /// Calls the operands `$name`, in order. False if the instruction has more or fewer.
  bool name_operands(Words names);
  void let(std::string_view name, std::string_view value);
  /// A new name of one of the kinds below: 'r', 'h', 'd', 'p' or 'L'.
  std::string fresh(char kind);

  /// Appends statements, which may themselves need lowering. In `code`,
  ///   $name                  is an operand or a value from let(), and $1 to $9 are `arguments`;
  ///   %r_x, %h_x, %d_x, %p_x are new registers (.b32, .b16, .b64, .pred), declared by their use;
  ///   %L_x                   is a new label.
  template <class... Arguments>
  void emit(std::string_view code, const Arguments&... arguments) {
    expand(code, {base::format("{}", arguments)...});
  }
  /// Moves `value` to a destination, unless that is absent or `_`.
  void set_result(std::string_view type, std::string_view destination, std::string_view value);

  /// Instructions and pragmas without their semicolons, and labels with their colons.
  const std::vector<std::string>& statements() const { return statements_; }
  /// The `.reg` statements for the new registers.
  std::string declarations() const;

 private:
  void expand(std::string_view code, const std::vector<std::string>& arguments);
  std::string_view value_of(std::string_view name) const;
  std::string local_name(std::string_view name);

  std::span<const Instruction> run_;
  const Instruction& instruction_;
  const LowerContext& context_;
  std::string prefix_;
  std::vector<std::string_view> modifiers_;
  std::vector<std::pair<std::string_view, std::string>> values_;
  std::set<std::string, std::less<>> locals_;  // without the prefix
  std::vector<std::string> statements_;
};

}  // namespace anysm::ptx::rules
