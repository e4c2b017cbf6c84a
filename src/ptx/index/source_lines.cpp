#include "ptx/index/source_lines.hpp"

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

}  // namespace anysm::ptx
