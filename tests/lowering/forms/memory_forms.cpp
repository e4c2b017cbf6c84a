#include "lowering/forms/forms.hpp"

namespace anysm::test {

std::vector<Form> memory_forms() {
  using enum Inputs;
  return {
      {integers, "nanosleep.u32 20; and.b32 d, a, 15; @q nanosleep.u32 d;"},
      {integers, "griddepcontrol.wait; ld.global.b32 d, [ga]; griddepcontrol.launch_dependents;"},
      {integers,
       "st.shared::cta.b32 [sa], a; bar.cta.sync 0; ld.shared::cta.b32 d, [tile+32];"
       "barrier.cta.red.popc.aligned.u32 e, 0, q; isspacep.shared::cta p, sg;"
       "cvta.to.shared::cta.u64 at, sg; ld.shared.b32 f, [at+4];"},
      {integers, "ld.param::entry.u64 at, [memory]; sub.u64 dd, ga, at;"},

      {integers, "ld.weak.global.b32 d, [ga]; @q st.weak.global.b32 [ga+4], a;"},
      {integers, "ld.<relaxed|acquire>.<cta|cluster|gpu|sys>.b32 d, [ga+4];"},
      {integers, "st.<relaxed|release>.<cta|cluster|gpu|sys>.global.b64 [ga+8], da;"},
      {integers, "@q ld.acquire.gpu.global.v2.b32 {d, e}, [ga]; @!q st.release.gpu.u8 [ga], 9;"},
      {integers, "ld.acquire.cta.shared::cta.s8 d, [sa+1]; st.release.cta.shared.b16 [sa+2], ha;"},
      {integers, "st.relaxed.cta.shared.<b8|u16|b32|b64> [sa+8], da;"},
      {integers, "@q st.release.gpu.<u8|b16|s32> [<ga|sg>+4], a; st.relaxed.gpu.f32 [sg+12], 1.5;"},
      {integers,
       "st.relaxed.cta.v2.b32 [<ga|sg>+8], {a, b}; st.relaxed.cta.shared.v2.b16 [sa], {ha, 7};"},
      {integers, "mov.b64 dd, ga; ld.acquire.sys.b64 dd, [dd];"},
      {integers, "st.b32 [ga], a; fence.sc.cta; fence.sc.cluster; @q fence.sc.gpu; fence.sc.sys;"},
      {integers, "st.b32 [ga], a; fence.acq_rel.cta; fence.acq_rel.cluster; fence.gpu; fence.sys;"},
      {integers, "st.b32 [ga], a; fence.release.gpu; fence.acquire.sys; ld.b32 d, [ga];"},
      {integers, "atom.<relaxed|acquire|release|acq_rel>.<cta|gpu|sys>.add.u32 d, [ga], a;"},
      {integers, "atom.<cta|gpu>.add.u32 d, [ga], a;"},
      {integers, "@q atom.acq_rel.cluster.global.exch.b64 dd, [ga], da;"},
      {integers, "ld.b32 b, [sg]; @q atom.cas.acquire.shared.b32 d, [sa], b, a;"},
      {integers, "red.<relaxed|release>.<cta|sys>.global.max.s32 [ga], a;"},

      {integers,
       "ld.global.L1::<evict_normal|evict_unchanged|evict_first|no_allocate>.b32 d, [ga];"},
      {integers, "@q ld.global.nc.L1::evict_last.L2::<64B|128B|256B>.v2.b32 {d, e}, [ia];"},
      {integers,
       "createpolicy.fractional.L2::evict_last.b64 at, 0.5;"
       "ld.relaxed.gpu.global.L2::cache_hint.b32 d, [ga], at;"
       "st.global.L1::no_allocate.L2::cache_hint.b32 [ga+4], a, at;"
       "atom.global.add.L2::cache_hint.u32 e, [ga+8], b, at;"
       "red.global.or.L2::cache_hint.b32 [ga+12], c, at;"
       "cp.async.cg.shared.global.L2::cache_hint [sa], [ia], 16, at; cp.async.wait_all;"},
      {integers,
       "prefetch.global.L2::evict_last [ga]; and.b64 at, ga, -128;"
       "applypriority.global.L2::evict_normal [at], 128; ld.global.b32 d, [ga];"},
      {integers, "setp.eq.u32 p, t, -1; @p discard.global.L2 [ga], 128;"},

      {integers,
       "cp.async.ca.shared.global [sa+16], [ia], <4|8|16>; cp.async.commit_group;"
       "cp.async.wait_group 0; ld.shared.b32 d, [sa+16];"},
      {integers,
       "@q cp.async.cg.shared::cta.global.L2::128B [sa], [ia+16], 16; cp.async.wait_all;"},
      {integers,
       "{ .reg .pred %p1; mov.pred %p1, q;"
       "cp.async.ca.shared.global [sa], [ia], <4|16>, <%p1|!%p1|0|3|4>; } cp.async.wait_all;"},
      {integers,
       "rem.u32 a, t, 17; cp.async.cg.shared.global [sa], [ia], 16, a;"
       "cp.async.commit_group; rem.u32 a, t, 9; cvt.u64.u32 at, sa;"
       "cp.async.ca.shared.global [at+24], [ia+8], 8, a; cp.async.commit_group;"
       "cp.async.wait_group 1; ld.shared.b32 d, [sa]; cp.async.wait_group 0;"},
      // A source that is wholly left out need not exist.
      {integers,
       "selp.b64 at, 0, ia, q; selp.b32 a, 0, 16, q; mov.pred p, q;"
       "cp.async.cg.shared.global [sa], [at], 16, <a|p>; cp.async.wait_all;"},
  };
}

std::vector<Form> atomic_forms() {
  using enum Inputs;
  constexpr Agreement kRace{.in_any_order = true};
  // Neighbouring lanes take the two halves of one word.
  const std::string global_half = "and.b32 g, t, 1; mul.wide.u32 at, g, 2; add.u64 at, at, ghot;";
  const std::string shared_half = "and.b32 g, t, 1; mad.lo.u32 a, g, 2, shot;";
  // Given the low word of a 64-bit register, driver 580's native code for a pair in shared memory
  // takes the upper element from the high word.
  const std::string own_word = "ld.volatile.global.b32 a, [ia];";
  // Counts the flags that the same thread of every block has set.
  const std::string count_flags =
      "{ mov.b32 d, 0; mov.b32 b, 0; and.b64 at, offset, 8191; sub.u64 at, at, offset;"
      "add.u64 at, at, ga; next: ld.global.b32 c, [at+16]; add.u32 d, d, c; add.u64 at, at, 8192;"
      "add.u32 b, b, 1; setp.lt.u32 q, b, 64; @q bra next; }";
  return {
      // The last to arrive must see every flag, although it has cached them unset.
      {zeros,
       count_flags +
           "setp.gt.u32 p2, d, 64; st.global.b32 [ga+16], 1;"
           "atom.acq_rel.gpu.global.add.u32 e, [ghot], 1; mov.b32 d, 0; setp.ne.u32 p, e, 255;"
           "@p bra done;" +
           count_flags + "done:",
       kRace},

      {f64, "atom<.global|>.add.f64 dd, [ga+8], da;"},
      {f64, "atom.add.f64 dd, [sg], da;"},
      {f64, "atom.shared.add.f64 da, [sa], da; mov.b64 dd, da;"},
      {f64, "@q red.release.sys.add.f64 [ga], 1.5; @!q atom.add.f64 _, [ga+8], da;"},
      {zeros, "atom.add.f64 dd, [ghot], 0d3FF0000000000000;", kRace},
      {zeros, "red.shared.add.f64 [shot], 1.0;", kRace},

      {f16, "atom<.global|>.add.noftz.f16 hd, [ga+<0|2>], ha;"},
      {f16, "atom.shared.add.noftz.f16 hd, [sa+6], ha; red.add.noftz.f16 [sg+8], hb;"},
      {f16,
       "add.u64 at, ga, 4; @q atom.acq_rel.gpu.global.add.noftz.f16 ha, [at+-2], ha;"
       "mov.b16 hd, ha;"},
      {f16,
       "st.shared.b16 [sa+2], hb; @q st.volatile.u8 [<ga|sg>+5], a; st.shared.v2.b8 [sa+6], {b, c};"
       "red.shared.add.noftz.f16 [sa], ha;"},
      {f16, own_word + "atom.add.noftz.f16x2 d, [<ga|sg>+4], a;"},
      {f16, "red.global.add.noftz.f16x2 [ga], b;"},
      {bf16, "atom<.global|>.add.noftz.bf16 hd, [ga+<0|2>], ha;"},
      {bf16, "atom.shared.add.noftz.bf16 hd, [sa+6], ha; @q red.add.noftz.bf16 [sg+8], hb;"},
      {bf16, own_word + "atom.acquire.cluster.add.noftz.bf16x2 d, [<ga|sg>+4], a;"},
      {zeros, global_half + "mov.b16 hb, 0x3c00; atom.global.add.noftz.<f16|bf16> hd, [at], hb;",
       kRace},
      {zeros, shared_half + "mov.b16 hb, 0x3c00; atom.shared.add.noftz.<f16|bf16> hd, [a], hb;",
       kRace},
      {zeros,
       "mov.b32 b, 0x3c004000; atom.add.noftz.<f16x2|bf16x2> e, [ghot], b;"
       "mov.b32 {hd, he}, e; mov.b32 e, 0; mov.b16 he, 0;",
       kRace},
      {zeros, "mov.b16 hb, 0x3c00; atom.shared.add.noftz.f16 hd, [tile+2], hb;", kRace},
      {zeros,
       "mov.b16 hb, 0x3c00; setp.eq.u32 p, thread, 0;"
       "@p atom<.global|>.add.noftz.f16 hd, [counter+2], hb;",
       kRace},

      {labels, "atom<.global|>.cas.b16 hd, [ga+<0|2>], ha, hb;"},
      {labels, "@q atom.acq_rel.cta.shared.cas.b16 hd, [sa+2], 0, 0x1234;"},
      {zeros,
       global_half + "again: mov.b16 he, hd; add.u16 hb, he, 1;"
                     "atom.global.cas.b16 hd, [at], he, hb; setp.ne.b16 p, hd, he;"
                     "@p bra again;",
       kRace},

      {f32, "atom<.global|>.v2.f32.add {d, e}, [ga+8], {a, b};"},
      {f32,
       "atom.acq_rel.gpu.add.v4.f32 {b, a, _, g}, [ga], {a, b, c, 0f3F800000};"
       "mov.b32 d, a; mov.b32 e, b; @q red.global.add.v2.f32 [ga+16], {c, c};"},
      {f16, "atom.global.v2.f16.<add|min|max>.noftz {hd, he}, [ga+4], {ha, hb};"},
      {f16,
       "atom.v8.f16.add.noftz {_, _, _, hd, _, _, he, _}, [ga],"
       "{ha, hb, hc, hb, ha, hc, hc, ha};"},
      {f16, "atom.global.v2.f16x2.<add|max>.noftz {d, e}, [ga], {a, b};"},
      {bf16, "red.global.v4.bf16.<add|min|max>.noftz [ga+8], {ha, hb, hc, ha};"},
      {bf16, "atom.global.v4.bf16x2.<add|min>.noftz {d, e, f, g}, [ga], {a, b, c, a};"},
      {zeros, "red.global.v4.f32.add [ghot], {0f3F800000, 0f40000000, 0f40400000, 0f40800000};",
       kRace},
      {f16, "red.global.v2.f16x2.min.noftz [ghot], {a, b};", kRace},
  };
}

}  // namespace anysm::test
