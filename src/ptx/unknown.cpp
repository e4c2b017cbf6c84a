#include "ptx/unknown.hpp"

#include "ptx/ir/function.hpp"
#include "ptx/ir/requirements.hpp"
#include "ptx/passes/obstacle.hpp"

namespace anysm::ptx {

std::optional<Cause> first_unknown_instruction(const Module& module) {
  Instruction instruction;
  for (const Piece& piece : module.index().pieces) {
    if (piece.kind != Piece::function) continue;
    const Code code(module.index(), piece);
    for (const Statement& statement : code.statements()) {
      if (statement.kind != Statement::instruction) continue;
      parse_instruction(statement.text, statement.line, instruction);
      if (!requirement_of(instruction).is_known)
        return Cause{statement.line, mnemonic_of(instruction)};
    }
  }
  return std::nullopt;
}

}  // namespace anysm::ptx
