#include <cmath>

#include "lowering/forms/forms.hpp"

namespace anysm::test {

std::vector<Form> integer_forms() {
  using enum Inputs;
  return {
      {integers, "bmsk.<clamp|wrap>.b32 d, a, b;"},
      {integers, "bmsk.clamp.b32 d, 4, 32; @q bmsk.wrap.b32 a, 3, a; mov.b32 e, a;"},
      {integers, "szext.<clamp|wrap>.<u32|s32> d, a, b;"},
      {integers, "szext.wrap.s32 d, a, 0; szext.clamp.s32 e, a, 300; szext.wrap.s32 f, -2, b;"},
      {integers, "dp4a.<u32|s32>.<u32|s32> d, a, b, c;"},
      {integers, "dp2a.<lo|hi>.<u32|s32>.<u32|s32> d, a, b, c;"},
      {integers, "@!q dp4a.s32.u32 a, a, 0x01ff0180, -5; mov.b32 d, a;"},
      {integers,
       "lop3.b32 d, a, b, c, 0x96; lop3.b32 e, a, b, c, 202; lop3.b32 f, a, b, c, 0x01;"
       "lop3.b32 g, a, 0xff00, c, (0xf0 & 0xcc) | 0xaa;"},
      {integers, "lop3.<and|or>.b32 d|p, a, b, c, 0x80, <q|!q>;"},
      {integers, "lop3.and.b32 _|q, a, b, c, 0x40, q; mov.pred p, q;"},
      {integers, "<min|max>.relu.<s32|s16x2> d, a, b;"},
      {integers, "<add|min|max>.<u16x2|s16x2> d, a, b;"},
      {integers, "cvt.pack.sat.<u16|s16>.s32 d, a, b;"},
      {integers, "cvt.pack.sat.<u8|s8|u4|s4|u2|s2>.s32.b32 d, a, b, c;"},
  };
}

std::vector<Form> float_forms() {
  using enum Inputs;
  const auto relative = [](double exponent, double smallest_step) {
    return Agreement{.relative_error = std::exp2(exponent), .absolute_error = smallest_step};
  };
  const auto absolute = [](double exponent) {
    return Agreement{.absolute_error = std::exp2(exponent)};
  };
  return {
      {f32, "tanh.approx.f32 d, <a|0.5>;", relative(-11, 0)},
      {f16, "tanh.approx.f16 hd, ha; tanh.approx.f16x2 d, b;", absolute(-10.987)},
      {bf16, "tanh.approx.bf16 hd, ha; tanh.approx.bf16x2 d, b;", absolute(-8)},
      {f16, "ex2.approx.f16 hd, ha; ex2.approx.f16x2 d, b;", relative(-9.9, 0x1p-24)},
      {bf16, "ex2.approx.ftz.bf16 hd, ha; ex2.approx.ftz.bf16x2 d, b;", relative(-7, 0)},

      {f32, "<min|max><|.ftz><.NaN|.xorsign.abs|.NaN.xorsign.abs>.f32 d, a, b;"},
      {f32, "@q max.NaN.f32 a, a, 0f00000000; mov.b32 d, a; min.NaN.f32 e, 1.5, b;"},

      {f16, "<add|sub|mul><|.rn.ftz><|.sat>.f16 hd, ha, hb;"},
      {f16, "<add|sub.ftz|mul.rn.sat>.f16x2 d, a, b;"},
      {f16, "fma.rn<|.ftz><|.sat|.relu>.f16 hd, ha, hb, hc;"},
      {f16, "fma.rn<|.ftz.sat|.relu>.f16x2 d, a, b, c;"},
      {f16, "@q fma.rn.f16x2 a, a, a, a; mov.b32 d, a; @!q add.f16 hb, hb, hb; mov.b16 hd, hb;"},
      {f16,
       "{ .reg .f16 x; .reg .f16x2 y; mov.b16 x, ha; mov.b32 y, a; mul.f16 x, x, x;"
       "max.f16x2 y, y, y; mov.b16 hd, x; mov.b32 d, y; }"},
      {f16, "<neg|abs><|.ftz>.f16 hd, ha;"},
      {f16, "neg.f16x2 d, a; abs.ftz.f16x2 e, b;"},
      {f16, "<min|max><|.ftz|.NaN|.xorsign.abs|.ftz.NaN.xorsign.abs>.f16 hd, ha, hb;"},
      {f16, "min.f16x2 d, a, b; max.NaN.xorsign.abs.f16x2 e, b, c;"},
      {bf16, "<add|sub.rn|mul>.bf16 hd, ha, hb;"},
      {bf16, "<add.rn|sub|mul>.bf16x2 d, a, b;"},
      {bf16, "fma.rn<|.relu>.bf16 hd, ha, hb, hc;"},
      {bf16, "fma.rn<|.relu>.bf16x2 d, a, b, c;"},
      {bf16, "neg.bf16 hd, ha; abs.bf16 he, ha; neg.bf16x2 d, a; abs.bf16x2 e, b;"},
      {bf16, "<min|max><|.NaN|.xorsign.abs|.NaN.xorsign.abs>.bf16 hd, ha, hb;"},
      {bf16, "max.bf16x2 d, a, b; min.NaN.bf16x2 e, b, c;"},

      {f16, "setp.<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>.f16 p, ha, hb;"},
      {f16, "setp.<lt.and|geu.or.ftz|ne.xor>.f16x2 p|p2, a, b, !q;"},
      {f16, "setp.eq.ftz.f16 p, ha, hb; setp.lt.f16x2 _|p2, a, b;"},
      {f16, "setp.lt.f16x2 p, a, b; setp.gt.xor.f16x2 q|p2, b, c, q; selp.b32 d, 1, 0, q;"},
      {bf16, "setp.<eq|ltu|nan>.bf16 p, ha, hb;"},
      {bf16, "setp.le.or.bf16x2 p|p2, a, b, q;"},
      {f16, "set.lt<|.ftz>.<f16|u16|s16>.f16 hd, ha, hb;"},
      {f16, "set.neu.and.<u32|s32>.f16 d, ha, hb, q; set.gt.bf16.f16 hd, ha, hb;"},
      {f16, "set.ge<|.ftz>.<f16x2|u32|s32>.f16x2 d, a, b;"},
      {bf16, "set.gtu.<bf16|u16>.bf16 hd, ha, hb; set.eq.s32.bf16 d, ha, hb;"},
      {bf16, "set.le.xor.<bf16x2|u32>.bf16x2 d, a, b, !q;"},
      {f32, "set.lt<.f16|.ftz.f16|.bf16>.f32 hd, a, b;"},
      {f64, "set.geu.<f16|bf16>.f64 hd, da, db;"},
      {integers, "set.lt.f16.s32 hd, a, 5; set.hi.bf16.u64 he, da, db;"},
  };
}

std::vector<Form> conversion_forms() {
  using enum Inputs;
  return {
      {f32, "cvt.<rn|rz><.relu|.satfinite|.relu.satfinite>.<f16|bf16>.f32 hd, a;"},
      {f32, "cvt<.rn|.rz|.rn.relu|.rz.satfinite>.<f16x2|bf16x2>.f32 d, a, b;"},
      {f32,
       "@q cvt.rn.f16x2.f32 a, 1.5, a; mov.b32 d, a; cvt.rn.relu.f16.f32 e, b;"
       "cvt.rn.f16x2.f32 dd, b, c; cvt.rn.bf16.f32 hd, 0f3F808000;"},
      {f32, "cvt.rn.relu.f16x2.f32 d, da, b;"},
      {f32, "cvt.<rn|rz|rm|rp><|.ftz>.bf16.f32 hd, a;"},
      {f64, "cvt.<rn|rz|rm|rp>.bf16.f64 hd, da;"},
      {f16, "cvt<|.rn|.rz|.rm|.rp>.bf16.f16 hd, ha;"},
      {integers, "cvt.<rn|rz|rm|rp>.bf16.s32 hd, a; cvt.rn.bf16.u32 he, b;"},
      {integers, "cvt.<rn|rz|rm|rp>.bf16.s64 hd, da; cvt.rp.bf16.u64 he, db;"},
      {integers, "cvt.rn.bf16.<u16|s16> hd, ha;"},
      {bf16, "cvt<|.ftz>.f32.bf16 d, ha;"},
      {bf16, "cvt.f64.bf16 dd, ha;"},
      {bf16, "cvt<|.rn|.rz|.rm|.rp>.f16.bf16 hd, ha;"},
      {bf16, "cvt<|.rni|.rzi|.rmi|.rpi>.bf16.bf16 hd, ha;"},
      {bf16, "cvt.<rni|rzi|rmi|rpi>.s32.bf16 d, ha; cvt.rzi.u32.bf16 e, ha;"},
      {bf16, "cvt.rni.<s16|u16>.bf16 hd, ha;"},
      {bf16, "cvt.rmi.<s64|u64>.bf16 dd, ha;"},
      {bf16, "{ .reg .b8 byte; cvt.rzi.<s8|u8>.bf16 byte, ha; cvt.u32.u8 d, byte; }"},
      {integers, "{ .reg .b8 byte; cvt.u8.u32 byte, a; cvt.rn.bf16.<s8|u8> hd, byte; }"},
      {f32, "cvt<.rna|.rna.satfinite|.rn|.rz|.rn.relu|.rz.relu>.tf32.f32 d, a;"},
      {f32, "cvt.rn.satfinite<|.relu>.<e4m3x2|e5m2x2>.f32 hd, a, b;"},
      {f16, "cvt.rn.satfinite<|.relu>.<e4m3x2|e5m2x2>.f16x2 hd, a;"},
      {f16, "cvt.rn<|.relu>.f16x2.<e4m3x2|e5m2x2> d, ha;"},
  };
}

}  // namespace anysm::test
