#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace anysm::ptx {

/// One instruction, as views of the text that it was parsed from.
struct Instruction {
  std::string_view guard;                   // "", "%p" or "!%p"
  std::string_view opcode;                  // "atom"
  std::vector<std::string_view> modifiers;  // "global", "add", "L2::128B"
  std::vector<std::string_view> operands;   // "%r1|%p1", "[%rd1+4]", "{%f1, %f2}"
  uint32_t line = 0;

  bool has(std::string_view modifier) const;
};

/// Splits one instruction, with its semicolon or without. The text has no label and no comments.
/// It never fails: text that is no instruction gives an opcode that no table knows.
Instruction parse_instruction(std::string_view text, uint32_t line = 0);
/// The same, reusing the memory of `into`.
void parse_instruction(std::string_view text, uint32_t line, Instruction& into);

}  // namespace anysm::ptx
