#include "ptx/ir/function.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "ptx/index/source_lines.hpp"
#include "ptx/ir/parse_instruction.hpp"

namespace anysm::ptx {

Function::Function(const Index& index, const Piece& piece, Mnemonics& mnemonics)
    : index_(index), mnemonics_(mnemonics), text_(plain_text(piece.text)), names_(index, memory_) {
  const bool is_function = piece.kind == Piece::function;
  if (is_function) statements_.reserve(count_lines(text_) + 1);
  split_statements(text_, is_function, index.name, piece.line, statements_);
  for (uint32_t at = 0; at < statements_.size(); ++at) statements_[at].origin = at;
  if (is_function) declare(statements_, 0);
  parse_instructions(statements_);
}

std::string_view Function::keep(std::string_view text) {
  char* const copy = static_cast<char*>(memory_.allocate(text.size() + 1, 1));
  return {copy, std::ranges::copy(text, copy).out};
}

void Function::declare(std::span<Statement> statements, uint32_t scope) {
  for (Statement& statement : statements) {
    if (statement.kind == Statement::open) scope = names_.add_scope(scope);
    statement.scope = scope;
    if (statement.kind == Statement::close) {
      scope = names_.parent_of(scope);
    } else if (statement.kind == Statement::label) {
      statement.name =
          names_.declare({.text = statement.text, .kind = Name::label, .scope = scope});
    } else if (statement.kind == Statement::head || statement.kind == Statement::directive) {
      Lexer tokens = lexer(statement);
      std::vector<Declared> all;
      if (statement.kind == Statement::head) {
        signature_ = read_signature(tokens);
        all = signature_.parameters;
        all.insert(all.end(), signature_.results.begin(), signature_.results.end());
      } else if (is_state_space(tokens.peek().text)) {
        all = read_declarations(tokens);
      }
      for (const Declared& one : all) {
        const Space space = space_named(one.space);
        names_.declare(
            {one.name, Name::local, space, one.type, scope, statement.origin, 0, one.range});
        if (space == Space::shared && !one.is_open) shared_bytes_ += one.size();
      }
    }
  }
}

void Function::parse_instructions(std::span<Statement> statements) {
  for (Statement& statement : statements) {
    if (statement.kind != Statement::operation) continue;
    statement.instruction = parse_instruction(statement, mnemonics_, names_, memory_);
    // A pass writes for the goal, and not for the module's own target.
    statement.instruction.requirement =
        &requirement_of(statement.instruction, statement.is_added ? arch::Sm{} : index_.target);
  }
}

std::vector<Statement> Function::split_at(std::string_view text, const Statement& place) {
  std::vector<Statement> added;
  split_statements(keep(text), false, index_.name, place.line, added);
  for (Statement& statement : added) {
    statement.is_added = true;
    statement.line = place.line;
    statement.indent = &statement == added.data() && !place.indent.empty() ? place.indent : " ";
    statement.origin = place.origin;
  }
  declare(added, place.scope);
  return added;
}

std::vector<Statement> Function::parse(std::string_view text, const Statement& place) {
  std::vector<Statement> added = split_at(text, place);
  parse_instructions(added);
  return added;
}

void Function::splice(std::vector<Splice> splices) {
  if (splices.empty()) return;
  std::ranges::stable_sort(splices, {},
                           [](const Splice& one) { return std::pair(one.begin, one.end); });
  size_t count = statements_.size();
  for (const Splice& one : splices) count += one.statements.size();
  std::vector<Statement> all;
  all.reserve(count);
  const Statement* copied = statements_.data();
  for (const Splice& one : splices) {
    all.insert(all.end(), copied, std::as_const(statements_).data() + one.begin);
    all.insert(all.end(), one.statements.begin(), one.statements.end());
    copied = statements_.data() + one.end;
  }
  all.insert(all.end(), copied, std::as_const(statements_).data() + statements_.size());
  statements_ = std::move(all);
  ++version_;
}

void Function::edit(std::span<const Edit> edits) {
  std::vector<Splice> splices;
  for (const Edit& edit : edits) {
    const size_t at = edit.place == Edit::body_start ? 1
                      : edit.place == Edit::body_end ? statements_.size() - 1
                                                     : edit.statement;
    const bool follows = edit.place == Edit::body_start || edit.place == Edit::after;
    splices.push_back({follows ? at + 1 : at, follows || edit.place == Edit::instead ? at + 1 : at,
                       split_at(edit.text, statements_.at(at))});
  }
  for (Splice& one : splices) parse_instructions(one.statements);
  splice(std::move(splices));
}

void Function::respell(size_t statement, std::string_view text) {
  statements_.at(statement).text = keep(text);
}

Lexer Function::lexer(const Statement& statement) const {
  Lexer tokens(statement.text, index_.name, statement.line);
  if (is_one_of(tokens.peek().text, ".visible .extern .weak .common")) tokens.next();
  return tokens;
}

std::string Function::source_of(size_t statement) const {
  // The position that a call was inlined at has an earlier .loc, which says where that one was.
  std::optional<SourcePosition> position;
  while (statement-- > 0) {
    if (statements_[statement].kind != Statement::loc) continue;
    Lexer tokens = lexer(statements_[statement]);
    const Loc loc = read_loc(tokens);
    if (position ? loc.position != *position : loc.position.line == 0) continue;
    position = loc.inlined_at.value_or(loc.position);
    if (!loc.inlined_at) break;
  }
  if (!position) return {};
  const auto file = index_.source_files.find(position->file);
  if (file == index_.source_files.end()) return {};
  return base::format("{}:{}", file->second, position->line);
}

}  // namespace anysm::ptx
