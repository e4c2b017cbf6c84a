#include "ptx/survey/work.hpp"

#include <algorithm>
#include <vector>

#include "ptx/ir/function.hpp"

namespace anysm::ptx {
namespace {

// With -G, a function keeps its variables at generic addresses from %SP on.
bool may_write_outside(const Instruction& instruction) {
  if (instruction.is("st")) {
    return !instruction.has("local") && !instruction.has("param") && !instruction.has("shared") &&
           (instruction.operands.empty() || !instruction.operands[0].text.starts_with("[%SP"));
  }
  if (instruction.is("wmma")) return instruction.has("store");
  return instruction.has(writes_unseen) || !instruction.requirement->is_known;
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
      const std::string text = plain_text(index.pieces[piece].text);
      std::vector<Statement> statements;
      split_statements(text, index.pieces[piece].kind == Piece::function, index.name,
                       index.pieces[piece].line, statements);
      for (const Statement& statement : statements) {
        if (statement.kind != Statement::loc) append_without_counters(statement.text, comparable);
      }
    }
  }
  return comparable;
}

}  // namespace

Work work_of(const Module& module, size_t kernel) {
  const Index& index = module.index();
  Mnemonics mnemonics;
  bool prints = false;
  bool fails = false;
  for (const SymbolId id : index.reach({&index.kernel_symbols.at(kernel), 1})) {
    const Symbol& symbol = index.symbols[id];
    if (symbol.kind == Symbol::variable) continue;
    prints |= symbol.name == "vprintf";
    fails |= symbol.name == "__assertfail";
    const bool is_unknown =
        !symbol.is_defined && symbol.name != "vprintf" && symbol.name != "__assertfail";
    if (is_unknown || symbol.calls_indirectly) return Work::writes;
    for (const PieceId piece : symbol.pieces) {
      const Function function(index, index.pieces[piece], mnemonics);
      for (const Statement& statement : function.statements()) {
        if (statement.kind != Statement::operation) continue;
        if (may_write_outside(statement.instruction)) return Work::writes;
        fails |= statement.instruction.is("trap brkpt");
      }
    }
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
  Mnemonics mnemonics;
  const auto is_old = [](const Mnemonic& mnemonic, uint32_t /*line*/) {
    return Opcodes("shfl vote").has(mnemonic.opcode) && !mnemonic.has("sync");
  };
  return std::ranges::any_of(index.pieces, [&](const Piece& piece) {
    const auto mentions = [&](const char* word) {
      return piece.text.find(word) != std::string_view::npos;
    };
    return (mentions("shfl") || mentions("vote")) && has_mnemonic(index, piece, mnemonics, is_old);
  });
}

}  // namespace anysm::ptx
