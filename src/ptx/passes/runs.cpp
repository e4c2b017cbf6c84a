#include "ptx/passes/runs.hpp"

#include <algorithm>

#include "ptx/index/characters.hpp"
#include "ptx/passes/rules/lower.hpp"

namespace anysm::ptx {
namespace {

// Only the first operand is ever written, and not if it is an address.
bool may_be_written(const Instruction& instruction, size_t operand) {
  return operand == 0 && !instruction.operands[0].starts_with('[');
}

bool awaits_copies(const Instruction& instruction) {
  return instruction.opcode == "mbarrier" ||
         (instruction.opcode == "cp" && !instruction.has("commit_group") &&
          longest_run(instruction) == 1);
}

}  // namespace

bool Run::may_pass(const Instruction& other) const {
  if (is_empty()) return true;
  if (is_one_of(other.opcode, "bra brx call ret exit trap bar barrier")) return false;
  if (instructions_[0].opcode == "cp" && awaits_copies(other)) return false;
  bool clashes = false;
  for (size_t at = 0; at < other.operands.size(); ++at) {
    const bool writes = may_be_written(other, at);
    for_each_name(other.operands[at], [&](std::string_view name) {
      clashes |= written_.contains(name) || (writes && read_.contains(name));
    });
  }
  return !clashes;
}

bool Run::may_take(const Instruction& instruction, size_t statement, const Scopes& scopes) const {
  if (is_empty()) return true;
  const Instruction& first = instructions_[0];
  if (first.opcode != instruction.opcode || first.modifiers != instruction.modifiers ||
      instructions_.size() >= longest_run(instruction)) {
    return false;
  }
  const auto means_the_same = [&](std::string_view name) {
    return scopes.find(name, statements_.back()) == scopes.find(name, statement);
  };
  return std::all_of(read_.begin(), read_.end(), means_the_same) &&
         std::all_of(written_.begin(), written_.end(), means_the_same);
}

void Run::add(const Instruction& instruction, size_t statement) {
  instructions_.push_back(instruction);
  statements_.push_back(statement);
  for (size_t at = 0; at < instruction.operands.size(); ++at) {
    auto& names = may_be_written(instruction, at) ? written_ : read_;
    for_each_name(instruction.operands[at], [&](std::string_view name) { names.insert(name); });
  }
}

}  // namespace anysm::ptx
