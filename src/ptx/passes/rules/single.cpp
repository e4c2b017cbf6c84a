// Newer instructions on .f32.
#include "ptx/passes/rules/narrow_floats.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {

// 1 - 2 / (e^2x + 1) cancels near zero, where x itself is the better answer. They cross at 2^-7,
// with relative errors near 2^-15; the ISA allows 2^-11.
bool lower_tanh(Rewrite& r) {
  if (!r.take("approx") || !r.take("f32") || !r.name_operands({"d", "a"})) return false;
  r.emit(R"(
    mov.f32 %r_x, $a;
    abs.f32 %r_size, %r_x;
    mul.rn.f32 %r_y, %r_size, 0f4038AA3B;
    ex2.approx.ftz.f32 %r_y, %r_y;
    add.rn.f32 %r_y, %r_y, 1.0;
    rcp.approx.ftz.f32 %r_y, %r_y;
    fma.rn.f32 %r_y, %r_y, -2.0, 1.0;
    copysign.f32 %r_y, %r_x, %r_y;
    setp.lt.f32 %p_small, %r_size, 0.0078125;
    selp.f32 $d, %r_x, %r_y, %p_small;)");
  return true;
}

bool lower_min_max(Rewrite& r) {
  const bool keeps_nan = r.take("NaN");
  const bool xors_signs = r.take("xorsign");
  if (xors_signs != r.take("abs") || !r.take("f32") || !r.name_operands({"d", "a", "b"})) {
    return false;
  }
  r.emit("mov.f32 %r_x, $a; mov.f32 %r_y, $b;");
  if (xors_signs) {
    r.emit("xor.b32 %r_sign, %r_x, %r_y; abs.f32 %r_x, %r_x; abs.f32 %r_y, %r_y;");
  }
  r.emit("$1$2.f32 %r_chosen, %r_x, %r_y;", r.opcode(), r.take_option({"ftz"}));
  if (xors_signs) {
    r.emit(R"(
      setp.num.f32 %p_number, %r_chosen, %r_chosen;
      @%p_number copysign.f32 %r_chosen, %r_sign, %r_chosen;)");
  }
  if (keeps_nan) r.emit("setp.nan.f32 %p_nan, %r_x, %r_y; @%p_nan mov.b32 %r_chosen, 0x7fffffff;");
  r.emit("mov.b32 $d, %r_chosen;");
  return true;
}

bool lower_min_max_of_three(Rewrite& r) {
  if (!r.take("f32") || !r.name_operands({"d", "a", "b", "c"})) return false;
  const std::string_view copy = r.take("abs") ? "abs" : "mov";
  r.emit("$1.f32 %r_x, $a; $1.f32 %r_y, $b; $1.f32 %r_z, $c;", copy);
  r.emit("$1$2.f32 %r_x, %r_x, %r_y; $1$2.f32 $d, %r_x, %r_z;", r.opcode(), r.take_rest());
  return true;
}

// Every source but the last has 16 bits.
bool lower_mixed_precision(Rewrite& r) {
  const std::string_view type = r.take_any({"f16", "bf16"});
  const auto& operands = r.operands();
  if (type.empty() || !r.take("f32") || operands.size() < 3) return false;
  std::string sources;
  for (size_t i = 1; i + 1 < operands.size(); ++i) {
    sources += widen_half(r, type, operands[i], false) + ", ";
  }
  r.emit("$1$2.f32 $3, $4$5;", r.opcode(), r.take_rest(), operands.front(), sources,
         operands.back());
  return true;
}

}  // namespace anysm::ptx::rules
