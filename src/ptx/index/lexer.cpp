#include "ptx/index/lexer.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "ptx/index/byte_masks.hpp"
#include "ptx/index/characters.hpp"

namespace anysm::ptx {
namespace {

constexpr size_t kNever = std::string_view::npos;

bool is_line_marker(std::string_view text) {
  return text.starts_with("#line") || (text.size() > 2 && text[1] == ' ' && is_digit(text[2]));
}

// The end of the word whose first character is text[0].
size_t word_length(std::string_view text, Token::Kind kind) {
  size_t at = 1;
  for (; at < text.size(); ++at) {
    if (is_name_character(text[at]) || (kind == Token::number && text[at] == '.')) continue;
    if (kind != Token::directive || !text.substr(at).starts_with("::")) break;
    ++at;
  }
  return at;
}

Token::Kind kind_starting(std::string_view text) {
  if (starts_name(text[0])) return Token::name;
  if (is_digit(text[0])) return Token::number;
  if (text[0] == '"') return Token::string;
  const bool is_directive = text[0] == '.' && text.size() > 1 && is_name_character(text[1]);
  return is_directive ? Token::directive : Token::mark;
}

}  // namespace

std::string Token::describe() const {
  const auto first = static_cast<uint8_t>(text[0]);
  if (first < ' ' || first == 0x7f) return base::format("control character {}", unsigned{first});
  return kind == string ? "a string" : base::format("'{}'", text.substr(0, 60));
}

void fail_at(std::string_view file, uint32_t line, std::string_view cause) {
  throw base::Error(ANYSM_ERROR_BAD_PTX, base::format("{}:{}: {}", file, line, cause),
                    "correct that line, or generate the PTX again (nvcc -ptx)");
}

void fail_cut_off(std::string_view file, uint32_t line, std::string_view what) {
  throw base::Error(ANYSM_ERROR_BAD_PTX,
                    base::format("{}:{}: the PTX is cut off: it ends inside {}", file, line, what),
                    "copy or generate the file again; if it is in memory, check the size given");
}

void fail_non_ascii(std::string_view file, uint32_t line) {
  fail_at(file, line, "a character that is not ASCII stands outside comments and strings");
}

size_t comment_length(std::string_view text) {
  if (text.starts_with("//") || (text.starts_with('#') && is_line_marker(text))) {
    return std::min(text.find('\n'), text.size());
  }
  if (!text.starts_with("/*")) return 0;
  const size_t close = text.find("*/", 2);
  return close == kNever ? kNever : close + 2;
}

size_t string_length(std::string_view text) {
  const size_t close = text.find('"', 1);
  return close == kNever ? kNever : close + 1;
}

uint32_t count_lines(std::string_view text) {
  uint32_t lines = 0;
  while (text.size() >= sizeof(Bytes)) {
    Bytes counts{};  // each may reach 255
    for (int round = 0; round < 255 && text.size() >= sizeof(Bytes); ++round) {
      counts += reinterpret_cast<Bytes>(load_bytes(text.data()) == '\n') & 1;
      text.remove_prefix(sizeof(Bytes));
    }
    for (size_t lane = 0; lane < sizeof(Bytes); ++lane) lines += counts[lane];
  }
  return lines + static_cast<uint32_t>(std::count(text.begin(), text.end(), '\n'));
}

bool parse_integer(std::string_view text, uint64_t& value) {
  if (text.ends_with('U')) text.remove_suffix(1);
  int radix = 10;
  if (text.size() > 1 && text[0] == '0') {
    const char letter = static_cast<char>(text[1] | 0x20);
    radix = letter == 'x' ? 16 : letter == 'b' ? 2 : 8;
    text.remove_prefix(radix == 8 ? 1 : 2);
  }
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value, radix);
  return result.ec == std::errc{} && result.ptr == text.data() + text.size();
}

Token Lexer::read() const {
  std::string_view text = rest_;
  uint32_t line = line_;
  while (!text.empty()) {
    size_t blank = 1;
    if (is_space(text[0])) {
      line += text[0] == '\n';
    } else {
      blank = text[0] == '/' || text[0] == '#' ? comment_length(text) : 0;
      if (blank == 0) break;
      if (blank == kNever) fail_cut_off(file_, line, "a comment");
      line += count_lines(text.substr(0, blank));
    }
    text.remove_prefix(blank);
  }
  if (text.empty()) return {Token::end, text, line};
  if (!is_ascii(text[0])) fail_non_ascii(file_, line);
  const Token::Kind kind = kind_starting(text);
  const size_t length = kind == Token::mark     ? 1
                        : kind == Token::string ? string_length(text)
                                                : word_length(text, kind);
  if (length == kNever) fail_cut_off(file_, line, "a string");
  return {kind, text.substr(0, length), line};
}

const Token& Lexer::peek() {
  if (!has_ahead_) ahead_ = read();
  has_ahead_ = true;
  return ahead_;
}

Token Lexer::next() {
  const Token token = peek();
  const uint32_t inner_lines = token.kind == Token::string ? count_lines(token.text) : 0;
  resume({token.stop(), rest_.data() + rest_.size()}, token.line + inner_lines);
  return token;
}

void Lexer::resume(std::string_view rest, uint32_t line) {
  rest_ = rest;
  line_ = line;
  has_ahead_ = false;
}

bool Lexer::accept(std::string_view text) {
  if (peek().text != text) return false;
  next();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(base::format("'{}'", text));
}

Token Lexer::expect(Token::Kind kind, std::string_view what) {
  if (peek().kind != kind) fail_expecting(what);
  return next();
}

uint64_t Lexer::expect_integer() {
  if (accept("WARP_SZ")) return kWarpSize;
  uint64_t value = 0;
  if (!parse_integer(peek().text, value)) fail_expecting("an integer");
  next();
  return value;
}

void Lexer::skip_parentheses() {
  if (!accept("(")) return;
  for (size_t depth = 1; depth > 0;) {
    if (peek().kind == Token::end) fail_expecting("')'");
    const std::string_view text = next().text;
    if (text == "(") ++depth;
    if (text == ")") --depth;
  }
}

void Lexer::fail_expecting(std::string_view what) {
  const Token found = next();
  if (found.kind == Token::end || rest_.empty()) {
    fail_cut_off(file_, found.line, base::format("a statement, where {} should follow", what));
  }
  fail_at(file_, found.line, base::format("expected {}, not {}", what, found.describe()));
}

}  // namespace anysm::ptx
