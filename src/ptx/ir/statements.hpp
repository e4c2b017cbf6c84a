#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/index/index.hpp"
#include "ptx/ir/instruction.hpp"

// Splits PTX into statements. That is the first step of parsing a Function, and all that a survey
// of mnemonics needs.
namespace anysm::ptx {

struct Statement {
  enum Kind : uint8_t {
    head,  // a function, up to its body
    open,
    close,
    label,  // the text is the name alone
    loc,
    directive,
    operation,  // an instruction
  };

  Kind kind = operation;
  bool is_added = false;  // by a pass
  bool is_dropped = false;
  uint32_t line = 0;  // in the module; an added one has that of the place where it stands
  std::string_view indent{};
  std::string_view text{};  // with its semicolon

  // A Function fills these in.
  uint32_t scope = 0;  // 0 for the head; each `{` makes a new one
  uint32_t origin =
      0;  // its place in the function as written, or that of the place where it stands
  Instruction instruction{};
  const Name* name = nullptr;  // of a label
};

/// The text without comments and with `?` for each byte that is not ASCII. Lines stay.
std::string plain_text(std::string_view text);

/// Appends the statements of plain text that starts on `line` of `file`.
void split_statements(std::string_view text, bool has_head, std::string_view file, uint32_t line,
                      std::vector<Statement>& statements);

/// Whether `test` holds for the mnemonic and the line of any instruction of the piece.
template <class Test>
bool has_mnemonic(const Index& index, const Piece& piece, Mnemonics& mnemonics, Test test) {
  if (piece.kind != Piece::function) return false;
  const std::string text = plain_text(piece.text);
  std::vector<Statement> statements;
  split_statements(text, true, index.name, piece.line, statements);
  return std::ranges::any_of(statements, [&](const Statement& statement) {
    std::string_view rest = statement.text;
    take_guard(rest);
    return statement.kind == Statement::operation && test(mnemonics.take(rest), statement.line);
  });
}

}  // namespace anysm::ptx
