#include "spec/names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "base/strings.hpp"

namespace anysm::spec {
namespace {

bool is_name_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

std::string_view without_parameters(std::string_view declaration) {
  if (!declaration.ends_with(')')) return declaration;
  int depth = 0;
  for (size_t at = declaration.size(); at-- > 0;) {
    if (declaration[at] == ')') ++depth;
    if (declaration[at] == '(' && --depth == 0) return declaration.substr(0, at);
  }
  return declaration;
}

}  // namespace

std::string normal_name(std::string_view name) {
  std::string out;
  for (const std::string& word : base::split(name, " \t\r\n")) {
    if (!out.empty() && is_name_character(out.back()) && is_name_character(word[0])) out += ' ';
    out += word;
  }
  if (out.starts_with('&')) out.erase(0, 1);
  if (out.starts_with("::")) out.erase(0, 2);
  return out;
}

std::string demangle(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : symbol;
}

std::vector<std::string> parameter_types(const std::string& declaration) {
  std::vector<std::string> types;
  int depth = 0;
  size_t start = without_parameters(declaration).size() + 1;
  for (size_t at = start; at < declaration.size(); ++at) {
    const char c = declaration[at];
    depth += c == '(' || c == '<' || c == '{' ? 1 : c == ')' || c == '>' || c == '}' ? -1 : 0;
    if (at == start || (at + 1 < declaration.size() && (c != ',' || depth != 0))) continue;
    types.emplace_back(base::trim(std::string_view(declaration).substr(start, at - start)));
    start = at + 1;
  }
  return types;
}

std::string name_of_symbol(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  std::string name(without_parameters(demangle(symbol)));
  if (name.starts_with("void ")) name.erase(0, 5);
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;) {
    name.erase(at, kAnonymous.size());
  }
  return normal_name(name);
}

}  // namespace anysm::spec
