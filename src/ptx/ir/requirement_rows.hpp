#pragma once

#include <span>
#include <string_view>

// The SM and the ISA that each form of an instruction needs. Tests check them against the real
// assemblers.
namespace anysm::ptx {

/// An instruction needs the most that any matching row asks for.
struct RequirementRow {
  /// Space-separated; "*" is any.
  std::string_view opcodes;
  /// Space-separated terms, all of which must hold. "a|b": it has one of these modifiers.
  /// "!a|b": it has none. These count as modifiers too:
  ///   #N        it has N operands
  ///   #paired   its result is `d|p`
  ///   #sink     its result is `_`
  ///   #ignore   its fourth operand is a predicate
  ///   #unified  an address has `.unified`
  ///   #from-T   its last modifier is T, for bf16, bf16x2 and f16x2
  std::string_view pattern;
  int sm;
  int isa;  // 78 for 7.8
  /// The first row with the highest SM names the feature. Empty: the opcode.
  std::string_view feature{};
  /// The last matching row that has one decides.
  std::string_view only_on{};
};

struct SpecialRegisterRow {
  std::string_view prefix;
  int sm;
  int isa;
  std::string_view feature{};  // empty: the prefix
};

std::span<const RequirementRow> requirement_rows();
std::span<const SpecialRegisterRow> special_register_rows();
/// Space-separated modifiers that exist. Those that a row names need not be here.
std::string_view plain_modifiers();

}  // namespace anysm::ptx
