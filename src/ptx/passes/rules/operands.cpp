#include "ptx/passes/rules/operands.hpp"

namespace anysm::ptx::rules {

ResultPair split_results(std::string_view operand) {
  const size_t bar = operand.find('|');
  if (bar == std::string_view::npos) return {operand, {}};
  return {base::trim(operand.substr(0, bar)), base::trim(operand.substr(bar + 1))};
}

std::vector<std::string> vector_elements(std::string_view operand) {
  if (!operand.starts_with('{') || !operand.ends_with('}')) return {};
  std::vector<std::string> elements;
  for (const std::string& element : base::split(operand.substr(1, operand.size() - 2), ",")) {
    elements.emplace_back(base::trim(element));
  }
  return elements;
}

std::string operand_list(const Rewrite& rewrite, size_t count) {
  std::vector<std::string> operands(rewrite.operands().begin(), rewrite.operands().end());
  operands.resize(count);
  return base::join(operands, ", ");
}

int register_bits(const Rewrite& rewrite, std::string_view operand) {
  const auto kind = rewrite.kind_of(operand);
  if (!kind || kind->space != "reg" || kind->type.empty()) return 0;
  if (kind->type == "pred") return 1;
  if (kind->type == "f16x2") return 32;
  return static_cast<int>(base::parse_unsigned(kind->type.substr(1)).value_or(0));
}

std::optional<Pointer> load_pointer(Rewrite& rewrite, std::string_view operand,
                                    std::string_view space) {
  if (!operand.starts_with('[') || !operand.ends_with(']')) return std::nullopt;
  const std::string_view inside = operand.substr(1, operand.size() - 2);
  const size_t plus = inside.find('+');
  const std::string_view origin = base::trim(inside.substr(0, plus));
  const auto kind = rewrite.kind_of(origin);
  if (!kind) return std::nullopt;

  const int origin_bits = register_bits(rewrite, origin);
  const int bits = space == ".shared" || origin_bits == 32 ? 32 : 64;
  const Pointer pointer{rewrite.fresh(bits == 32 ? 'r' : 'd'), bits};
  if (origin_bits != 0) {
    rewrite.emit("cvt.u$1.u$2 $3, $4;", bits, origin_bits, pointer.name, origin);
  } else if (space.empty()) {
    rewrite.emit("cvta.$1.u64 $2, $3;", kind->space, pointer.name, origin);
  } else {
    rewrite.emit("mov.u$1 $2, $3;", bits, pointer.name, origin);
  }
  if (plus != std::string_view::npos) {
    rewrite.emit("add.s$1 $2, $2, $3;", bits, pointer.name, inside.substr(plus + 1));
  }
  return pointer;
}

}  // namespace anysm::ptx::rules
