#include "ptx/passes/rules/rewrite.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "ptx/ir/requirements.hpp"

namespace anysm::ptx::rules {
namespace {

constexpr std::array<std::pair<char, std::string_view>, 4> kLocalTypes{
    {{'p', "pred"}, {'h', "b16"}, {'r', "b32"}, {'d', "b64"}}};

std::string_view leading_word(std::string_view text) {
  size_t end = 0;
  while (end < text.size() && text[end] != '$' && is_name_character(text[end])) ++end;
  return text.substr(0, end);
}

}  // namespace

Rewrite::Rewrite(std::span<const Instruction> run, const LowerContext& context, std::string prefix)
    : run_(run),
      instruction_(run.front()),
      context_(context),
      prefix_(std::move(prefix)),
      modifiers_(instruction_.modifiers()) {}

bool Rewrite::goal_has(std::string_view text) const {
  const Instruction bare{&context_.function.mnemonics().take(text)};
  return context_.has(bare, requirement_of(bare));
}

int Rewrite::register_bits(std::string_view name) const {
  for (const auto& [kind, type] : kLocalTypes) {
    if (name.starts_with(prefix_) && name.substr(prefix_.size()).starts_with(kind))
      return Name{.space = Space::reg, .type = type}.register_bits();
  }
  for (const Instruction& one : run_) {
    for (const Operand& operand : one.operands) {
      const auto found = std::ranges::find(operand.names, name, &Name::text);
      if (found != operand.names.end()) return (*found)->register_bits();
    }
  }
  return 0;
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
  std::string name;
  append_local(kind + ('_' + std::to_string(locals_.size())), name);
  return name;
}

void Rewrite::set_result(std::string_view type, std::string_view destination,
                         std::string_view value) {
  if (!destination.empty() && destination != "_") emit("mov.$1 $2, $3;", type, destination, value);
}

void Rewrite::rely_on(Support support, const Name& name) {
  supports_ |= support;
  context_.function.names().declare(name);
}

// In a whole program, the assembler passes all of these parameters in registers.
void Rewrite::call(std::string_view key, int bits, std::span<const std::string> results,
                   std::span<const std::string> others, const Body& write) {
  const std::string name =
      base::format("anysm_{}_{}", opcode(), base::hash(key).hex().substr(0, 16));
  const size_t bytes = bits / 8;
  const size_t count = results.size() + others.size();
  const std::string in = base::format(".param .align 8 .b8 anysm_in[{}]", bytes * count);
  const std::string out = base::format(".param .align 8 .b8 anysm_out[{}]", bytes * results.size());
  if (!context_.subroutines->contains(name)) {
    Rewrite body(run_, context_, "%own_");
    std::vector<std::string> registers;
    for (size_t at = 0; at < count; ++at) {
      registers.push_back(body.fresh(bits == 64 ? 'd' : 'r'));
      body.emit("ld.param.b$1 $2, [anysm_in+$3];", bits, registers.back(), bytes * at);
    }
    write(body, registers);
    for (size_t at = 0; at < results.size(); ++at)
      body.emit("st.param.b$1 [anysm_out+$3], $2;", bits, registers[at], bytes * at);
    body.emit("ret;");
    new_subroutines_.push_back({name, base::format(".func ({}) {}({})", out, name, in),
                                body.open_scope() + body.code_ + '}'});
  }
  context_.function.names().declare({context_.function.keep(name), Name::symbol});
  emit("{ $1; $2;", in, out);
  for (size_t at = 0; at < count; ++at) {
    emit("st.param.b$1 [anysm_in+$3], $2;", bits,
         at < results.size() ? results[at] : others[at - results.size()], bytes * at);
  }
  emit("call.uni (anysm_out), $1, (anysm_in);", name);
  for (size_t at = 0; at < results.size(); ++at)
    emit("ld.param.b$1 $2, [anysm_out+$3];", bits, results[at], bytes * at);
  emit("}");
}

// An opening brace, and the declarations of the new registers.
std::string Rewrite::open_scope() const {
  std::string text = "{ ";
  for (const auto& [kind, type] : kLocalTypes) {
    const size_t start = text.size();
    for (const std::string& local : locals_) {
      if (local.front() != kind) continue;
      if (text.size() == start) text.append(".reg .").append(type).append(" ");
      text.append(prefix_).append(local).append(", ");
    }
    if (text.size() != start) text[text.size() - 2] = ';';
  }
  return text;
}

// A lone instruction keeps the guard. Anything longer is jumped over, since it may hold guards and
// loops of its own, or change the guard's register.
std::string Rewrite::finish() {
  std::string text = open_scope();
  const Operand* const guard = instruction_.guard;
  if (guard == nullptr || statement_count_ == 0) return text.append(code_).append("}");
  if (statement_count_ == 1)
    return base::format("{}@{} {}}}", text, guard->text, base::trim(code_));
  const std::string skip = fresh('L');
  return base::format("{}@{}{} bra {}; {}{}: }}", text, guard->is_negated ? "" : "!",
                      guard->text.substr(guard->is_negated ? 1 : 0), skip, code_, skip);
}

// One pass, so that the user's operands are never searched for placeholders.
void Rewrite::expand(std::string_view code, std::initializer_list<Argument> arguments) {
  const size_t start = code_.size();
  while (!code.empty()) {
    const char c = code.front();
    code.remove_prefix(1);
    if (c != '$' && c != '%') {
      code_ += c;
      statement_count_ += c == ';' || c == ':' ? 1 : 0;
      continue;
    }
    const std::string_view word = leading_word(code);
    code.remove_prefix(word.size());
    if (c == '%' && word.find('_') == 1) {
      append_local(word, code_);
    } else if (c == '%') {
      code_.append("%").append(word);
    } else if (word.size() == 1 && word[0] > '0' &&
               static_cast<size_t>(word[0] - '0') <= std::min<size_t>(arguments.size(), 9)) {
      code_ += std::data(arguments)[word[0] - '1'].text();
    } else {
      code_ += value_of(word);
    }
  }
  std::replace_if(code_.begin() + static_cast<ptrdiff_t>(start), code_.end(), is_space, ' ');
}

std::string_view Rewrite::value_of(std::string_view name) const {
  for (auto value = values_.rbegin(); value != values_.rend(); ++value) {
    if (value->first == name) return value->second;
  }
  throw base::Error(ANYSM_ERROR_INTERNAL,
                    base::format("a rule for {} uses ${}, which has no value", opcode(), name));
}

void Rewrite::append_local(std::string_view name, std::string& text) {
  if (!locals_.contains(name)) locals_.emplace(name);
  text.append(prefix_).append(name);
}

}  // namespace anysm::ptx::rules
