#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/index/index.hpp"
#include "ptx/index/lexer.hpp"

namespace anysm::ptx {

struct Statement {
  enum Kind : uint8_t {
    head,   // a function, up to its body
    label,  // the text is the name alone
    loc,
    directive,
    instruction,
  };
  Kind kind = instruction;
  uint32_t line = 0;
  uint32_t scope = 0;     // 0 for the head; each `{` makes a new one
  std::string_view text;  // with its semicolon
};

/// The text without comments and with `?` for each byte that is not ASCII. Lines stay.
std::string plain_text(std::string_view text);

/// A piece as plain text, split into statements.
class Code {
 public:
  Code(const Index& index, const Piece& piece);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;

  const Index& index() const { return index_; }
  const std::string& text() const { return text_; }
  const std::vector<Statement>& statements() const { return statements_; }
  uint32_t parent_of(uint32_t scope) const { return parents_[scope]; }
  /// A lexer for one statement, past any linkage.
  Lexer lexer(const Statement& statement) const;

 private:
  const Index& index_;
  std::string text_;
  std::vector<Statement> statements_;
  std::vector<uint32_t> parents_{0};
};

}  // namespace anysm::ptx
