// Conversions to and from pairs of 8-, 6- and 4-bit floats, and the scale factors that go with
// them.
#include "ptx/passes/rules/narrow_floats.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

struct SmallFormat {
  std::string_view pair;
  int bits;
  int fraction_bits;
  int bias;
  uint32_t largest;  // as the bits of an .f32

  /// From the low element of a pair to the high one.
  int distance() const { return bits == 4 ? 4 : 8; }
};

constexpr SmallFormat kSmallFormats[] = {
    {"e4m3x2", 8, 3, 7, 0x43e00000}, {"e5m2x2", 8, 2, 15, 0x47600000},
    {"e2m3x2", 6, 3, 1, 0x40f00000}, {"e3m2x2", 6, 2, 3, 0x41e00000},
    {"e2m1x2", 4, 1, 1, 0x40c00000},
};

// Null unless the next type is a small one, of 8 bits or else of fewer.
const SmallFormat* take_small_format(Rewrite& r, bool is_fp8) {
  const std::string_view type =
      r.take_any({"e4m3x2", "e5m2x2", "e2m3x2", "e3m2x2", "e2m1x2", "f16x2", "bf16x2"});
  for (const SmallFormat& format : kSmallFormats) {
    if (format.pair == type && (format.bits == 8) == is_fp8) return &format;
  }
  return nullptr;
}

constexpr int single_power_of_two(int exponent) { return (127 + exponent) << 23; }

// Returns a register whose low byte is the result. A subnormal is rounded by adding a power of two
// whose last place is the format's smallest step. A NaN becomes all ones but the sign, which the
// formats that have no NaN read as their largest value.
std::string round_to_small(Rewrite& r, const SmallFormat& format, std::string_view source,
                           bool relu) {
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
    bfi.b32 %r_code, %r_sign, %r_code, $3, 1;
    setp.nan.f32 %p_nan, $1, $1;
    selp.b32 $2, $4, %r_code, %p_nan;)",
         single, code, format.bits - 1, (1 << (format.bits - 1)) - 1);
  return code;
}

// The sources as .f32, the low one first. None for another form.
std::vector<std::string> take_singles(Rewrite& r) {
  if (r.take("f32") && r.name_operands({"d", "a", "b"}))
    return {std::string(r.operands()[2]), std::string(r.operands()[1])};
  const std::string_view type = r.take_any({"f16x2", "bf16x2"});
  if (type.empty() || !r.name_operands({"d", "a"})) return {};
  std::vector<std::string> singles = unpack_halves(r, type, r.operands()[1]);
  for (std::string& value : singles) value = widen_half(r, element_type(type), value, false);
  return singles;
}

void set_pair(Rewrite& r, const std::string& low, const std::string& high, int distance) {
  r.emit("bfi.b32 %r_codes, $2, $1, $3, $3; cvt.u$4.u32 $d, %r_codes;", low, high, distance,
         2 * distance);
}

bool convert_to_small(Rewrite& r, bool is_fp8) {
  const SmallFormat* const format = take_small_format(r, is_fp8);
  if (format == nullptr || !r.take("rn") || !r.take("satfinite")) return false;
  const std::vector<std::string> singles = take_singles(r);
  if (singles.empty()) return false;
  const bool relu = r.take("relu");
  const std::string low = round_to_small(r, *format, singles[0], relu);
  set_pair(r, low, round_to_small(r, *format, singles[1], relu), format->distance());
  return true;
}

// Sets $d to a pair, as `cvt` gives it: with .relu if that is asked for, and one NaN for all.
void set_halves(Rewrite& r, const std::string& pair, bool is_canonical) {
  if (r.take("relu")) {
    r.emit(
        "mov.b32 %r_one, 0x3c003c00; mov.b32 %r_zero, 0; fma.rn.relu.f16x2 $d, $1, %r_one, "
        "%r_zero;",
        pair);
  } else if (!is_canonical) {
    r.emit("mov.b32 %r_one, 0x3c003c00; mul.rn.f16x2 $d, $1, %r_one;", pair);
  } else {
    r.emit("mov.b32 $d, $1;", pair);
  }
}

}  // namespace

bool lower_cvt_to_fp8(Rewrite& r) { return convert_to_small(r, true); }

