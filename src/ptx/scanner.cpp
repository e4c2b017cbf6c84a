#include "ptx/scanner.hpp"

#include "base/error.hpp"
#include "base/strings.hpp"
#include "ptx/characters.hpp"

namespace anysm::ptx {
namespace {

// The scanner stops at a character whose `stops` has a bit that the one before it `allows`.
enum : uint8_t { kAlways = 1, kWordStart = 2, kRegisterStart = 4 };

struct CharacterClass {
  uint8_t stops = 0;
  uint8_t allows = kAlways | kWordStart | kRegisterStart;
};

constexpr auto kCharacterClasses = [] {
  std::array<CharacterClass, 256> table{};
  for (size_t code = 0; code < table.size(); ++code) {
    const char c = static_cast<char>(code);
    if (is_name_character(c) || c == '%' || c == '.') table[code].allows = kAlways;
    if (starts_name(c) || c == '.') table[code].stops = c == '%' ? kRegisterStart : kWordStart;
    if (!is_ascii(c) || c == '{' || c == '}' || c == '/' || c == '#' || c == '"' || c == '\0') {
      table[code].stops = kAlways;
    }
  }
  return table;
}();

// The text's terminator ends both loops.
const char* next_stop(const char* at, uint8_t wanted, uint32_t& line) {
  uint32_t lines = 0;
  for (uint8_t allowed = wanted;; ++at) {
    const CharacterClass kind = kCharacterClasses[static_cast<uint8_t>(*at)];
    if ((kind.stops & allowed) != 0) break;
    allowed = kind.allows & wanted;
    lines += *at == '\n';
  }
  line += lines;
  return at;
}

// An opcode's modifiers are part of the word, so that ".global" alone is a declaration.
const char* end_of_word(const char* at, std::string_view& first_part) {
  const char* const start = at++;
  while (is_name_character(*at)) ++at;
  first_part = {start, at};
  while (*at == '.' || is_name_character(*at)) ++at;
  return at;
}

[[noreturn]] void fail_too_deep(std::string_view file, uint32_t line) {
  throw base::Error(ANYSM_ERROR_LIMIT,
                    base::cat(file, ':', line, ": braces nest more than ", kMaxNesting, " deep"),
                    "check that the file is PTX, and flatten its scopes");
}

}  // namespace

void Scanner::watch(std::string_view name) {
  lengths_[static_cast<uint8_t>(name[0])] |= uint64_t{1} << name.size() % 64;
  watches_registers_ |= name[0] == '%';
}

bool Scanner::may_be_watched(std::string_view name) const {
  return (lengths_[static_cast<uint8_t>(name[0])] >> name.size() % 64 & 1) != 0;
}

void Scanner::add_reference(SymbolId owner, SymbolId used, bool is_call) {
  Symbol& symbol = index_.symbols[used];
  if (!is_call && symbol.kind == Symbol::function) {
    symbol.is_address_taken = true;
    index_.symbols[owner].takes_function_address = true;
  }
  last_user_.resize(index_.symbols.size());
  if (last_user_[used] != owner + 1) index_.symbols[owner].references.push_back(used);
  last_user_[used] = owner + 1;
}

void Scanner::on_call(const char* after, SymbolId owner) {
  Lexer lexer({after, end()}, index_.name, line_);
  while (lexer.peek().kind == Token::directive) lexer.next();
  if (lexer.accept("(")) {
    // Stopping at a semicolon keeps the pass linear when the parenthesis never closes.
    while (lexer.peek().kind != Token::end && !is_one_of(lexer.peek().text, ") ; call"))
      lexer.next();
    lexer.accept(")");
    lexer.accept(",");
  }
  const Token callee = lexer.peek();
  if (callee.kind != Token::name) return;
  callee_ = callee.begin();
  const Symbol* const symbol = index_.find(callee.text);
  if (symbol == nullptr || symbol->kind == Symbol::variable) {
    index_.symbols[owner].calls_indirectly = true;
  }
  const bool is_optix =
      callee.text.starts_with("_optix_") || (symbol == nullptr && callee.text.starts_with("_rt_"));
  if (is_optix && index_.optix_call.empty() && (symbol == nullptr || !symbol->is_defined)) {
    index_.optix_call = callee.text;
    index_.optix_line = callee.line;
  }
}

void Scanner::on_name(std::string_view name, SymbolId owner) {
  const char* const after = name.data() + name.size();
  if (name == "call") return on_call(after, owner);
  const auto found = index_.symbol_ids.find(name);
  if (found == index_.symbol_ids.end()) return;
  // "add.s32" is not the kernel "add".
  if (*after == '.' && index_.symbols[found->second].kind != Symbol::variable) return;
  add_reference(owner, found->second, name.data() == callee_);
}

const char* Scanner::skip_opaque(const char* at) {
  if (!is_ascii(*at)) fail_non_ascii(index_.name, line_);
  const std::string_view text(at, end());
  const size_t length = *at == '"' ? string_length(text) : comment_length(text);
  if (length == std::string_view::npos) {
    fail_cut_off(index_.name, line_, *at == '"' ? "a string" : "a comment");
  }
  if (length == 0) return at + 1;
  if (!text.starts_with("//")) line_ += count_lines(text.substr(0, length));
  return at + length;
}

void Scanner::scan_block(Lexer& lexer, std::optional<SymbolId> owner) {
  const uint8_t wanted = !owner ? kAlways : watches_registers_ ? 0xff : kAlways | kWordStart;
  const char* at = lexer.rest().data();
  line_ = lexer.line();
  for (int depth = 1; depth > 0;) {
    at = next_stop(at, wanted, line_);
    if (starts_name(*at) || *at == '.') {
      std::string_view word;
      at = end_of_word(at, word);
      if (may_be_watched(word)) on_name(word, *owner);
      if (word == ".global") index_.symbols[*owner].is_state = true;
    } else if (*at == '{' || *at == '}') {
      depth += *at++ == '{' ? 1 : -1;
      if (depth > kMaxNesting) fail_too_deep(index_.name, line_);
    } else if (at == end()) {
      const std::string what =
          owner ? base::cat("'", index_.symbols[*owner].name, "'") : "a section";
      fail_cut_off(index_.name, line_,
                   base::cat(what, ", whose '{' on line ", lexer.line(), " is never closed"));
    } else {
      at = skip_opaque(at);
    }
  }
  lexer.resume({at, end()}, line_);
}

}  // namespace anysm::ptx
