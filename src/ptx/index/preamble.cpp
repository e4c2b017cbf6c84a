#include "ptx/index/preamble.hpp"

#include "base/error.hpp"
#include "base/strings.hpp"
#include "ptx/index/characters.hpp"

namespace anysm::ptx {
namespace {

[[noreturn]] void fail_not_ptx(const Index& index, const Token& first) {
  if (first.kind == Token::end) {
    const bool is_blank = trim_spaces(index.text).empty();
    throw base::Error(
        ANYSM_ERROR_BAD_PTX,
        base::format("{}:1: the PTX is empty{}", index.name, is_blank ? "" : " but for comments"),
        "check the step that writes it; if it is in memory, check the size given");
  }
  const bool is_source = index.text.find("__global__") != std::string::npos ||
                         index.text.find("#include") != std::string::npos;
  throw base::Error(ANYSM_ERROR_BAD_PTX,
                    base::format("{}:{}: this is not PTX: it starts with {}, not with .version",
                                 index.name, first.line, first.describe()),
                    is_source ? "it looks like CUDA source: load it as source, or name it *.cu"
                              : "give the output of nvcc -ptx, NVRTC or clang -S");
}

arch::Isa read_version(Lexer& lexer) {
  std::string_view text = lexer.peek().text;
  const auto major = base::parse_unsigned(take_word(text, '.'));
  const auto minor = base::parse_unsigned(text);
  if (!major || !minor || *major > 999 || *minor > 999)
    lexer.fail_expecting("a version, such as 8.5");
  lexer.next();
  return {static_cast<int>(*major), static_cast<int>(*minor)};
}

void read_target(Lexer& lexer, Index& index) {
  do {
    const std::string_view word = lexer.peek().text;
    if (word.starts_with("sm_") || word.starts_with("compute_")) {
      const auto sm = arch::try_parse_sm(word);
      if (!sm) lexer.fail_expecting("a target, such as sm_75");
      index.target = *sm;
    } else {
      index.target_options.push_back(word);
    }
    lexer.expect(Token::name, "a target, such as sm_75");
  } while (lexer.accept(","));
}

}  // namespace

void read_preamble(Lexer& lexer, Index& index) {
  Token start = lexer.peek();
  const auto add_piece = [&](Piece::Kind kind) {
    index.unowned_pieces.push_back(static_cast<PieceId>(index.pieces.size()));
    index.pieces.push_back({kind, start.line, {start.begin(), lexer.rest().data()}});
    start = lexer.peek();
  };
  if (!lexer.accept(".version")) fail_not_ptx(index, start);
  index.isa = read_version(lexer);
  add_piece(Piece::version);
  lexer.expect(".target");
  do {
    read_target(lexer, index);
  } while (lexer.accept(".target"));
  if (index.target.number == 0)
    fail_at(index.name, start.line, ".target names no SM, such as sm_75");
  add_piece(Piece::target);
  if (!lexer.accept(".address_size")) return;
  if (!lexer.accept("64") && !lexer.accept("32")) lexer.fail_expecting("64 or 32");
  add_piece(Piece::other);
}

}  // namespace anysm::ptx
