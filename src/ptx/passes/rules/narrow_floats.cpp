#include "ptx/passes/rules/narrow_floats.hpp"

#include "ptx/passes/rules/operands.hpp"

namespace anysm::ptx::rules {

bool is_half_type(std::string_view type) {
  return element_type(type) == "f16" || element_type(type) == "bf16";
}

std::string_view element_type(std::string_view type) {
  return type.ends_with("x2") ? type.substr(0, type.size() - 2) : type;
}

std::vector<std::string> unpack_halves(Rewrite& r, std::string_view type,
                                       std::string_view operand) {
  if (type == element_type(type)) return {std::string(operand)};
  const bool is_wide = type == "f32x2";
  std::vector<std::string> halves{r.fresh(is_wide ? 'r' : 'h'), r.fresh(is_wide ? 'r' : 'h')};
  r.emit(is_wide ? "mov.b64 %d_halves, $3; mov.b64 {$1, $2}, %d_halves;"
                 : "mov.b32 %r_halves, $3; mov.b32 {$1, $2}, %r_halves;",
         halves[0], halves[1], operand);
  return halves;
}

void flush_for_f16(Rewrite& r, std::string_view single) {
  r.emit(R"(
    abs.f32 %r_size, $1;
    setp.lt.f32 %p_tiny, %r_size, 0f387FF000;
    @%p_tiny and.b32 $1, $1, 0x80000000;)",
         single);
}

std::string widen_half(Rewrite& r, std::string_view type, std::string_view half, bool flush) {
  std::string single = r.fresh('r');
  r.emit(type == "bf16" ? "mov.b32 $1, {0, $2};" : "cvt.f32.f16 $1, $2;", single, half);
  if (flush) flush_for_f16(r, single);
  return single;
}

// An .e5m2 is the top byte of an .f16. An .e4m3 moved one bit further down is 2^-8 of its value;
// the one code that is a NaN carries into the bit that this leaves free. Spreading the sign first
// lets a shift to the left do the move, which unlike one to the right runs on the multiplier.
std::string widen_fp8_pair(Rewrite& r, std::string_view type, std::string_view word,
                           int pair_index) {
  const int bytes = 0x0100 + 0x0202 * pair_index;
  std::string pair = r.fresh('r');
  if (type == "e5m2") {
    r.emit("prmt.b32 $1, $2, 0, $3;", pair, word, bytes << 4 | 0x0404);
    return pair;
  }
  r.emit(R"(
    prmt.b32 %r_codes, $2, 0, $3;
    shl.b32 %r_codes, %r_codes, 7;
    and.b32 %r_codes, %r_codes, 0xbf80bf80;
    add.u32 %r_nans, %r_codes, 0x00800080;
    lop3.b32 $1, %r_codes, %r_nans, 0x40004000, 0xf8;
    mov.b32 %r_scale, 0x5c005c00;
    mul.rn.f16x2 $1, $1, %r_scale;)",
         pair, word, bytes << 4 | bytes | 0x8080);
  return pair;
}

// Rounding down and up gives two neighbours, of which one is odd, or the same value twice. For an
// exact zero, rounding up gives the sign that rounding to nearest does.
std::string round_to_odd(Rewrite& r, std::string_view opcode, std::string_view types,
                         std::string_view sources) {
  std::string odd = r.fresh('r');
  r.emit(R"(
    $1.rm.$2 %r_down, $3;
    $1.rp.$2 %r_up, $3;
    and.b32 %r_last_bit, %r_down, 1;
    setp.ne.b32 %p_odd, %r_last_bit, 0;
    selp.b32 $4, %r_down, %r_up, %p_odd;)",
         opcode, types, sources, odd);
  return odd;
}

std::string clamp_single(Rewrite& r, std::string_view single, Clamp clamp) {
  std::string clamped = r.fresh('r');
  r.emit(r.register_bits(single) == 64 ? "cvt.u32.u64 $1, $2;" : "mov.f32 $1, $2;", clamped,
         single);
  if (clamp.relu) r.emit("setp.le.f32 %p_negative, $1, 0.0; @%p_negative mov.b32 $1, 0;", clamped);
  if (clamp.largest != 0) {
    r.emit(R"(
      mov.b32 %r_largest, $2;
      abs.f32 %r_size, $1;
      setp.gt.f32 %p_large, %r_size, %r_largest;
      @%p_large copysign.f32 $1, $1, %r_largest;)",
           clamped, clamp.largest);
  }
  return clamped;
}

std::string add_rounding_carry(Rewrite& r, std::string_view single, std::string_view rounding,
                               int dropped) {
  const int half_step = 1 << (dropped - 1);
  if (rounding == "rn") {
    r.emit("bfe.u32 %r_carry, $1, $2, 1; add.s32 %r_carry, %r_carry, $3;", single, dropped,
           half_step - 1);
  } else if (rounding == "rm" || rounding == "rp") {
    r.emit("setp.$1.s32 %p_outward, $2, 0; selp.b32 %r_carry, $3, 0, %p_outward;",
           rounding == "rm" ? "lt" : "ge", single, 2 * half_step - 1);
  } else {
    r.emit("mov.b32 %r_carry, $1;", rounding == "rna" ? half_step : 0);
  }
  std::string sum = r.fresh('r');
  r.emit("add.s32 $1, $2, %r_carry;", sum, single);
  return sum;
}

}  // namespace anysm::ptx::rules
