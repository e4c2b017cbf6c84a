#include "ptx/index/declaration.hpp"

#include <algorithm>

#include "ptx/index/characters.hpp"

namespace anysm::ptx {
namespace {

// Sizes stop growing here, so that sums of them cannot overflow.
constexpr uint64_t kHugeSize = uint64_t{1} << 40;

uint64_t capped_product(uint64_t a, uint64_t b) {
  return b != 0 && a > kHugeSize / b ? kHugeSize : a * b;
}

// The bytes of "b32", "f16x2" or "bf16"; 0 for any other word.
uint64_t type_size(std::string_view type) {
  if (type.size() < 2 || std::string_view("bsuf").find(type[0]) == std::string_view::npos) return 0;
  type.remove_prefix(type.starts_with("bf") ? 2 : 1);
  if (type == "16x2") return 4;
  uint64_t bits = 0;
  return parse_integer(type, bits) && bits <= 1024 ? bits / 8 : 0;
}

std::vector<Declared> read_parameters(Lexer& lexer) {
  std::vector<Declared> parameters;
  if (!lexer.accept("(") || lexer.accept(")")) return parameters;
  do {
    parameters.push_back(read_declared(lexer));
  } while (lexer.accept(","));
  lexer.expect(")");
  return parameters;
}

void skip_initialiser(Lexer& lexer) {
  for (int depth = 0; lexer.peek().kind != Token::end; lexer.next()) {
    const std::string_view text = lexer.peek().text;
    if (text == ";" || (text == "," && depth == 0)) return;
    depth += static_cast<int>(text == "{") - static_cast<int>(text == "}");
  }
}

}  // namespace

uint64_t Declared::size() const { return capped_product(element_size, elements); }

bool is_state_space(std::string_view directive) {
  return is_one_of(directive, ".reg .param .shared .global .const .local .tex");
}

Declared read_declared(Lexer& lexer) {
  Declared declared;
  declared.space = lexer.expect(Token::directive, "a state space, such as .param").text.substr(1);
  uint64_t lanes = 1;
  uint64_t alignment = 0;
  bool of_pointee = false;  // what follows .ptr describes the memory pointed to
  while (lexer.peek().kind == Token::directive) {
    const std::string_view word = lexer.next().text.substr(1);
    if (word == "align") {
      const uint64_t value = lexer.expect_integer();
      if (!of_pointee) alignment = value;
    } else if (word == "ptr") {
      of_pointee = true;
    } else if (word == "v2" || word == "v4" || word == "v8") {
      lanes = word[1] - '0';
    } else if (type_size(word) != 0 || word == "pred" || word.ends_with("ref")) {
      declared.type = word;
    } else {
      lexer.skip_parentheses();
    }
  }
  declared.element_size = type_size(declared.type) * lanes;
  declared.alignment = static_cast<uint32_t>(
      std::clamp<uint64_t>(alignment != 0 ? alignment : declared.element_size, 1, 1U << 31));
  return read_next_declared(lexer, declared);
}

Declared read_next_declared(Lexer& lexer, Declared first) {
  first.name = lexer.expect(Token::name, "a name").text;
  first.elements = 1;
  first.is_open = false;
  first.range = 0;
  if (lexer.accept("<")) {
    first.range = lexer.expect_integer();
    lexer.expect(">");
  }
  while (lexer.accept("[")) {
    if (lexer.peek().text == "]") {
      first.is_open = true;
    } else {
      first.elements = capped_product(first.elements, lexer.expect_integer());
    }
    lexer.expect("]");
  }
  return first;
}

std::vector<Declared> read_declarations(Lexer& lexer) {
  std::vector<Declared> all{read_declared(lexer)};
  while (true) {
    if (lexer.accept("=")) skip_initialiser(lexer);
    if (!lexer.accept(",")) return all;
    all.push_back(read_next_declared(lexer, all.front()));
  }
}

Signature read_signature(Lexer& lexer) {
  Signature signature;
  signature.is_entry = lexer.next().text == ".entry";
  while (lexer.accept(".attribute")) lexer.skip_parentheses();
  signature.results = read_parameters(lexer);
  signature.name = lexer.expect(Token::name, "the function's name").text;
  signature.parameters = read_parameters(lexer);
  return signature;
}

uint64_t parameter_bytes(const Signature& signature) {
  uint64_t bytes = 0;
  for (const Declared& parameter : signature.parameters) {
    bytes += (parameter.alignment - bytes % parameter.alignment) % parameter.alignment;
    bytes += parameter.size();
  }
  return bytes;
}

}  // namespace anysm::ptx
