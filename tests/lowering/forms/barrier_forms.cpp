#include "lowering/forms/forms.hpp"

namespace anysm::test {
namespace {

// The body has `gate`, an mbarrier for all threads of the block, and its generic address in `at`.
Form with_mbarrier(const std::string& body) {
  return {
      Inputs::integers,
      "{ .shared .align 8 .b64 gate; .reg .b64 state; .reg .pred done; setp.eq.u32 done, thread, 0;"
      "@done mbarrier.init.shared::cta.b64 [gate], 256; fence.proxy.async.shared::cta;"
      "cvta.shared.u64 at, gate; bar.sync 0; "
      "xor.b32 e, thread, 127; mov.u32 shot, tile; mad.lo.u32 shot, e, 32, shot;" +
          body +
          "bar.sync 0; setp.eq.u32 done, thread, 0; @done mbarrier.inval.shared.b64 [gate]; }"};
}

}  // namespace

// `shot` is the place of a thread in another warp.
std::vector<Form> barrier_forms() {
  return {
      with_mbarrier("mbarrier.test_wait.parity.shared.b64 p, [gate], 1; "
                    "mbarrier.test_wait.parity.b64 p2, [at], 0;"),
      with_mbarrier(
          "mov.b32 e, 0; again: st.shared.b32 [sa], a; mbarrier.arrive.b64 state, [at];"
          "wait: mbarrier.<test_wait|try_wait.acquire.cta>.b64 done, [at], state; @!done bra wait;"
          "ld.shared.b32 b, [shot]; mad.lo.s32 a, a, 3, b; bar.sync 0; add.s32 e, e, 1;"
          "setp.lt.s32 done, e, 3; @done bra again; mov.b32 d, a;"),
      with_mbarrier(
          "st.shared.b32 [sa], a; bar.warp.sync -1; and.b32 e, thread, 3; setp.eq.u32 done, e, 0;"
          "@done mbarrier.arrive.release.cta.shared::cta.b64 _, [gate], 4;"
          "wait: mbarrier.try_wait.parity.shared.b64 done, [gate], 0, 1000; @!done bra wait;"
          "ld.shared.b32 d, [shot];"),
      with_mbarrier(
          "setp.eq.u32 done, thread, 0; mov.b32 d, 0; @!done bra others;"
          "mbarrier.arrive_drop.noComplete.shared.b64 state, [gate], 250;"
          "mbarrier.pending_count.b64 d, state; mbarrier.arrive_drop.shared.b64 state, [gate], 2;"
          "mbarrier.test_wait.shared.b64 p, [gate], state; mbarrier.arrive.shared.b64 state, "
          "[gate], 4;"
          "mbarrier.test_wait.shared.b64 p2, [gate], state;"
          "mbarrier.arrive.noComplete.shared.b64 state, [gate], 1; mbarrier.pending_count.b64 e, "
          "state; others:"),
      with_mbarrier("cp.async.ca.shared.global [sa], [ia], 4; "
                    "cp.async.mbarrier.arrive.noinc.shared.b64 [gate];"
                    "wait: mbarrier.test_wait.parity.shared.b64 done, [gate], 0; @!done bra wait; "
                    "ld.shared.b32 d, [shot];"),
      with_mbarrier("cp.async.ca.shared.global [sa], [ia], 4; cp.async.mbarrier.arrive.b64 [at];"
                    "mbarrier.arrive.shared.b64 state, [gate];"
                    "wait: mbarrier.test_wait.shared.b64 done, [gate], state; @!done bra wait; "
                    "ld.shared.b32 d, [shot];"),
      with_mbarrier("mov.b32 d, 0; mov.b32 f, 0; again:"
                    "cp.async.bulk.shared::<cluster|cta>.global.mbarrier::complete_tx::bytes [sa], "
                    "[ia], 32, [gate];"
                    "mbarrier.arrive.expect_tx.release.cta.shared::cta.b64 _, [gate], 32;"
                    "and.b32 g, f, 1; wait: mbarrier.try_wait.parity.shared.b64 done, [gate], g; "
                    "@!done bra wait;"
                    "ld.shared.b32 b, [shot+16]; add.s32 d, d, b; bar.sync 0; add.s32 f, f, 1;"
                    "setp.lt.s32 done, f, 3; @done bra again;"),
      with_mbarrier(
          "mbarrier.expect_tx.relaxed.cta.shared.b64 [gate], 48; mbarrier.arrive.b64 state, [at];"
          "bar.sync 0; mbarrier.test_wait.b64 p, [at], state; bar.sync 0;"
          "mbarrier.complete_tx.relaxed.cta.b64 [at], 48;"
          "bar.sync 0; mbarrier.test_wait.b64 p2, [at], state;"),
      {Inputs::integers,
       "cp.async.bulk.prefetch.L2.global [ia], 32; st.shared.b32 [sa+20], a; fence.proxy.async;"
       "cp.async.bulk.global.shared::cta.bulk_group [ga], [sa+16], 16; cp.async.bulk.commit_group;"
       "cp.async.bulk.wait_group.read 0; cp.async.bulk.wait_group 0; ld.global.b32 d, [ga+4];"},
      {Inputs::integers,
       "fence.mbarrier_init.release.cluster; isspacep.shared::cluster p, sg; "
       "isspacep.shared::cluster p2, ga;"},
      {Inputs::integers,
       "mov.u64 at, out; cvta.param.u64 at, at; cvta.param.u64 da, in; ld.b64 da, [da];"
       "ld.b64 db, [at]; ld.param.u64 dc, [out]; sub.s64 dd, ia, da; setp.eq.b64 p, db, dc;"},
      {Inputs::integers,
       "mov.u32 c, %reserved_smem_offset_1; shr.u32 b, thread, 5; mad.lo.s32 b, b, 36, c;"
       "mov.u32 scratch, %ctaid.x; st.shared.b32 [b], scratch; bar.sync 0; ld.shared.b32 d, "
       "[c+252];"},
  };
}

}  // namespace anysm::test