bool lower_cvt_to_fp4_or_fp6(Rewrite& r) { return convert_to_small(r, false); }

bool lower_cvt_from_fp8(Rewrite& r) {
  if (r.take_any({"e4m3x2", "e5m2x2", "f16x2"}) != "f16x2") return false;
  const SmallFormat* const format = take_small_format(r, true);
  if (format == nullptr || !r.take("rn") || !r.name_operands({"d", "a"})) return false;
  const std::string codes = r.fresh('r');
  r.emit("cvt.u32.u16 $1, $a;", codes);
  const std::string_view type = element_type(format->pair);
  set_halves(r, widen_fp8_pair(r, type, codes, 0), type == "e4m3");
  return true;
}

// The bits go to the same places of an .f16 as its own, and a product makes up for the bias.
bool lower_cvt_from_fp4_or_fp6(Rewrite& r) {
  if (r.take_any({"e2m3x2", "e3m2x2", "e2m1x2", "f16x2"}) != "f16x2") return false;
  const SmallFormat* const format = take_small_format(r, false);
  if (format == nullptr || !r.take("rn") || !r.name_operands({"d", "a"})) return false;
  const std::string pair = r.fresh('r');
  r.emit(R"(
    cvt.u32.u$2 %r_codes, $a;
    shr.u32 %r_high, %r_codes, $3;
    prmt.b32 %r_codes, %r_codes, %r_high, 0x5410;
    and.b32 $1, %r_codes, $4;
    shl.b32 $1, $1, $5;
    shl.b32 %r_signs, %r_codes, $6;
    and.b32 %r_signs, %r_signs, 0x80008000;
    or.b32 $1, $1, %r_signs;
    mov.b32 %r_scale, $7;
    mul.rn.f16x2 $1, $1, %r_scale;)",
         pair, 2 * format->distance(), format->distance(),
         ((1 << (format->bits - 1)) - 1) * 0x10001, 10 - format->fraction_bits, 16 - format->bits,
         ((30 - format->bias) << 10) * 0x10001);
  set_halves(r, pair, true);
  return true;
}

// A scale is the exponent of an .f32. Its smallest value, 2^-127, is a subnormal there.
bool lower_cvt_of_scales(Rewrite& r) {
  const std::string_view result = r.take_any({"ue8m0x2", "bf16x2"});
  if (result == "bf16x2") {
    if (!r.take("ue8m0x2") || !r.take("rn") || !r.name_operands({"d", "a"})) return false;
    r.emit("cvt.u32.u16 %r_codes, $a; mov.b32 %r_pair, 0;");
    for (int at = 0; at < 2; ++at) {
      r.emit(R"(
        bfe.u32 %r_code, %r_codes, $1, 8;
        setp.eq.b32 %p_nan, %r_code, 0xff;
        shl.b32 %r_code, %r_code, 7;
        max.u32 %r_code, %r_code, 0x40;
        selp.b32 %r_code, 0x7fff, %r_code, %p_nan;
        bfi.b32 %r_pair, %r_code, %r_pair, $2, 16;)",
             8 * at, 16 * at);
    }
    r.emit("mov.b32 $d, %r_pair;");
    return true;
  }
  const std::string_view rounding = r.take_any({"rz", "rp"});
  const int largest = r.take("satfinite") ? 0xfe : 0xff;
  std::vector<std::string> codes = take_singles(r);
  if (result.empty() || rounding.empty() || codes.empty()) return false;
  for (std::string& code : codes) {
    const std::string single = std::exchange(code, r.fresh('r'));
    r.emit(R"(
      mov.f32 %r_size, $2;
      and.b32 %r_size, %r_size, 0x7fffffff;
      setp.gt.u32 %p_nan, %r_size, 0x7f800000;
      setp.gt.u32 %p_rounds, %r_size, 0x400000;
      @%p_rounds add.u32 %r_size, %r_size, $3;
      shr.u32 $1, %r_size, 23;
      min.u32 $1, $1, $4;
      selp.b32 $1, 0xff, $1, %p_nan;)",
           code, single, rounding == "rp" ? 0x7fffff : 0, largest);
  }
  set_pair(r, codes[0], codes[1], 8);
  return true;
}

}  // namespace anysm::ptx::rules
