#include "ptx/ir/instruction.hpp"

#include "base/strings.hpp"

namespace anysm::ptx {
namespace {

constexpr std::array<std::string_view, 8> kSpaceNames{"",       "reg",   "param", "shared",
                                                      "global", "const", "local", "tex"};

void skip_spaces(std::string_view& text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
}

std::string_view take_name(std::string_view& text) {
  size_t end = text.starts_with('%') ? 1 : 0;
  while (end < text.size() && (is_name_character(text[end]) || text[end] == ':')) ++end;
  const std::string_view name = text.substr(0, end);
  text.remove_prefix(end);
  skip_spaces(text);
  return name;
}

}  // namespace

std::string_view space_name(Space space) { return kSpaceNames.at(static_cast<size_t>(space)); }

Space space_named(std::string_view name) {
  return static_cast<Space>((std::ranges::find(kSpaceNames, name) - kSpaceNames.begin()) %
                            kSpaceNames.size());
}

int Name::register_bits() const {
  if (space != Space::reg || type.empty()) return 0;
  if (type == "pred") return 1;
  if (type == "f16x2") return 32;
  return static_cast<int>(base::parse_unsigned(type.substr(1)).value_or(0));
}

std::string Mnemonic::text() const {
  std::string all(opcode_text);
  for (const std::string_view modifier : modifiers) all.append(".").append(modifier);
  return all;
}

const Mnemonic& Mnemonics::take(std::string_view& text) {
  const char* const start = text.data();
  std::string_view last = take_name(text);
  while (text.starts_with('.')) last = take_name(text = text.substr(1));
  const std::string_view spelling(start, last.data() + last.size());
  if (const auto known = by_spelling_.find(spelling); known != by_spelling_.end())
    return *known->second;

  Mnemonic& made = all_.emplace_front(Mnemonic{std::string(spelling)});
  std::string_view rest = made.spelling;
  made.opcode_text = take_name(rest);
  made.opcode = opcode_named(made.opcode_text);
  while (rest.starts_with('.')) made.modifiers.push_back(take_name(rest = rest.substr(1)));
  return *by_spelling_.emplace(made.spelling, &made).first->second;
}

bool Instruction::has_result() const {
  if (operands.empty()) return false;
  if (has(is_barrier)) return has("red");
  if (is("call")) return operands[0].kind == Operand::list;
  return !has(has_no_result) && operands[0].kind != Operand::address;
}

std::string_view take_guard(std::string_view& text) {
  if (!text.starts_with('@')) return {};
  skip_spaces(text = text.substr(1));
  const char* const start = text.data();
  if (text.starts_with('!')) skip_spaces(text = text.substr(1));
  const std::string_view predicate = take_name(text);
  return {start, predicate.data() + predicate.size()};
}

}  // namespace anysm::ptx
