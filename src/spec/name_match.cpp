#include "spec/name_match.hpp"

#include <algorithm>
#include <charconv>
#include <string>
#include <vector>

#include "base/strings.hpp"
#include "spec/headers/directives.hpp"

namespace anysm::spec {
namespace {

using Terms = std::vector<std::string>;

// Each name with the types that it has under nvcc or NVRTC, on any host.
constexpr std::pair<std::string_view, std::string_view> kTypeNames[] = {
    {" int8_t ", "signed char"},
    {" uint8_t ", "unsigned char"},
    {" int16_t ", "short"},
    {" uint16_t ushort ", "unsigned short"},
    {" int32_t ", "int"},
    {" uint32_t uint ", "unsigned int"},
    {" ulong ", "unsigned long"},
    {" int64_t ptrdiff_t intptr_t ", "long|long long"},
    {" uint64_t size_t uintptr_t ", "unsigned long|unsigned long long"},
    {" half nv_half ", "__half"},
    {" half2 nv_half2 ", "__half2"},
    {" nv_bfloat16 ", "__nv_bfloat16"},
    {" nv_bfloat162 ", "__nv_bfloat162"},
};

bool is_integer_word(std::string_view word) {
  return word == "signed" || word == "unsigned" || word == "char" || word == "short" ||
         word == "int" || word == "long";
}

bool is_value(std::string_view term) { return term.find_first_of("-0123456789") == 0; }

bool is_identifier(std::string_view term) {
  const char letter = static_cast<char>(term[0] | 0x20);
  return term[0] == '_' || (letter >= 'a' && letter <= 'z');
}

// "long unsigned int" becomes "unsigned long".
std::string integer_type(const Terms& words) {
  const auto count = [&](const char* word) { return std::count(words.begin(), words.end(), word); };
  const std::string sign = count("unsigned") != 0 ? "unsigned " : "";
  if (count("char") != 0) return (count("signed") != 0 ? "signed " : sign) + "char";
  if (count("short") != 0) return sign + "short";
  return sign + (count("long") == 0 ? "int" : count("long") == 1 ? "long" : "long long");
}

// In decimal and with no suffix, if it is an integer.
std::string plain_value(const std::string& word) {
  if (word == "true" || word == "false") return word == "true" ? "1" : "0";
  const std::string lower = base::to_lower(word);
  std::string_view digits = std::string_view(lower).substr(0, lower.find_last_not_of("ul") + 1);
  const int radix = digits.starts_with("0x")   ? 16
                    : digits.starts_with("0b") ? 2
                    : digits.starts_with('0')  ? 8
                                               : 10;
  if (radix == 16 || radix == 2) digits.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), value, radix);
  return error == std::errc{} && end == digits.data() + digits.size() ? std::to_string(value)
                                                                      : word;
}

// As the words, with "const" behind its type, "(char)3" as "3", and "(Mode)1" as one term.
Terms terms_of(std::string_view name) {
  const Terms words = words_of_name(name);
  Terms terms;
  for (size_t at = 0; at < words.size(); ++at) {
    const size_t left = words.size() - at;
    if (words[at] == "(" && left > 3 && words[at + 2] == ")" && is_value(words[at + 3])) {
      const bool is_plain = is_integer_word(words[at + 1].substr(0, words[at + 1].find(' ')));
      terms.push_back((is_plain ? "" : '(' + words[at + 1] + ')') + words[at + 3]);
      at += 3;
    } else if (words[at] == "const" && left > 2 && is_identifier(words[at + 1]) &&
               words[at + 2] != "<") {
      terms.insert(terms.end(), {words[++at], "const"});
    } else {
      terms.push_back(words[at]);
    }
  }
  return terms;
}

std::string_view scope_of(std::string_view name) {
  const size_t colons = name.rfind("::");
  return name.substr(0, colons == std::string_view::npos ? 0 : colons);
}

NameMatch match_term(std::string_view written, std::string_view actual) {
  if (written.starts_with("::")) written.remove_prefix(2);
  if (written == actual) return NameMatch::yes;
  const std::string word =
      base::format(" {} ", written.substr(written.starts_with("std::") ? 5 : 0));
  for (const auto& [names, types] : kTypeNames) {
    if (names.find(word) == std::string_view::npos) continue;
    const Terms choices = base::split(types, "|");
    return std::count(choices.begin(), choices.end(), actual) != 0 ? NameMatch::yes : NameMatch::no;
  }
  const bool is_enum_value = actual.size() > 1 && actual[0] == '(';
  if (!is_enum_value || written.empty() || !is_identifier(written)) return NameMatch::no;
  const std::string_view type = actual.substr(1, actual.find(')') - 1);
  const bool is_of_type = scope_of(written) == type || scope_of(written) == scope_of(type);
  return is_of_type ? NameMatch::if_enumerators_agree : NameMatch::no;
}

}  // namespace

Terms words_of_name(std::string_view name) {
  Terms words;
  Terms integer;
  for (const MacroToken& token : tokenize_directive(name)) {
    const std::string word = plain_value(token.text);
    if (is_integer_word(word)) {
      if (integer.empty()) words.emplace_back();
      integer.push_back(word);
      words.back() = integer_type(integer);
      continue;
    }
    integer.clear();
    const std::string_view last = words.empty() ? std::string_view(" ") : words.back();
    const bool joins = (word == ":" && (is_identifier(last) || last == ":") && last != "const") ||
                       (last.ends_with("::") && is_identifier(word)) ||
                       (last == "-" && is_value(word));
    if (joins) {
      words.back() += word;
    } else {
      words.push_back(word);
    }
  }
  return words;
}

NameMatch match_name(std::string_view written, std::string_view of_symbol) {
  const size_t open = written.find('<');
  if (open == std::string_view::npos || !of_symbol.starts_with(written.substr(0, open + 1))) {
    return NameMatch::no;
  }
  const Terms wanted = terms_of(written.substr(open));
  const Terms actual = terms_of(of_symbol.substr(open));
  if (wanted.size() != actual.size()) return NameMatch::no;
  NameMatch match = NameMatch::yes;
  for (size_t at = 0; at < wanted.size(); ++at) {
    match = std::min(match, match_term(wanted[at], actual[at]));
  }
  return match;
}

}  // namespace anysm::spec
