#include <cmath>

#include "base/strings.hpp"
#include "lowering/forms/forms.hpp"

namespace anysm::test {
namespace {

// Reduces `d` over the whole warp.
std::string butterfly_of(std::string_view operation) {
  std::string code;
  for (int step = 1; step < 32; step *= 2) {
    code += base::format("shfl.sync.bfly.b32 scratch, d, {}, 31, -1;{} d, d, scratch;", step,
                         operation);
  }
  return code;
}

struct TinyFloat {
  const char* name;
  int bits;
  int fraction_bits;
  int bias;

  double value(int code) const {
    const int exponent = code >> fraction_bits;
    const int fraction = code % (1 << fraction_bits) + (exponent == 0 ? 0 : 1 << fraction_bits);
    return std::ldexp(fraction, std::max(exponent, 1) - bias - fraction_bits);
  }
  int sign() const { return 1 << (bits - 1); }
  int distance() const { return bits == 4 ? 4 : 8; }
};

// Counts the midpoints below the value. A NaN is above them all.
std::string nearest_code(const TinyFloat& type, const char* to, const char* from, bool relu) {
  std::string code = base::format("abs.f32 scratch, {}; mov.b32 {}, 0;", from, to);
  for (int below = 0; below + 1 < type.sign(); ++below) {
    code += base::format("setp.{0}u.f32 q, scratch, {1:#f}; @q add.s32 {2}, {2}, 1;",
                         below % 2 == 0 ? "gt" : "ge",
                         (type.value(below) + type.value(below + 1)) / 2, to);
  }
  return code + base::format("setp.num.f32 q, {0}, {0}; setp.lt.and.s32 q, {0}, 0, q; @q {1};",
                             from,
                             relu ? base::format("mov.b32 {}, 0", to)
                                  : base::format("or.b32 {0}, {0}, {1}", to, type.sign()));
}

std::string value_of_code(const TinyFloat& type, const char* to, int shift, bool relu) {
  std::string code = base::format("bfe.u32 scratch, a, {}, {};", shift, type.bits);
  for (int at = 0; at < 2 * type.sign(); ++at) {
    const double size = type.value(at % type.sign());
    code += base::format("setp.eq.u32 q, scratch, {}; @q mov.f32 {}, {:#f};", at, to,
                         at < type.sign() ? size
                         : relu           ? 0
                                          : -size);
  }
  return code;
}

void add_tiny_float_forms(std::vector<Form>& forms) {
  for (const TinyFloat& type :
       {TinyFloat{"e2m1x2", 4, 1, 1}, {"e2m3x2", 6, 3, 1}, {"e3m2x2", 6, 2, 3}}) {
    for (const bool relu : {false, true}) {
      const int width = 2 * type.distance();
      forms.push_back(
          {Inputs::f32,
           base::format(
               "{{ .reg .b{0} x; cvt.rn.satfinite{1}.{2}.f32 x, a, b; cvt.u32.u{0} d, x; }}", width,
               relu ? ".relu" : "", type.name),
           {},
           nearest_code(type, "c", "a", relu) + nearest_code(type, "d", "b", relu) +
               base::format("mad.lo.s32 d, c, {}, d;", 1 << type.distance())});
      forms.push_back(
          {Inputs::f16,
           base::format("{{ .reg .b{0} x; cvt.u{0}.u32 x, a; cvt.rn{1}.f16x2.{2} d, x; }}", width,
                        relu ? ".relu" : "", type.name),
           {},
           value_of_code(type, "b", type.distance(), relu) + value_of_code(type, "c", 0, relu) +
               "cvt.rn.f16x2.f32 d, b, c;"});
    }
  }
  // Both halves of the pair are alike, and 2^-127 is the least that a scale can be.
  forms.push_back({Inputs::f32,
                   "cvt.rz.ue8m0x2.f32 hd, a, a;",
                   {},
                   "bfe.u32 c, a, 23, 8; mul.lo.s32 c, c, 257; cvt.u16.u32 hd, c;"});
  forms.push_back(
      {Inputs::f32,
       "cvt.rp.satfinite.ue8m0x2.f32 hd, a, a;",
       {},
       "abs.f32 b, a; cvt.f64.f32 db, b; max.f64 db, db, 0d3800000000000000;"
       "add.s64 db, db, 0xfffffffffffff; shr.u64 db, db, 52; cvt.u32.u64 c, db; sub.s32 c, c, 896;"
       "min.s32 c, c, 254; testp.notanumber.f32 q, a; selp.b32 c, 255, c, q;"
       "mul.lo.s32 c, c, 257; cvt.u16.u32 hd, c;"});
  forms.push_back(
      {Inputs::f16,
       "prmt.b32 c, a, 0, 0; cvt.u16.u32 ha, c; cvt.rn.bf16x2.ue8m0x2 d, ha;",
       {},
       "and.b32 c, a, 255; setp.eq.u32 q, c, 255; add.s32 c, c, 896; cvt.u64.u32 db, c;"
       "shl.b64 db, db, 52; cvt.rn.f32.f64 c, db; @q mov.b32 c, -1; cvt.rn.bf16x2.f32 d, c, c;"});
}

}  // namespace

std::vector<Form> blackwell_forms() {
  using enum Inputs;
  std::vector<Form> forms{
      {f32,
       "max.f32 d, a, b, c; min.ftz.NaN.abs.f32 e, a, b, c;",
       {},
       "max.f32 d, b, c; max.f32 d, a, d; abs.f32 a, a; abs.f32 b, b; abs.f32 c, c;"
       "min.ftz.NaN.f32 e, b, c; min.ftz.NaN.f32 e, a, e;"},
      {f32,
       "fma.rz.ftz.f32x2 da, da, db, dc; mov.b64 {d, e}, da;",
       {},
       "fma.rz.ftz.f32 d, a, b, c; mov.b64 {_, a}, da; mov.b64 {_, b}, db; mov.b64 {_, c}, dc;"
       "fma.rz.ftz.f32 e, a, b, c;"},
      {f16,
       "sub.rm.f32.f16 d, ha, b; fma.rn.sat.f32.bf16 e, ha, hb, c;",
       {},
       "cvt.f32.f16 d, ha; sub.rm.f32 d, d, b; cvt.f32.bf16 a, ha; cvt.f32.bf16 b, hb;"
       "fma.rn.sat.f32 e, a, b, c;"},
      {f32, "redux.sync.min.f32 d, a, -1;", {}, "mov.b32 d, a;" + butterfly_of("min.f32")},
      {f32,
       "redux.sync.max.abs.NaN.f32 d, a, -1;",
       {},
       "abs.f32 d, a;" + butterfly_of("max.NaN.f32")},
      {integers,
       "mov.b64 dd, ia; ld.global.nc.L2::evict_last.v4.b64 {dd, db, dc, da}, [dd];"
       "st.v4.b64 [ga], {da, db, dc, dd};",
       {},
       "mov.b64 dd, da; ld.b64 da, [ia+24]; st.v2.b64 [ga], {da, db}; st.v2.b64 [ga+16], {dc, "
       "dd};"},
      {integers,
       "ld.v8.b32 {_, d, _, _, _, _, _, e}, [ga]; @q st.global.v8.b32 [ga], {a, _, _, _, b, _, _, "
       "_};",
       {},
       "ld.b32 d, [ga+4]; ld.b32 e, [ga+28]; @q st.b32 [ga], a; @q st.b32 [ga+16], b;"},
  };
  add_tiny_float_forms(forms);
  return forms;
}

}  // namespace anysm::test
