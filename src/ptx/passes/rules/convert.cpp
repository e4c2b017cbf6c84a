// Conversions to and from .f16x2, .bf16 and .tf32.
#include "ptx/passes/rules/narrow_floats.hpp"
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

// Each format's largest finite value, as the bits of an .f32.
constexpr uint32_t kLargestF16 = 0x477fe000;
constexpr uint32_t kLargestBf16 = 0x7f7f0000;
constexpr uint32_t kLargestTf32 = 0x7f7fe000;

std::string_view take_converted_type(Rewrite& r) {
  return r.take_any(
      {"bf16", "f16", "f32", "f64", "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64"});
}

Clamp take_clamp(Rewrite& r, uint32_t largest) {
  return {r.take("relu"), r.take("satfinite") ? largest : 0};
}

// With .ftz, a subnormal .f32 becomes a zero of its sign.
std::string take_flushed(Rewrite& r, std::string_view single) {
  std::string result = r.fresh('r');
  r.emit(r.take("ftz") ? "add.rn.ftz.f32 $1, $2, 0f80000000;" : "mov.f32 $1, $2;", result, single);
  return result;
}

void round_single_to_bf16(Rewrite& r, std::string_view rounding) {
  const std::string single = take_flushed(r, r.operands()[1]);
  r.emit(R"(
    mov.b32 {%h_dropped, %h_kept}, $2;
    setp.nan.f32 %p_nan, $1, $1;
    selp.b16 $d, 0x7fff, %h_kept, %p_nan;)",
         single, add_rounding_carry(r, single, rounding, 16));
}

}  // namespace

bool lower_cvt_pair(Rewrite& r) {
  const std::string_view type = r.take_any({"f16x2", "bf16x2"});
  if (type.empty() || !r.take("f32") || !r.name_operands({"d", "a", "b"})) return false;
  r.emit("$1 %h_high, $a; $1 %h_low, $b; mov.b32 %r_pair, {%h_low, %h_high};",
         base::format("cvt{}.{}.f32", r.take_rest(), element_type(type)));
  const bool is_wider = r.register_bits(r.operands()[0]) == 64;
  r.emit(is_wider ? "cvt.u64.u32 $d, %r_pair;" : "mov.b32 $d, %r_pair;");
  return true;
}

bool lower_cvt_clamp(Rewrite& r) {
  const std::string_view type = take_converted_type(r);
  const Clamp clamp = take_clamp(r, type == "f16" ? kLargestF16 : kLargestBf16);
  if (!is_half_type(type) || (!clamp.relu && clamp.largest == 0)) return false;
  if (!r.take("f32") || !r.name_operands({"d", "a"})) return false;
  r.emit("cvt$1.$2.f32 $d, $3;", r.take_option({"rn", "rz"}), type,
         clamp_single(r, r.operands()[1], clamp));
  return true;
}

bool lower_cvt_from_bf16(Rewrite& r) {
  const std::string_view type = take_converted_type(r);
  if (take_converted_type(r) != "bf16" || !r.name_operands({"d", "a"})) return false;
  const std::string single = widen_half(r, "bf16", r.operands()[1], false);
  const std::string to_integer = r.take_option({"rni", "rzi", "rmi", "rpi"});
  const std::string rounding = r.take_option({"rn", "rz", "rm", "rp"});
  if (type == "f32") {
    r.set_result("b32", r.operands()[0], take_flushed(r, single));
    return to_integer.empty();
  }
  if (type == "bf16") {
    if (!to_integer.empty()) r.emit("cvt$1.f32.f32 $2, $2;", to_integer, single);
    r.emit("cvt.rn.bf16.f32 $d, $1;", single);
  } else if (type == "f16") {
    r.emit("cvt$1.f16.f32 $d, $2;", rounding.empty() ? ".rn" : rounding, single);
    return to_integer.empty();
  } else {
    r.emit("cvt$1.$2.f32 $d, $3;", to_integer, type, single);
  }
  return true;
}

bool lower_cvt_to_bf16(Rewrite& r) {
  if (take_converted_type(r) != "bf16") return false;
  const std::string_view type = take_converted_type(r);
  if (type.empty() || !r.name_operands({"d", "a"})) return false;
  std::string_view rounding = r.take_any({"rn", "rz", "rm", "rp"});
  if (rounding.empty()) rounding = "rn";
  if (type == "f32") {
    round_single_to_bf16(r, rounding);
    return true;
  }
  const std::string_view source = r.operands()[1];
  const std::string single = type == "f16"
                                 ? widen_half(r, type, source, false)
                                 : round_to_odd(r, "cvt", base::format("f32.{}", type), source);
  r.emit("cvt.$1.bf16.f32 $d, $2;", rounding, single);
  if (type == "f64") {  // the one source whose NaNs keep their payloads
    r.emit("setp.nan.f32 %p_nan, $1, $1; @%p_nan mov.b32 {%h_dropped, $d}, $1;", single);
  }
  return true;
}

bool lower_cvt_tf32(Rewrite& r) {
  const std::string_view rounding = r.take_any({"rna", "rn", "rz"});
  if (rounding.empty() || !r.take("tf32") || !r.take("f32") || !r.name_operands({"d", "a"})) {
    return false;
  }
  const Clamp clamp = take_clamp(r, kLargestTf32);
  const std::string single = clamp_single(r, r.operands()[1], clamp);
  // .rna has no canonical NaN: it cuts the payload short, and .satfinite takes one step off it.
  r.emit(rounding == "rna" ? "sub.s32 %r_nan, $1, $2;" : "mov.b32 %r_nan, 0x7fffffff;", single,
         clamp.largest != 0 ? 0x2000 : 0);
  r.emit(R"(
    setp.nan.f32 %p_nan, $1, $1;
    selp.b32 %r_rounded, %r_nan, $2, %p_nan;
    and.b32 $d, %r_rounded, 0xffffe000;)",
         single, add_rounding_carry(r, single, rounding, 13));
  return true;
}

}  // namespace anysm::ptx::rules
