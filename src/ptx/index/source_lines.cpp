#include "ptx/index/source_lines.hpp"

#include "base/strings.hpp"

namespace anysm::ptx {
namespace {

SourcePosition read_position(Lexer& lexer) {
  return {lexer.expect_integer(), lexer.expect_integer(), lexer.expect_integer()};
}

}  // namespace

Loc read_loc(Lexer& lexer) {
  lexer.next();
  Loc loc{read_position(lexer)};
  while (lexer.accept(",")) {
    if (lexer.accept("inlined_at")) {
      loc.inlined_at = read_position(lexer);
      continue;
    }
    lexer.expect("function_name");
    const Token label = lexer.next();
    if (lexer.accept("+")) lexer.expect_integer();
    loc.function_name = {label.begin(), lexer.rest().data()};
  }
  return loc;
}

std::pair<uint64_t, std::string_view> read_file_directive(Lexer& lexer) {
  lexer.next();
  const uint64_t number = lexer.expect_integer();
  std::string_view path = lexer.expect(Token::string, "a path in quotes").text;
  if (lexer.peek().kind == Token::string) path = lexer.next().text;  // clang puts the folder first
  while (lexer.accept(",")) lexer.expect_integer();
  return {number, path.substr(1, path.size() - 2)};
}

std::string source_of(const Code& code, size_t statement) {
  // The position that a call was inlined at has an earlier .loc, which says where that one was.
  std::optional<SourcePosition> position;
  while (statement-- > 0) {
    if (code.statements()[statement].kind != Statement::loc) continue;
    Lexer lexer = code.lexer(code.statements()[statement]);
    const Loc loc = read_loc(lexer);
    if (position ? loc.position != *position : loc.position.line == 0) continue;
    position = loc.inlined_at.value_or(loc.position);
    if (!loc.inlined_at) break;
  }
  if (!position) return {};
  const auto file = code.index().source_files.find(position->file);
  if (file == code.index().source_files.end()) return {};
  return base::format("{}:{}", file->second, position->line);
}

}  // namespace anysm::ptx
