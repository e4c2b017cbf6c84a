// Conversions to and from pairs of 8-bit floats.
#include "ptx/lower/narrow_floats.hpp"
#include "ptx/lower/rules.hpp"

namespace anysm::ptx::rules {
namespace {

struct Fp8Format {
  int fraction_bits;
  int bias;
  uint32_t largest;  // as the bits of an .f32
};
constexpr Fp8Format kE4m3{3, 7, 0x43e00000};
constexpr Fp8Format kE5m2{2, 15, 0x47600000};

constexpr int single_power_of_two(int exponent) { return (127 + exponent) << 23; }

// Returns a register whose low byte is the result. A subnormal is rounded by adding a power of two
// whose last place is the format's smallest step.
std::string round_to_fp8(Rewrite& r, const Fp8Format& format, std::string_view source, bool relu) {
  const std::string single = clamp_single(r, source, {relu, format.largest});
  const std::string size = r.fresh('r');
  const int dropped = 23 - format.fraction_bits;
  r.emit("and.b32 $1, $2, 0x7fffffff;", size, single);
  r.emit("sub.s32 %r_code, $1, $2; shr.u32 %r_code, %r_code, $3;",
         add_rounding_carry(r, size, "rn", dropped), single_power_of_two(-format.bias), dropped);
  r.emit(R"(
    setp.lt.u32 %p_subnormal, $1, $2;
    mov.b32 %r_shifter, $3;
    @%p_subnormal add.rn.f32 %r_code, $1, %r_shifter;)",
         size, single_power_of_two(1 - format.bias),
         single_power_of_two(dropped + 1 - format.bias));
  std::string code = r.fresh('r');
  r.emit(R"(
    shr.u32 %r_sign, $1, 31;
    bfi.b32 %r_code, %r_sign, %r_code, 7, 1;
    setp.nan.f32 %p_nan, $1, $1;
    selp.b32 $2, 0x7f, %r_code, %p_nan;)",
         single, code);
  return code;
}

// An .e5m2 is the top byte of an .f16. An .e4m3 moved one bit further down is 2^-8 of its value.
std::string widen_fp8(Rewrite& r, std::string_view type, int byte) {
  std::string single = r.fresh('r');
  r.emit("bfe.s32 %r_code, %r_codes, $1, 8;", 8 * byte);
  if (type == "e5m2x2") {
    r.emit("shl.b32 %r_bits, %r_code, 8; cvt.f32.f16 $1, %r_bits;", single);
    return single;
  }
  r.emit(R"(
    shl.b32 %r_bits, %r_code, 7;
    and.b32 %r_bits, %r_bits, 0xbf80;
    cvt.f32.f16 $1, %r_bits;
    mul.rn.f32 $1, $1, 256.0;
    and.b32 %r_code, %r_code, 0x7f;
    setp.eq.b32 %p_nan, %r_code, 0x7f;
    @%p_nan mov.b32 $1, 0x7fffffff;)",
         single);
  return single;
}

}  // namespace

bool lower_cvt_to_fp8(Rewrite& r) {
  const std::string_view type = r.take_any({"e4m3x2", "e5m2x2", "f16x2"});
  if (!type.starts_with('e') || !r.take("rn") || !r.take("satfinite")) return false;
  std::vector<std::string> singles;  // the low one first
  if (r.take("f32") && r.name_operands({"d", "a", "b"})) {
    singles = {std::string(r.operands()[2]), std::string(r.operands()[1])};
  } else if (r.take("f16x2") && r.name_operands({"d", "a"})) {
    singles = unpack_halves(r, "f16x2", r.operands()[1]);
    for (std::string& value : singles) value = widen_half(r, "f16", value, false);
  } else {
    return false;
  }
  const Fp8Format& format = type == "e4m3x2" ? kE4m3 : kE5m2;
  const bool relu = r.take("relu");
  const std::string low = round_to_fp8(r, format, singles[0], relu);
  const std::string high = round_to_fp8(r, format, singles[1], relu);
  r.emit("prmt.b32 %r_codes, $1, $2, 0x40; cvt.u16.u32 $d, %r_codes;", low, high);
  return true;
}

bool lower_cvt_from_fp8(Rewrite& r) {
  if (r.take_any({"e4m3x2", "e5m2x2", "f16x2"}) != "f16x2") return false;
  const std::string_view type = r.take_any({"e4m3x2", "e5m2x2"});
  if (type.empty() || !r.take("rn") || !r.name_operands({"d", "a"})) return false;
  r.emit("cvt.u32.u16 %r_codes, $a;");
  const std::string low = widen_fp8(r, type, 0);
  const std::string high = widen_fp8(r, type, 1);
  r.emit("cvt.rn$1.f16x2.f32 $d, $2, $3;", r.take_option({"relu"}), high, low);
  return true;
}

}  // namespace anysm::ptx::rules
