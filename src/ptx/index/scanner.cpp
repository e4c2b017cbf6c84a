#include "ptx/index/scanner.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "ptx/index/byte_masks.hpp"
#include "ptx/index/characters.hpp"

namespace anysm::ptx {
namespace {

constexpr ptrdiff_t kStride = 64;

// A bit for each of the next 64 bytes that starts a word, or is a brace, or may start a comment or
// a string, or is not ASCII. An opcode's modifiers are part of its word.
uint64_t stops_in(const char* at, bool with_registers) {
  uint64_t stops = 0;
  uint64_t in_word = 0;
  uint64_t may_start = 0;
  for (int offset = 0; offset < kStride; offset += sizeof(Bytes)) {
    const Bytes c = load_bytes(at + offset);
    const ByteFlags starts = ((c | 0x20) - 'a' < 26) | (c == '_') | (c == '$') | (c == '.');
    const ByteFlags percent = c == '%';
    in_word |= bits_of(starts | percent | (c - '0' < 10)) << offset;
    may_start |= bits_of(with_registers ? starts | percent : starts) << offset;
    stops |= bits_of((c >= '{') | (c == '/') | (c == '#') | (c == '"')) << offset;
  }
  const bool continues = is_name_character(at[-1]) || at[-1] == '%' || at[-1] == '.';
  return stops | (may_start & ~(in_word << 1 | static_cast<uint64_t>(continues)));
}

uint64_t stops_before(const char* at, const char* end, bool with_registers) {
  if (end - at >= kStride) return stops_in(at, with_registers);
  std::array<char, kStride + 1> padded{};
  std::copy(at - 1, end, padded.begin());
  return stops_in(&padded[1], with_registers);
}

constexpr uint64_t filter_bit(size_t number) { return uint64_t{1} << number % 64; }

[[noreturn]] void fail_too_deep(std::string_view file, uint32_t line) {
  throw base::Error(ANYSM_ERROR_LIMIT,
                    base::format("{}:{}: braces nest more than {} deep", file, line, kMaxNesting),
                    "check that the file is PTX, and flatten its scopes");
}

}  // namespace

Scanner::Scanner(Index& index)
    : index_(index), tails_(std::bit_ceil(1024 + index.text.size() / 64)) {
  for (size_t c = 0; c < seconds_.size(); ++c) {
    if (c >= 0x80 ||
        std::string_view("{}/#\"").find(static_cast<char>(c)) != std::string_view::npos)
      seconds_[c] = ~uint64_t{0};
  }
  watch("call");
  watch(".global");
}

void Scanner::watch(std::string_view name) {
  const auto first = static_cast<uint8_t>(name[0]);
  seconds_[first] |= name.size() == 1 ? ~uint64_t{0} : filter_bit(name[1]);
  tails_[tail_of(name)] = true;
  watches_registers_ |= first == '%';
}

bool Scanner::may_matter(const char* at) const {
  return (seconds_[static_cast<uint8_t>(at[0])] & filter_bit(static_cast<uint8_t>(at[1]))) != 0;
}

size_t Scanner::tail_of(std::string_view name) const {
  uint64_t tail = 0;
  for (const char c : name.substr(name.size() - std::min(name.size(), sizeof tail)))
    tail = tail << 8 | static_cast<uint8_t>(c);
  return (tail ^ tail >> 29) * 0x9e3779b97f4a7c15 >> 32 & (tails_.size() - 1);
}

uint32_t Scanner::line_at(const char* at) {
  line_ += count_lines({counted_, at});
  counted_ = at;
  return line_;
}

void Scanner::add_reference(SymbolId owner, SymbolId used, bool is_call) {
  Symbol& symbol = index_.symbols[used];
  symbol.is_named = true;
  if (!is_call && symbol.kind == Symbol::function) {
    symbol.is_address_taken = true;
    index_.symbols[owner].takes_function_address = true;
  }
  last_user_.resize(index_.symbols.size());
  if (last_user_[used] != owner + 1) index_.symbols[owner].references.push_back(used);
  last_user_[used] = owner + 1;
}

void Scanner::on_call(const char* after) {
  Lexer lexer({after, end()}, index_.name, line_at(after));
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
    index_.symbols[*owner_].calls_indirectly = true;
  }
  const bool is_optix =
      callee.text.starts_with("_optix_") || (symbol == nullptr && callee.text.starts_with("_rt_"));
  if (is_optix && index_.optix_call.empty() && (symbol == nullptr || !symbol->is_defined)) {
    index_.optix_call = callee.text;
    index_.optix_line = callee.line;
  }
}

const char* Scanner::on_word(const char* at) {
  const char* after = at + 1;
  while (is_name_character(*after)) ++after;  // the text's terminator ends this
  const std::string_view word(at, after);
  if (!owner_ || !tails_[tail_of(word)]) return after;
  if (word == "call") {
    on_call(after);
  } else if (word == ".global") {
    index_.symbols[*owner_].is_state = true;
  } else if (const auto found = index_.symbol_ids.find(word); found != index_.symbol_ids.end()) {
    const bool is_opcode = *after == '.' && index_.symbols[found->second].kind != Symbol::variable;
    if (!is_opcode) add_reference(*owner_, found->second, at == callee_);
  }
  return after;
}

const char* Scanner::skip_opaque(const char* at) {
  if (!is_ascii(*at)) fail_non_ascii(index_.name, line_at(at));
  const std::string_view text(at, end());
  const size_t length = *at == '"' ? string_length(text) : comment_length(text);
  if (length == std::string_view::npos) {
    fail_cut_off(index_.name, line_at(at), *at == '"' ? "a string" : "a comment");
  }
  return at + std::max<size_t>(length, 1);
}

// Gives the place from which to go on.
const char* Scanner::on_stop(const char* at) {
  if (starts_name(*at) || *at == '.') return on_word(at);
  if (*at != '{' && *at != '}') return skip_opaque(at);
  depth_ += *at == '{' ? 1 : -1;
  if (depth_ > kMaxNesting) fail_too_deep(index_.name, line_at(at));
  return at + 1;
}

void Scanner::scan_block(Lexer& lexer, std::optional<SymbolId> owner) {
  owner_ = owner;
  depth_ = 1;
  counted_ = lexer.rest().data();
  line_ = lexer.line();
  for (const char* done = counted_; done < end();) {
    const char* const start = done;
    for (uint64_t stops = stops_before(start, end(), watches_registers_); stops != 0;
         stops &= stops - 1) {
      const char* const at = start + std::countr_zero(stops);
      if (!may_matter(at) || at < done) continue;
      done = on_stop(at);
      if (depth_ == 0) return lexer.resume({done, end()}, line_at(done));
    }
    done = std::max(done, start + std::min(kStride, end() - start));
  }
  const std::string what = owner ? base::format("'{}'", index_.symbols[*owner].name) : "a section";
  fail_cut_off(index_.name, line_at(end()),
               base::format("{}, whose '{{' on line {} is never closed", what, lexer.line()));
}

}  // namespace anysm::ptx
