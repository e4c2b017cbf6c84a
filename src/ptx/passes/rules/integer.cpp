// Rules for integer instructions: bit fields, dot products, and clamping.
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

// Takes .clamp or .wrap, and sets $limit, which brings a bit count into 0..32 accordingly.
bool take_count_mode(Rewrite& r) {
  const std::string_view mode = r.take_any({"clamp", "wrap"});
  r.let("limit", mode == "clamp" ? "min.u32" : "and.b32");
  r.let("bound", mode == "clamp" ? "32" : "31");
  return !mode.empty() && r.name_operands({"d", "a", "b"});
}

// Selects among the table's bits by one operand after another. The table may be any constant
// expression; the assembler evaluates it and folds most of the selections away.
std::string select_from_table(Rewrite& r) {
  std::vector<std::string> choices;
  for (int bit = 0; bit < 8; ++bit) {
    choices.push_back(r.fresh('r'));
    r.emit("mov.b32 $1, -((($2) >> $3) & 1);", choices.back(), r.operands()[4], bit);
  }
  for (size_t operand = 3, step = 1; operand > 0; --operand, step *= 2) {
    for (size_t i = 0; i < choices.size(); i += 2 * step) {
      r.emit("xor.b32 $2, $2, $1; and.b32 $2, $2, $3; xor.b32 $1, $1, $2;", choices[i],
             choices[i + step], r.operands()[operand]);
    }
  }
  return choices.front();
}

}  // namespace

bool lower_bmsk(Rewrite& r) {
  if (!r.take("b32") || !take_count_mode(r)) return false;
  r.emit(R"(
    $limit %r_start, $a, $bound;
    $limit %r_width, $b, $bound;
    shl.b32 %r_bits, -1, %r_width;
    not.b32 %r_bits, %r_bits;
    shl.b32 $d, %r_bits, %r_start;)");
  return true;
}

bool lower_szext(Rewrite& r) {
  const std::string_view type = r.take_any({"u32", "s32"});
  if (type.empty() || !take_count_mode(r)) return false;
  r.emit("$limit %r_width, $b, $bound; bfe.$1 $d, $a, 0, %r_width;", type);
  return true;
}

bool lower_dot_product(Rewrite& r) {
  const int terms = r.opcode() == "dp4a" ? 4 : 2;
  const std::string_view half = terms == 2 ? r.take_any({"lo", "hi"}) : "lo";
  const std::string_view a_type = r.take_any({"u32", "s32"});
  const std::string_view b_type = r.take_any({"u32", "s32"});
  if (half.empty() || b_type.empty() || !r.name_operands({"d", "a", "b", "c"})) return false;
  r.emit("mov.b32 %r_sum, $c;");
  for (int i = 0; i < terms; ++i) {
    r.emit("bfe.$1 %r_x, $a, $2, $3;", a_type, i * 32 / terms, 32 / terms);
    r.emit("bfe.$1 %r_y, $b, $2, 8;", b_type, 8 * i + (half == "hi" ? 16 : 0));
    r.emit("mad.lo.s32 %r_sum, %r_x, %r_y, %r_sum;");
  }
  r.emit("mov.b32 $d, %r_sum;");
  return true;
}

bool lower_lop3(Rewrite& r) {
  const std::string_view logic = r.take_any({"and", "or"});
  if (!r.take("b32")) return false;
  if (logic.empty()) {
    if (r.operands().size() != 5) return false;
    r.set_result("b32", r.operands()[0], select_from_table(r));
    return true;
  }
  if (!r.name_operands({"d", "a", "b", "c", "table", "q"})) return false;
  const ResultPair results = split_results(r.operands()[0]);
  const std::string bits = r.fresh('r');
  r.emit("lop3.b32 $1, $a, $b, $c, $table; setp.ne.$2.b32 $3, $1, 0, $q;", bits, logic,
         results.second);
  r.set_result("b32", results.first, bits);
  return !results.second.empty();
}

bool lower_integer_relu(Rewrite& r) {
  const std::string_view type = r.take_any({"s32", "s16x2"});
  if (type.empty() || !r.take("relu") || !r.name_operands({"d", "a", "b"})) return false;
  r.emit("$1.$2 %r_chosen, $a, $b; mov.b32 %r_zero, 0; max.$2 $d, %r_chosen, %r_zero;", r.opcode(),
         type);
  return true;
}

bool lower_cvt_pack(Rewrite& r) {
  const std::string_view type = r.take_any({"u16", "s16", "u8", "s8", "u4", "s4", "u2", "s2"});
  if (type.empty() || !r.take("pack") || !r.take("sat") || !r.take("s32")) return false;
  const int bits = static_cast<int>(base::parse_unsigned(type.substr(1)).value_or(0));
  if (bits == 16) r.let("c", "0");
  if (bits == 16 ? !r.name_operands({"d", "a", "b"})
                 : !r.take("b32") || !r.name_operands({"d", "a", "b", "c"})) {
    return false;
  }
  const int lowest = type.front() == 's' ? -(1 << (bits - 1)) : 0;
  r.emit("mov.b32 %r_packed, $c;");
  for (const std::string_view value : {r.operands()[1], r.operands()[2]}) {
    r.emit(R"(
      max.s32 %r_field, $1, $2;
      min.s32 %r_field, %r_field, $3;
      shl.b32 %r_packed, %r_packed, $4;
      bfi.b32 %r_packed, %r_field, %r_packed, 0, $4;)",
           value, lowest, lowest + (1 << bits) - 1, bits);
  }
  r.emit("mov.b32 $d, %r_packed;");
  return true;
}

}  // namespace anysm::ptx::rules
