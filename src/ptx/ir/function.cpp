#include "ptx/ir/function.hpp"

#include <algorithm>

#include "ptx/index/characters.hpp"
#include "ptx/index/source_lines.hpp"

namespace anysm::ptx {
namespace {

// The place of the first of `marks` outside strings and outside braces that open on the way.
size_t find_mark(std::string_view text, std::string_view marks) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c != ';' && c != '{' && c != '}' && c != '"') continue;
    if (depth == 0 && marks.find(c) != std::string_view::npos) return at;
    if (c == '"') at += std::min(string_length(text.substr(at)), text.size()) - 1;
    depth += static_cast<int>(c == '{') - static_cast<int>(c == '}');
  }
  return text.size();
}

size_t first_word_length(std::string_view text) {
  size_t length = 1;
  while (length < text.size() && is_name_character(text[length])) ++length;
  return length;
}

// Reads the statement that `text` starts with. A missing semicolon is the assembler's to report.
Statement read_statement(std::string_view text, std::string_view file, uint32_t line) {
  const std::string_view word = text.substr(0, first_word_length(text));
  if (word == ".loc") {
    Lexer lexer(text, file, line);
    read_loc(lexer);
    return {Statement::loc, line, 0, {text.data(), lexer.rest().data()}};
  }
  size_t after = word.size();
  while (after < text.size() && is_space(text[after])) ++after;
  if (starts_name(text[0]) && text.substr(after).starts_with(':')) {
    return {Statement::label, line, 0, word};
  }
  size_t length = find_mark(text, ";}");
  if (text.substr(length).starts_with(';')) ++length;
  return {text[0] == '.' ? Statement::directive : Statement::instruction, line, 0,
          text.substr(0, length)};
}

}  // namespace

std::string plain_text(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  while (true) {
    const auto special = std::find_if(text.begin(), text.end(),
                                      [](char c) { return c == '/' || c == '"' || c == '#'; });
    plain.append(text.begin(), special);
    text = {special, text.end()};
    if (text.empty()) return plain;
    const size_t comment = comment_length(text);
    const std::string_view part =
        text.substr(0, text[0] == '"' ? string_length(text) : std::max<size_t>(comment, 1));
    if (comment == 0) {
      for (const char c : part) plain += is_ascii(c) ? c : '?';
    } else if (part.starts_with("/*")) {
      plain.append(" ").append(count_lines(part), '\n');
    }
    text.remove_prefix(part.size());
  }
}

Code::Code(const Index& index, const Piece& piece) : index_(index), text_(plain_text(piece.text)) {
  std::string_view rest = text_;
  uint32_t line = piece.line;
  uint32_t scope = 0;
  const auto add = [&](Statement statement) {
    statement.scope = scope;
    statements_.push_back(statement);
    line += count_lines(statement.text);
    rest.remove_prefix(statement.text.size());
  };
  if (piece.kind == Piece::function)
    add({Statement::head, line, 0, rest.substr(0, find_mark(rest, "{"))});
  while (!rest.empty()) {
    const char c = rest[0];
    if (c == '{') {
      parents_.push_back(scope);
      scope = static_cast<uint32_t>(parents_.size() - 1);
    } else if (c == '}') {
      scope = parents_[scope];
    } else if (!is_space(c) && c != ':') {
      add(read_statement(rest, index.name, line));
      continue;
    }
    line += c == '\n';
    rest.remove_prefix(1);
  }
}

Lexer Code::lexer(const Statement& statement) const {
  Lexer lexer(statement.text, index_.name, statement.line);
  if (is_one_of(lexer.peek().text, ".visible .extern .weak .common")) lexer.next();
  return lexer;
}

}  // namespace anysm::ptx
