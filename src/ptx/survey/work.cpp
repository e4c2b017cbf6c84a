#include "ptx/survey/work.hpp"

#include <algorithm>
#include <vector>

#include "ptx/index/characters.hpp"
#include "ptx/ir/function.hpp"
#include "ptx/ir/instruction.hpp"
#include "ptx/ir/requirements.hpp"

namespace anysm::ptx {
namespace {

template <class Test>
bool has_instruction(const Index& index, const Symbol& symbol, Test test) {
  Instruction instruction;
  for (const PieceId piece : symbol.pieces) {
    if (index.pieces[piece].kind != Piece::function) continue;
    const Code code(index, index.pieces[piece]);
    for (const Statement& statement : code.statements()) {
      if (statement.kind != Statement::instruction) continue;
      parse_instruction(statement.text, statement.line, instruction);
      if (test(instruction)) return true;
    }
  }
  return false;
}

// With -G, a function keeps its variables at generic addresses from %SP on.
bool may_write_outside(const Instruction& instruction) {
  if (instruction.opcode == "st") {
    return !instruction.has("local") && !instruction.has("param") && !instruction.has("shared") &&
           (instruction.operands.empty() || !instruction.operands[0].starts_with("[%SP"));
  }
  if (instruction.opcode == "wmma") return instruction.has("store");
  return is_one_of(instruction.opcode, "atom red sust sured cp multimem tensormap discard") ||
         !requirement_of(instruction).is_known;
}

void append_without_counters(std::string_view text, std::string& code) {
  for (size_t at = 0; at < text.size(); ++at) {
    code += text[at];
    if (!code.ends_with("$L__BB") && !code.ends_with("__local_depot") && !code.ends_with("$str$") &&
        !code.ends_with("__unnamed_") && !code.ends_with("prototype_") && !code.ends_with("_SM_")) {
      continue;
    }
    while (at + 1 < text.size() && is_digit(text[at + 1])) ++at;
  }
}

std::string comparable_code_of(const Index& index, std::span<const SymbolId> roots) {
  std::string comparable;
  for (const SymbolId id : index.reach(roots)) {
    for (const PieceId piece : index.symbols[id].pieces) {
      const Code code(index, index.pieces[piece]);
      for (const Statement& statement : code.statements()) {
        if (statement.kind != Statement::loc) append_without_counters(statement.text, comparable);
      }
    }
  }
  return comparable;
}

}  // namespace

Work work_of(const Module& module, size_t kernel) {
  const Index& index = module.index();
  bool prints = false;
  bool fails = false;
  for (const SymbolId id : index.reach({&index.kernel_symbols.at(kernel), 1})) {
    const Symbol& symbol = index.symbols[id];
    if (symbol.kind == Symbol::variable) continue;
    prints |= symbol.name == "vprintf";
    fails |= symbol.name == "__assertfail";
    const bool is_unknown =
        !symbol.is_defined && symbol.name != "vprintf" && symbol.name != "__assertfail";
    const bool writes = has_instruction(index, symbol, [&](const Instruction& instruction) {
      fails |= instruction.opcode == "trap" || instruction.opcode == "brkpt";
      return may_write_outside(instruction);
    });
    if (writes || is_unknown || symbol.calls_indirectly) return Work::writes;
  }
  return prints && !fails ? Work::prints : Work::none;
}

bool has_idle_kernel(const Module& module) {
  for (size_t kernel = 0; kernel < module.kernels().size(); ++kernel) {
    if (work_of(module, kernel) == Work::none) return true;
  }
  return false;
}

std::string comparable_code(const Module& module, size_t kernel) {
  return comparable_code_of(module.index(), {&module.index().kernel_symbols.at(kernel), 1});
}

std::string comparable_code(const Module& module) {
  const Index& index = module.index();
  std::vector<SymbolId> roots = index.linkable();
  roots.insert(roots.end(), index.kernel_symbols.begin(), index.kernel_symbols.end());
  std::ranges::copy_if(index.variable_symbols, std::back_inserter(roots),
                       [&](SymbolId id) { return index.symbols[id].is_state; });
  return comparable_code_of(index, roots);
}

bool needs_threads_in_step(const Module& module) {
  const Index& index = module.index();
  const auto is_old = [](const Instruction& instruction) {
    return is_one_of(instruction.opcode, "shfl vote") && !instruction.has("sync");
  };
  return std::ranges::any_of(
      index.symbols, [&](const Symbol& symbol) { return has_instruction(index, symbol, is_old); });
}

}  // namespace anysm::ptx
