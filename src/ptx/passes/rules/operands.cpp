#include "ptx/passes/rules/operands.hpp"

namespace anysm::ptx::rules {

ResultPair split_results(const Operand& operand) {
  if (operand.kind != Operand::pair) return {operand.text, {}};
  return {operand.parts[0].text, operand.parts[1].text};
}

std::vector<std::string> vector_elements(const Operand& operand) {
  std::vector<std::string> elements;
  for (const Operand& part : operand.parts) {
    if (operand.kind == Operand::vector && !part.text.empty()) elements.emplace_back(part.text);
  }
  return elements;
}

std::string operand_list(std::span<const Operand> operands) {
  std::string list;
  for (const Operand& operand : operands)
    list.append(list.empty() ? "" : ", ").append(operand.text);
  return list;
}

std::optional<Pointer> load_pointer(Rewrite& rewrite, const Operand& operand,
                                    std::string_view space) {
  if (operand.kind != Operand::address || !operand.text.ends_with(']') ||
      operand.base().kind != Operand::name)
    return std::nullopt;
  const Name& origin = *operand.base().names[0];
  if (origin.space == Space::none || origin.text != operand.base().text) return std::nullopt;

  const int origin_bits = origin.register_bits();
  const int bits = space == ".shared" || origin_bits == 32 ? 32 : 64;
  const Pointer pointer{rewrite.fresh(bits == 32 ? 'r' : 'd'), bits};
  if (origin_bits != 0) {
    rewrite.emit("cvt.u$1.u$2 $3, $4;", bits, origin_bits, pointer.name, origin.text);
  } else if (space.empty()) {
    rewrite.emit("cvta.$1.u64 $2, $3;", space_name(origin.space), pointer.name, origin.text);
  } else {
    rewrite.emit("mov.u$1 $2, $3;", bits, pointer.name, origin.text);
  }
  if (const Operand* const offset = operand.offset())
    rewrite.emit("add.s$1 $2, $2, $3;", bits, pointer.name, *offset);
  return pointer;
}

}  // namespace anysm::ptx::rules
