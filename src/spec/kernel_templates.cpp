#include "spec/kernel_templates.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "cuda/tool_text.hpp"
#include "spec/headers/directives.hpp"
#include "spec/name_match.hpp"
#include "spec/names.hpp"

namespace anysm::spec {
namespace {

using Words = KernelTemplates::Words;
using WordSpan = std::span<const std::string>;
using Bindings = std::map<std::string, Words>;

bool has_word(WordSpan words, std::string_view word) {
  return std::ranges::count(words, word) != 0;
}

// The place of the first `word` outside brackets, or the end. In parentheses, < is an operator.
size_t find_outside_brackets(WordSpan words, std::string_view word) {
  int round = 0;
  int angled = 0;
  for (size_t at = 0; at < words.size(); ++at) {
    if (round == 0 && angled == 0 && words[at] == word) return at;
    if (words[at] == "(" || words[at] == "[") ++round;
    if (words[at] == ")" || words[at] == "]") --round;
    if (round == 0) angled += words[at] == "<" ? 1 : words[at] == ">" && angled > 0 ? -1 : 0;
  }
  return words.size();
}

// The items of a list whose opening bracket has been read.
std::vector<Words> items_up_to(WordSpan words, std::string_view closing) {
  std::vector<Words> items;
  words = words.first(find_outside_brackets(words, closing));
  while (!words.empty()) {
    const WordSpan item = words.first(find_outside_brackets(words, ","));
    items.emplace_back(item.begin(), item.end());
    words = words.subspan(std::min(item.size() + 1, words.size()));
  }
  return items;
}

Words without_decoration(Words words, bool keeps_const) {
  std::erase_if(words, [&](const std::string& word) {
    return (word == "const" && !keeps_const) || word == "volatile" || word == "struct" ||
           word == "class" || word == "enum" || word == "__ptr64" || word == "__grid_constant__" ||
           word.starts_with("__restrict");
  });
  return words;
}

// Removes "= value" from a parameter, and gives the value.
Words take_default(Words& parameter) {
  const auto equals =
      parameter.begin() + static_cast<ptrdiff_t>(find_outside_brackets(parameter, "="));
  Words value(equals == parameter.end() ? equals : equals + 1, parameter.end());
  parameter.erase(equals, parameter.end());
  return value;
}

// "const T y[]" becomes "T *".
Words type_of_argument(Words words) {
  take_default(words);
  words = without_decoration(std::move(words), false);
  const size_t bracket = find_outside_brackets(words, "[");
  const bool is_array = bracket < words.size();
  words.resize(bracket);
  if (words.size() > 1 && words.back() != "*" && words.back() != ">" && words.back() != "...")
    words.pop_back();
  if (is_array) words.emplace_back("*");
  return words;
}

// Nothing unless the type has the form of the pattern.
Bindings unify(WordSpan pattern, WordSpan type, const Bindings& unknown) {
  Bindings found;
  for (size_t at = 0; at < pattern.size(); ++at) {
    if (type.empty()) return {};
    size_t length = 1;
    if (unknown.contains(pattern[at])) {
      const WordSpan rest = pattern.subspan(at + 1);
      const bool only_stars_follow = std::ranges::count(rest, "*") == std::ssize(rest);
      length = only_stars_follow ? type.size() - std::min(rest.size(), type.size())
                                 : find_outside_brackets(type, rest[0]);
      if (length == 0) return {};
      found[pattern[at]].assign(type.begin(), type.begin() + static_cast<ptrdiff_t>(length));
    } else if (pattern[at] != type[0] && !type[0].ends_with("::" + pattern[at])) {
      return {};
    }
    type = type.subspan(length);
  }
  return type.empty() ? found : Bindings();
}

std::string spelled(const Words& words) { return normal_name(base::join(words, " ")); }

// Arrays decide first, then numbers with a type of their own, then Python's floats and its ints.
int rank_of(const ArgumentType& argument) {
  if (argument.is_weak) return argument.type == "double" ? 2 : 3;
  return argument.type.find('*') != std::string::npos ? 0 : 1;
}

}  // namespace

KernelTemplates::KernelTemplates(const ResolvedSpec& spec, std::string name)
    : name_(std::move(name)) {
  const size_t open = name_.find('<');
  if (open != std::string::npos) given_ = items_up_to(words_of_name(name_.substr(open + 1)), ">");
  std::string_view function = std::string_view(name_).substr(0, open);
  function.remove_prefix(function.rfind(':') + 1);
  std::vector<std::string_view> texts;
  for (const Variant& variant : spec.variants) {
    for (const Input& input : variant.inputs) {
      if (input.source() == nullptr) continue;
      texts.emplace_back(input.source()->bytes);
      for (const Header& header : input.source()->headers) texts.emplace_back(header.text);
    }
  }
  // Every first look-up comes here, and searching is far quicker than splitting into tokens.
  std::erase_if(texts, [&](std::string_view text) { return !cuda::contains(text, function); });
  const auto has_template = [](std::string_view text) { return cuda::contains(text, "template"); };
  if (std::ranges::none_of(texts, has_template)) return;
  for (const std::string_view text : texts) read(text, function);
}

void KernelTemplates::read(std::string_view text, std::string_view function) {
  const auto read_statement = [&](const std::string& statement) {
    const Words words = words_of_name(statement);
    WordSpan rest = words;
    Declaration declared;
    const size_t keyword = find_outside_brackets(rest, "template");
    if (keyword < rest.size()) {
      if (keyword + 1 == rest.size() || rest[keyword + 1] != "<") return;  // an instantiation
      rest = rest.subspan(keyword + 2);
      for (Words& parameter : items_up_to(rest, ">")) {
        Words fallback = take_default(parameter);
        declared.parameters.push_back({parameter.size() > 1 ? parameter.back() : "",
                                       std::move(fallback), has_word(parameter, "...")});
      }
      if (declared.parameters.empty()) return;  // a specialisation
      rest = rest.subspan(std::min(find_outside_brackets(rest, ">") + 1, rest.size()));
    }
    const size_t at = find_outside_brackets(rest, function);
    if (at + 1 >= rest.size() || rest[at + 1] != "(" || !has_word(rest.first(at), "void") ||
        has_word(rest.first(at), "__device__")) {
      return;
    }
    for (Words& argument : items_up_to(rest.subspan(at + 2), ")"))
      declared.arguments.push_back(type_of_argument(std::move(argument)));
    has_plain_namesake_ |= declared.parameters.empty();
    if (!declared.parameters.empty()) declarations_.push_back(std::move(declared));
  };

  std::string statement;
  bool names_it = false;
  bool is_directive = false;
  for_each_token(text, [&](std::string_view token, size_t /*offset*/) {
    is_directive = token != "\n" && (is_directive || token == "#");
    if (is_directive || token == "\n") return;
    if (token != ";" && token != "{" && token != "}") {
      names_it |= token == function;
      statement.append(token) += ' ';
      return;
    }
    if (std::exchange(names_it, false)) read_statement(statement);
    statement.clear();
  });
}

bool KernelTemplates::is_incomplete() const {
  const bool has_brackets = name_.find('<') != std::string::npos;
  if (!has_brackets) return !declarations_.empty() && !has_plain_namesake_;
  return !declarations_.empty() &&
         std::ranges::all_of(declarations_, [&](const Declaration& declared) {
           const auto& all = declared.parameters;
           return given_.size() < all.size() &&
                  std::any_of(
                      all.begin() + std::ssize(given_), all.end(),
                      [](const Parameter& one) { return one.fallback.empty() && !one.is_pack; });
         });
}

std::string KernelTemplates::complete(const std::vector<ArgumentType>& call) const {
  std::optional<base::Error> first;
  for (const Declaration& declared : declarations_) {
    try {
      return complete(declared, call);
    } catch (const base::Error& error) {
      if (!first || declared.arguments.size() == call.size()) first = error;
    }
  }
  throw base::Error(first.value());
}

std::string KernelTemplates::complete(const Declaration& declared,
                                      const std::vector<ArgumentType>& call) const {
  const std::string stem = name_.substr(0, name_.find('<'));
  const auto fail = [&](const std::string& cause, std::string fix) {
    return base::Error(ANYSM_ERROR_SIGNATURE, base::format("the template '{}' {}", name_, cause),
                       std::move(fix));
  };
  const bool has_pack = !declared.arguments.empty() && has_word(declared.arguments.back(), "...");
  const size_t fixed = declared.arguments.size() - (has_pack ? 1 : 0);
  if (has_pack ? call.size() < fixed : call.size() != fixed) {
    throw fail(
        base::format("takes {}, and was given {}", base::counted(fixed, "argument"), call.size()),
        "give one for each parameter");
  }

  Bindings bound;  // an empty value is still unknown
  for (size_t at = given_.size(); at < declared.parameters.size(); ++at)
    bound[declared.parameters[at].name];
  for (int rank = 0; rank < 4; ++rank) {
    for (size_t at = 0; at < fixed; ++at) {
      if (rank_of(call[at]) != rank) continue;
      const Words& pattern = declared.arguments[at];
      const Words type = without_decoration(words_of_name(call[at].type), pattern.size() == 1);
      for (auto& [name, value] : unify(pattern, type, bound)) {
        Words& known = bound[name];
        if (rank == 0 && !known.empty() &&
            without_decoration(known, false) != without_decoration(value, false)) {
          throw fail(base::format("gets {} = {} from argument {}, and {} from an earlier one", name,
                                  spelled(value), at + 1, spelled(known)),
                     "give both arrays the same type");
        }
        if (known.empty() || (rank == 0 && has_word(value, "const"))) known = std::move(value);
      }
    }
  }

  std::vector<std::string> arguments;
  size_t needed = given_.size();  // the others have their defaults
  for (const Parameter& parameter : declared.parameters) {
    if (parameter.is_pack) {
      for (size_t at = fixed; at < call.size(); ++at) arguments.push_back(call[at].type);
      needed = arguments.size();
      break;
    }
    Words value =
        arguments.size() < given_.size() ? given_[arguments.size()] : bound[parameter.name];
    if (!value.empty()) needed = arguments.size() + 1;
    for (const std::string& word : value.empty() ? parameter.fallback : Words())
      value.push_back(bound.contains(word) ? spelled(bound[word]) : word);
    if (value.empty()) {
      throw fail(
          base::format("has the parameter '{}', which the arguments of this call do not tell",
                       parameter.name),
          base::format("write the template's arguments up to that one, as in {}<...>", stem));
    }
    arguments.push_back(spelled(value));
    bound[parameter.name] = std::move(value);
  }
  arguments.resize(needed);
  return normal_name(base::format("{}<{}>", stem, base::join(arguments, ",")));
}

}  // namespace anysm::spec
