#include "ptx/ir/instruction.hpp"

#include <algorithm>

#include "ptx/index/characters.hpp"

namespace anysm::ptx {
namespace {

std::string_view take_name(std::string_view& text) {
  size_t end = text.starts_with('%') ? 1 : 0;
  while (end < text.size() && (is_name_character(text[end]) || text[end] == ':')) ++end;
  const std::string_view name = text.substr(0, end);
  text = trim_spaces(text.substr(end));
  return name;
}

std::string_view take_guard(std::string_view& text) {
  if (!text.starts_with('@')) return {};
  text = trim_spaces(text.substr(1));
  const char* const start = text.data();
  if (text.starts_with('!')) text = trim_spaces(text.substr(1));
  const std::string_view predicate = take_name(text);
  return {start, predicate.data() + predicate.size()};
}

void split_operands(std::string_view text, std::vector<std::string_view>& operands) {
  if (text.empty()) return;
  int depth = 0;
  size_t start = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '(' || c == '[' || c == '{') {
      ++depth;
    } else if (c == ')' || c == ']' || c == '}') {
      --depth;
    } else if (c == ',' && depth == 0) {
      operands.push_back(trim_spaces(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  operands.push_back(trim_spaces(text.substr(start)));
}

}  // namespace

bool Instruction::has(std::string_view modifier) const {
  return std::find(modifiers.begin(), modifiers.end(), modifier) != modifiers.end();
}

void parse_instruction(std::string_view text, uint32_t line, Instruction& into) {
  text = trim_spaces(text);
  if (text.ends_with(';')) text = trim_spaces(text.substr(0, text.size() - 1));
  into.line = line;
  into.guard = take_guard(text);
  into.opcode = take_name(text);
  into.modifiers.clear();
  while (text.starts_with('.')) {
    text.remove_prefix(1);
    into.modifiers.push_back(take_name(text));
  }
  into.operands.clear();
  split_operands(text, into.operands);
}

Instruction parse_instruction(std::string_view text, uint32_t line) {
  Instruction instruction;
  parse_instruction(text, line, instruction);
  return instruction;
}

}  // namespace anysm::ptx
