#include "ptx/ir/parse_instruction.hpp"

#include <memory>

#include "ptx/index/lexer.hpp"

namespace anysm::ptx {
namespace {

// The place of the first comma outside brackets, or the end.
size_t find_comma(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (is_name_character(c)) continue;
    if (c == ',' && depth == 0) return at;
    depth += static_cast<int>(c == '(' || c == '[' || c == '{') -
             static_cast<int>(c == ')' || c == ']' || c == '}');
  }
  return text.size();
}

class OperandParser {
 public:
  OperandParser(const Statement& place, Names& names, std::pmr::memory_resource& memory)
      : place_(place), names_(names), memory_(memory) {}

  template <class Item>
  std::span<Item> make(size_t count) {
    auto* const items = std::pmr::polymorphic_allocator<Item>(&memory_).allocate(count);
    std::uninitialized_default_construct_n(items, count);
    return {items, count};
  }

  /// Reads operands with commas between them. Parts of an operand have no parts themselves.
  std::span<const Operand> read_all(std::string_view text, bool are_parts) {
    if (text.empty()) return {};
    size_t count = 1;
    for (size_t at = find_comma(text); at < text.size(); at += 1 + find_comma(text.substr(at + 1)))
      ++count;
    const std::span<Operand> all = make<Operand>(count);
    for (Operand& operand : all) {
      const size_t comma = &operand == &all.back() ? text.size() : find_comma(text);
      operand.text = trim_spaces(text.substr(0, comma));
      text.remove_prefix(std::min(comma + 1, text.size()));
      if (!read_simple(operand) && (are_parts || !read_parts(operand))) read_other(operand);
    }
    return all;
  }

 private:
  bool read_simple(Operand& operand) {
    std::string_view text = operand.text;
    if (text.starts_with('!')) text = trim_spaces(text.substr(1));
    if (text.empty()) return false;
    if (!starts_name(text[0])) {
      const bool is_negative = operand.text[0] == '-';
      if (!parse_integer(operand.text.substr(is_negative ? 1 : 0), operand.value)) return false;
      if (is_negative) operand.value = 0 - operand.value;
      operand.kind = Operand::number;
      return true;
    }
    size_t end = 1;
    while (end < text.size() && is_name_character(text[end])) ++end;
    const std::string_view name = text.substr(0, end);
    if (end < text.size() && text[end] == '.') {
      for (++end; end < text.size() && is_name_character(text[end]);) ++end;
    }
    if (end < text.size()) return false;
    operand.is_negated = operand.text[0] == '!';
    if (text == "_") {
      operand.kind = Operand::sink;
    } else if (text == "WARP_SZ") {
      operand.kind = Operand::number;
      operand.value = kWarpSize;
    } else {
      operand.kind = Operand::name;
      operand.names = {&find(name, text)->self, 1};
    }
    return true;
  }

  bool read_parts(Operand& operand) {
    const std::string_view text = operand.text;
    if (text.size() < 2) return false;
    if ((text[0] == '{' && text.back() == '}') || (text[0] == '(' && text.back() == ')')) {
      operand.kind = text[0] == '{' ? Operand::vector : Operand::list;
      operand.parts = read_all(trim_spaces(text.substr(1, text.size() - 2)), true);
    } else if (text[0] == '[') {
      operand.kind = Operand::address;
      operand.parts = read_sides(text.substr(1, text.rfind(']') - 1), '+');
    } else if (const size_t mark = text.find_first_of("|+");
               mark != std::string_view::npos && (starts_name(text[0]) || text[0] == '{')) {
      operand.kind = text[mark] == '|' ? Operand::pair : Operand::sum;
      operand.parts = read_sides(text, text[mark]);
    } else {
      return false;
    }
    size_t count = 0;
    for (const Operand& part : operand.parts) count += part.names.size();
    const std::span<const Name*> names = make<const Name*>(count);
    auto next = names.begin();
    for (const Operand& part : operand.parts) next = std::ranges::copy(part.names, next).out;
    operand.names = names;
    return true;
  }

  // The text before the mark and, if there is one, the text after it.
  std::span<const Operand> read_sides(std::string_view text, char mark) {
    const std::span<Operand> sides =
        make<Operand>(text.find(mark) == std::string_view::npos ? 1 : 2);
    sides[0].text = trim_spaces(take_word(text, mark));
    if (sides.size() > 1) sides[1].text = trim_spaces(text);
    for (Operand& side : sides) {
      if (!read_simple(side)) read_other(side);
    }
    return sides;
  }

  void read_other(Operand& operand) {
    size_t count = 0;
    for_each_name(operand.text, [&](std::string_view) { ++count; });
    const std::span<const Name*> names = make<const Name*>(count);
    auto next = names.begin();
    for_each_name(operand.text, [&](std::string_view name) {
      *next++ = find(name, operand.text.substr(name.data() - operand.text.data()));
    });
    operand.names = names;
  }

  // `rest` starts with the name.
  const Name* find(std::string_view name, std::string_view rest) {
    const bool has_axis =
        rest.size() > name.size() && (rest.starts_with("%tid.") || rest.starts_with("%ntid."));
    return names_.find(has_axis ? rest.substr(0, name.size() + 2) : name, place_);
  }

  const Statement& place_;
  Names& names_;
  std::pmr::memory_resource& memory_;
};

}  // namespace

Instruction parse_instruction(const Statement& statement, Mnemonics& mnemonics, Names& names,
                              std::pmr::memory_resource& memory) {
  std::string_view text = statement.text;
  if (text.ends_with(';')) text.remove_suffix(1);
  text = trim_spaces(text);
  OperandParser parser(statement, names, memory);
  Instruction instruction{.line = statement.line};
  instruction.guard = parser.read_all(take_guard(text), true).data();
  instruction.mnemonic = &mnemonics.take(text);
  instruction.operands = parser.read_all(text, false);
  return instruction;
}

}  // namespace anysm::ptx
