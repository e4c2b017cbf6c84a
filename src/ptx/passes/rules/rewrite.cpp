#include "ptx/passes/rules/rewrite.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "ptx/ir/requirements.hpp"

namespace anysm::ptx::rules {
namespace {

constexpr std::array<std::pair<char, std::string_view>, 4> kLocalTypes{
    {{'p', "pred"}, {'h', "b16"}, {'r', "b32"}, {'d', "b64"}}};

std::string_view leading_word(std::string_view text) {
  return text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyzL_0123456789"));
}

}  // namespace

Rewrite::Rewrite(std::span<const Instruction> run, const LowerContext& context, std::string prefix)
    : run_(run),
      instruction_(run.front()),
      context_(context),
      prefix_(std::move(prefix)),
      modifiers_(instruction_.modifiers) {}

bool Rewrite::goal_has(std::string_view text) const {
  return is_met(requirement_of(parse_instruction(text)), context_.sm, context_.isa);
}

std::optional<NameKind> Rewrite::kind_of(std::string_view name) const {
  if (!name.starts_with(prefix_)) return context_.kind_of ? context_.kind_of(name) : std::nullopt;
  for (const auto& [kind, type] : kLocalTypes) {
    if (name.substr(prefix_.size()).starts_with(kind)) return NameKind{"reg", std::string(type)};
  }
  return std::nullopt;
}

bool Rewrite::take(std::string_view modifier) { return !take_any({modifier}).empty(); }

std::string_view Rewrite::take_any(Words choices) {
  const auto found =
      std::find_first_of(modifiers_.begin(), modifiers_.end(), choices.begin(), choices.end());
  if (found == modifiers_.end()) return {};
  const std::string_view modifier = *found;
  modifiers_.erase(found);
  return modifier;
}

std::string Rewrite::take_option(Words choices) {
  const std::string_view modifier = take_any(choices);
  return modifier.empty() ? std::string() : base::format(".{}", modifier);
}

std::string Rewrite::take_rest() {
  std::string rest;
  for (const std::string_view modifier : modifiers_) rest += base::format(".{}", modifier);
  modifiers_.clear();
  return rest;
}

bool Rewrite::name_operands(Words names) {
  if (names.size() != operands().size()) return false;
  auto operand = operands().begin();
  for (const std::string_view name : names) let(name, *operand++);
  return true;
}

void Rewrite::let(std::string_view name, std::string_view value) {
  values_.emplace_back(name, value);
}

std::string Rewrite::fresh(char kind) {
  return local_name(base::format("{}_{}", kind, locals_.size()));
}

void Rewrite::set_result(std::string_view type, std::string_view destination,
                         std::string_view value) {
  if (!destination.empty() && destination != "_") emit("mov.$1 $2, $3;", type, destination, value);
}

std::string Rewrite::declarations() const {
  std::string text;
  for (const auto& [kind, type] : kLocalTypes) {
    std::vector<std::string> names;
    for (const std::string& local : locals_) {
      if (local.front() == kind) names.push_back(prefix_ + local);
    }
    if (!names.empty()) text += base::format(".reg .{} {}; ", type, base::join(names, ", "));
  }
  return text;
}

// One pass, so that the user's operands are never searched for placeholders.
void Rewrite::expand(std::string_view code, const std::vector<std::string>& arguments) {
  std::string statement;
  while (!code.empty()) {
    const char c = code.front();
    code.remove_prefix(1);
    const std::string_view word = c == '$' || c == '%' ? leading_word(code) : std::string_view();
    code.remove_prefix(word.size());
    if (c == '$') {
      const auto position = base::parse_unsigned(word);
      statement += position ? std::string_view(arguments.at(*position - 1)) : value_of(word);
    } else if (c == '%') {
      statement += word.find('_') == 1 ? local_name(word) : base::format("%{}", word);
    } else if (c == ';' || c == ':') {
      if (c == ':') statement += c;
      std::replace_if(
          statement.begin(), statement.end(), [](char x) { return x == '\n' || x == '\r'; }, ' ');
      statements_.emplace_back(base::trim(statement));
      statement.clear();
    } else {
      statement += c;
    }
  }
}

std::string_view Rewrite::value_of(std::string_view name) const {
  for (auto value = values_.rbegin(); value != values_.rend(); ++value) {
    if (value->first == name) return value->second;
  }
  throw base::Error(ANYSM_ERROR_INTERNAL,
                    base::format("a rule for {} uses ${}, which has no value", opcode(), name));
}

std::string Rewrite::local_name(std::string_view name) {
  locals_.emplace(name);
  return base::format("{}{}", prefix_, name);
}

}  // namespace anysm::ptx::rules
