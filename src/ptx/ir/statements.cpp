#include "ptx/ir/statements.hpp"

#include "ptx/index/lexer.hpp"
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

// Reads the statement that `text` starts with. A missing semicolon is the assembler's to report.
Statement take_statement(std::string_view& text, std::string_view file, uint32_t line) {
  Statement statement{.line = line};
  size_t length = 1;
  if (text[0] == '{' || text[0] == '}') {
    statement.kind = text[0] == '{' ? Statement::open : Statement::close;
  } else {
    while (length < text.size() && is_name_character(text[length])) ++length;
    size_t after = length;
    while (after < text.size() && is_space(text[after])) ++after;
    if (starts_name(text[0]) && text.substr(after).starts_with(':')) {
      statement.kind = Statement::label;
      statement.text = text.substr(0, length);
      text.remove_prefix(after + 1);
      return statement;
    }
    if (text.substr(0, length) == ".loc") {
      Lexer lexer(text, file, line);
      read_loc(lexer);
      statement.kind = Statement::loc;
      length = lexer.rest().data() - text.data();
    } else {
      statement.kind = text[0] == '.' ? Statement::directive : Statement::operation;
      length = find_mark(text, ";}");
      if (text.substr(length).starts_with(';')) ++length;
    }
  }
  statement.text = text.substr(0, length);
  text.remove_prefix(length);
  return statement;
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

void split_statements(std::string_view text, bool has_head, std::string_view file, uint32_t line,
                      std::vector<Statement>& statements) {
  if (has_head) {
    const std::string_view head = trim_spaces(text.substr(0, find_mark(text, "{")));
    statements.push_back({.kind = Statement::head, .line = line, .text = head});
    line += count_lines(head);
    text.remove_prefix(head.size());
  }
  while (true) {
    const char* indent = text.data();
    for (; !text.empty() && is_space(text[0]); text.remove_prefix(1)) {
      if (text[0] != '\n') continue;
      indent = text.data() + 1;
      ++line;
    }
    if (text.empty()) return;
    const char* const start = text.data();
    statements.push_back(take_statement(text, file, line));
    statements.back().indent = {indent, start};
    for (std::string_view taken(start, text.data()); taken.find('\n') != std::string_view::npos;
         ++line)
      take_word(taken, '\n');
  }
}

}  // namespace anysm::ptx
