#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Cuts PTX into tokens, for its header and its declarations.
namespace anysm::ptx {

/// What `WARP_SZ` stands for.
inline constexpr uint32_t kWarpSize = 32;

struct Token {
  enum Kind : uint8_t { end, name, directive, number, string, mark };
  Kind kind = end;
  std::string_view text;  // a directive keeps its dot, and a string its quotes
  uint32_t line = 0;

  /// For a message: in quotes and not too long, or the code of a control character.
  std::string describe() const;
  const char* begin() const { return text.data(); }
  const char* stop() const { return text.data() + text.size(); }
};

/// Throws Error (bad_ptx).
[[noreturn]] void fail_at(std::string_view file, uint32_t line, std::string_view cause);
/// The same, for a file that ends inside `what`, which begins on `line`.
[[noreturn]] void fail_cut_off(std::string_view file, uint32_t line, std::string_view what);
[[noreturn]] void fail_non_ascii(std::string_view file, uint32_t line);

/// If `text` starts with a comment or a preprocessor's line marker, its length without the final
/// line end; otherwise 0. It is npos for a comment that never ends.
size_t comment_length(std::string_view text);
/// The length of the string that `text` starts with; npos if it never ends. PTX has no escapes.
size_t string_length(std::string_view text);
uint32_t count_lines(std::string_view text);
/// An integer in any of PTX's bases. False if `text` is none.
bool parse_integer(std::string_view text, uint64_t& value);

/// Splits PTX into tokens. It reads no further than it is asked to, so that a faster scanner can
/// take over at rest(). Every failure is an Error (bad_ptx) with the file and line.
class Lexer {
 public:
  Lexer(std::string_view text, std::string_view file, uint32_t line)
      : rest_(text), file_(file), line_(line) {}

  const Token& peek();
  Token next();
  /// Takes the next token if it has this text.
  bool accept(std::string_view text);
  void expect(std::string_view text);
  /// `what` is for the message: "a name".
  Token expect(Token::Kind kind, std::string_view what);
  uint64_t expect_integer();
  /// Skips from an opening parenthesis, if one is next, to its partner.
  void skip_parentheses();
  [[noreturn]] void fail_expecting(std::string_view what);

  /// What follows the last token taken, and the line where that starts.
  std::string_view rest() const { return rest_; }
  uint32_t line() const { return line_; }
  std::string_view file() const { return file_; }
  void resume(std::string_view rest, uint32_t line);

 private:
  Token read() const;

  std::string_view rest_;
  std::string_view file_;
  uint32_t line_;
  Token ahead_;
  bool has_ahead_ = false;
};

}  // namespace anysm::ptx
