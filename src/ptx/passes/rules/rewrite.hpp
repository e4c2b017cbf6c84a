#pragma once

#include <concepts>
#include <functional>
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

// What every rule is written with: taking modifiers, and emitting templates of PTX.
namespace anysm::ptx::rules {

using Words = std::initializer_list<std::string_view>;

/// An argument of a template: text, a letter or an integer.
class Argument {
 public:
  explicit Argument(std::string_view text) : text_(text) {}
  explicit Argument(char letter) : made_(1, letter) {}
  template <std::integral Integer>
  explicit Argument(Integer number) : made_(std::to_string(number)) {}

  std::string_view text() const { return made_.empty() ? text_ : made_; }

 private:
  std::string_view text_;
  std::string made_;
};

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
  std::string_view opcode() const { return instruction_.opcode(); }
  std::span<const Operand> operands() const { return instruction_.operands; }
  int goal_sm() const { return context_.sm.number; }
  bool is_in_kernel() const { return context_.function.is_kernel(); }
  int fragment_sm() const { return context_.fragment_sm; }
  /// Whether the goal has an instruction, such as "atom.cas.b16".
  bool goal_has(std::string_view text) const;
  bool goal_has_clusters() const { return goal_has("fence.acq_rel.cluster"); }
  /// The width of one of the new registers or of the run's: 1 for a predicate, and 0 for any other
  /// text.
  int register_bits(std::string_view name) const;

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
    expand(code, {Argument(arguments)...});
  }
  /// Moves `value` to a destination, unless that is absent or `_`.
  void set_result(std::string_view type, std::string_view destination, std::string_view value);

  /// Asks a later pass for something that the code names: `name` is declared by that pass.
  void rely_on(Support support, const Name& name);
  Supports supports() const { return supports_; }

  /// Whether the same code is needed in so many places that it should be a subroutine.
  bool is_repeated() const { return context_.subroutines != nullptr; }
  /// Calls a function that replaces the registers `results`, given them and `others`. They all have
  /// `bits` bits. `write` emits its body, with registers in place of those, in the same order; it
  /// is asked once for each `key`, which must tell all that the body depends on.
  using Body = std::function<void(Rewrite&, std::span<const std::string>)>;
  void call(std::string_view key, int bits, std::span<const std::string> results,
            std::span<const std::string> others, const Body& write);

  /// A function that `call` has written, and whose body is yet to be lowered.
  struct Subroutine {
    std::string name;
    std::string head;
    std::string body;
  };
  const std::vector<Subroutine>& new_subroutines() const { return new_subroutines_; }

  /// The code in its own scope, with its declarations, and under the instruction's guard.
  std::string finish();

 private:
  std::string open_scope() const;
  void expand(std::string_view code, std::initializer_list<Argument> arguments);
  std::string_view value_of(std::string_view name) const;
  void append_local(std::string_view name, std::string& text);

  std::span<const Instruction> run_;
  const Instruction& instruction_;
  const LowerContext& context_;
  std::string prefix_;
  std::vector<std::string_view> modifiers_;
  std::vector<std::pair<std::string_view, std::string>> values_;
  std::set<std::string, std::less<>> locals_;  // without the prefix
  std::string code_;
  size_t statement_count_ = 0;
  Supports supports_ = 0;
  std::vector<Subroutine> new_subroutines_;
};

}  // namespace anysm::ptx::rules
