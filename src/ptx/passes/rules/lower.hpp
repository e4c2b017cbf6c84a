#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "arch/sm.hpp"
#include "arch/versions.hpp"
#include "ptx/ir/instruction.hpp"
#include "ptx/ir/requirements.hpp"

namespace anysm::ptx {

/// How a name was declared, without the dots: {"reg", "b32"}, {"reg", "pred"}, {"shared", "b8"}.
struct NameKind {
  std::string space;
  std::string type;
};

struct LowerContext {
  arch::Sm sm;    // what the output's `.target` will say
  arch::Isa isa;  // what the output's `.version` will say
  /// The declaration that a register or variable has where the instruction stands (the innermost
  /// scope wins, and `%r<9>` declares `%r3`); nothing for any other text. Rules ask seldom: about
  /// the base of an address, and about operands whose width the instruction does not fix.
  std::function<std::optional<NameKind>(std::string_view name)> kind_of;
  bool is_in_kernel = false;
  /// The SM whose layout of `wmma` fragments the code expects.
  int fragment_sm = 80;
};

struct Lowered {
  /// Takes the place of the whole statement, from its guard to its semicolon. It is one line, so
  /// line numbers stay, and one `{ }` scope, whose names hide none that the instruction uses.
  std::string text;
  /// The rules used, each once, the instruction's own first. The text is static.
  std::vector<std::string_view> rules;
  /// The highest SM and ISA that its instructions need.
  Requirement requirement{};
};

/// Rewrites an instruction that the goal's SM or ISA lacks into ones that it has. Nothing if there
/// is no faithful replacement, or if the instruction is malformed. Whether the code around it is
/// safe without independent thread scheduling is the caller's question.
std::optional<Lowered> lower(const Instruction& instruction, const LowerContext& context);
/// The same for a run: instructions with one mnemonic and no guard, none of which reads or writes
/// what another writes. The text stands for all of them.
std::optional<Lowered> lower(std::span<const Instruction> run, const LowerContext& context);
/// How many instructions like this one a run may have; 1 if nothing is gained by joining them.
size_t longest_run(const Instruction& instruction);

/// The names of all rules, in the order in which they are tried.
std::vector<std::string_view> rule_names();

}  // namespace anysm::ptx
