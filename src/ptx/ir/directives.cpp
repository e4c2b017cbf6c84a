#include "ptx/ir/directives.hpp"

#include <algorithm>

#include "ptx/index/declaration.hpp"

namespace anysm::ptx {
namespace {

enum class Remedy : uint8_t { none, drop, drop_with_number, as_b32 };

struct DirectiveRow {
  std::string_view word;
  int sm;
  arch::Isa isa;
  Remedy remedy = Remedy::none;
  std::string_view feature{};  // empty: the word
};

constexpr DirectiveRow kDirectiveRows[] = {
    {".weak", 30, {3, 1}},
    {".managed", 30, {4, 0}},
    {".common", 30, {5, 0}},
    {".branchtargets", 30, {6, 0}},
    {".alias", 30, {6, 3}},
    {".noreturn", 30, {6, 4}, Remedy::drop},
    {".f16x2", 53, {4, 2}, Remedy::as_b32},
    {".b128", 70, {8, 3}, Remedy::none, "128-bit registers"},
    {".unified", 90, {8, 0}, Remedy::none, "unified addresses"},
    {".reqnctapercluster", 90, {7, 8}, Remedy::none, "clusters"},
    {".explicitcluster", 90, {7, 8}, Remedy::none, "clusters"},
    {".blocksareclusters", 90, {9, 0}, Remedy::none, "clusters"},
    // It only bounds launches in clusters, which an older GPU cannot make.
    {".maxclusterrank", 90, {7, 8}, Remedy::drop_with_number},
    {".abi_preserve", 80, {9, 0}, Remedy::drop_with_number},
    {".abi_preserve_control", 80, {9, 0}, Remedy::drop_with_number},
};

// All are hints.
constexpr DirectiveRow kPragmaRows[] = {
    {"\"used_bytes_mask", 50, {8, 3}},
    {"\"enable_smem_spilling", 75, {9, 0}},
    {"\"frequency", 30, {9, 0}},
};

constexpr uint64_t kClassicParameterBytes = 4096;

Requirement requirement_of_row(const DirectiveRow& row) {
  return {{row.sm}, row.isa, row.feature.empty() ? row.word : row.feature};
}

void read_pragma(Lexer& lexer, const Token& start, std::vector<DirectiveUse>& uses) {
  Requirement requirement;
  bool is_known = false;
  while (lexer.peek().kind != Token::end && !lexer.accept(";")) {
    const std::string_view text = lexer.next().text;
    for (const DirectiveRow& row : kPragmaRows) {
      if (!text.starts_with(row.word)) continue;
      is_known = true;
      requirement.sm.number = std::max(requirement.sm.number, row.sm);
      requirement.isa = std::max(requirement.isa, row.isa);
    }
  }
  if (is_known)
    uses.push_back({requirement, {start.begin(), lexer.rest().data()}, start.line, true, {}});
}

void read_directive_word(Lexer& lexer, const Token& word, std::vector<DirectiveUse>& uses) {
  if (word.text == ".pragma") return read_pragma(lexer, word, uses);
  for (const DirectiveRow& row : kDirectiveRows) {
    if (row.word != word.text) continue;
    if (row.remedy == Remedy::drop_with_number) lexer.next();
    uses.push_back({requirement_of_row(row),
                    {word.begin(), lexer.rest().data()},
                    word.line,
                    row.remedy != Remedy::none,
                    row.remedy == Remedy::as_b32 ? ".b32" : ""});
  }
}

// 0xff00(symbol) takes one byte of an address.
DirectiveUse use_of_mask(Lexer& lexer, const Token& mask) {
  lexer.next();
  const arch::Isa isa{7, lexer.peek().kind == Token::name ? 1 : 3};
  return {{{30}, isa, "masks in initialisers"}, mask.text, mask.line, false, {}};
}

}  // namespace

std::vector<DirectiveUse> directive_uses(const Function& function, const Statement& statement) {
  std::vector<DirectiveUse> uses;
  if (statement.kind == Statement::head) {
    const Signature& signature = function.signature();
    if (signature.is_entry && parameter_bytes(signature) > kClassicParameterBytes) {
      uses.push_back({{{70}, {8, 1}, "more than 4,096 bytes of parameters"},
                      signature.name,
                      statement.line,
                      false,
                      {}});
    }
  }
  Lexer lexer(statement.text, function.index().name, statement.line);
  for (Token token = lexer.next(); token.kind != Token::end; token = lexer.next()) {
    if (token.kind == Token::directive) read_directive_word(lexer, token, uses);
    if (token.kind == Token::number && lexer.rest().starts_with('('))
      uses.push_back(use_of_mask(lexer, token));
  }
  return uses;
}

Requirement requirement_of_shared(uint64_t bytes) {
  constexpr std::string_view kFeature = "more than 48 KiB of static shared memory";
  if (bytes <= 48 * 1024) return {};
  if (bytes <= 99 * 1024) return {{90}, {8, 0}, kFeature, "90a 100a 103a 110a 120a 121a"};
  return {{90}, {8, 0}, "more than 99 KiB of static shared memory", "90a 100a 103a 110a"};
}

}  // namespace anysm::ptx
