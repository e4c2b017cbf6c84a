#include "ptx/ir/scopes.hpp"

#include "base/strings.hpp"
#include "ptx/index/characters.hpp"
#include "ptx/index/declaration.hpp"

namespace anysm::ptx {
namespace {

std::vector<Declared> declared_by(const Code& code, const Statement& statement) {
  if (statement.kind != Statement::head && statement.kind != Statement::directive) return {};
  Lexer lexer = code.lexer(statement);
  if (statement.kind == Statement::directive) {
    return is_state_space(lexer.peek().text) ? read_declarations(lexer) : std::vector<Declared>{};
  }
  Signature signature = read_signature(lexer);
  signature.parameters.insert(signature.parameters.end(), signature.results.begin(),
                              signature.results.end());
  return std::move(signature.parameters);
}

}  // namespace

Scopes::Scopes(const Code& code) : code_(code) {
  for (size_t at = 0; at < code.statements().size(); ++at) {
    const Statement& statement = code.statements()[at];
    if (statement.kind == Statement::label) {
      names_[{statement.scope, statement.text}] = {.scope = statement.scope, .statement = at};
    }
    for (const Declared& declared : declared_by(code, statement)) {
      (declared.range != 0 ? ranges_ : names_)[{statement.scope, declared.name}] = {
          declared.space, declared.type, statement.scope, at, declared.range};
    }
  }
}

const LocalName* Scopes::find_in(uint32_t scope, std::string_view name) const {
  if (const auto found = names_.find({scope, name}); found != names_.end()) return &found->second;
  constexpr size_t kMaxDigits = 19;
  for (size_t digits = 1; digits < name.size() && digits <= kMaxDigits; ++digits) {
    const size_t stem = name.size() - digits;
    if (!is_digit(name[stem])) break;
    const auto found = ranges_.find({scope, name.substr(0, stem)});
    if (found != ranges_.end() && base::parse_unsigned(name.substr(stem)) < found->second.range) {
      return &found->second;
    }
  }
  return nullptr;
}

const LocalName* Scopes::find(std::string_view name, size_t statement) const {
  for (uint32_t scope = code_.statements()[statement].scope;; scope = code_.parent_of(scope)) {
    const LocalName* const found = find_in(scope, name);
    // Only a label can be used before its place.
    if (found != nullptr && (found->space.empty() || found->statement <= statement)) return found;
    if (scope == 0) return nullptr;
  }
}

}  // namespace anysm::ptx
