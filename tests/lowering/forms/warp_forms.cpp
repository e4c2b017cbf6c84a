#include "lowering/forms/forms.hpp"

namespace anysm::test {

std::vector<Form> warp_forms() {
  using enum Inputs;
  return {
      {labels, "match.any.sync.b32 d, a, <-1|mask>;"},
      {labels, "match.any.sync.b64 d, da, <0xffffffff|mask>;"},
      {integers, "match.any.sync.b32 d, <a|t|7>, -1;"},
      {labels,
       "match.any.sync.b32 a, a, mask; match.any.sync.b32 mask, b, mask;"
       "mov.b32 d, a; mov.b32 e, mask;"},
      {labels, "vote.sync.ballot.b32 e, q, -1; @q match.any.sync.b32 d, a, e;"},
      {labels, "vote.sync.ballot.b32 e, !q, -1; @!q match.all.sync.b32 d|q, a, e; mov.pred p, q;"},
      {labels,
       "vote.sync.ballot.b32 e, q, -1; @q bra taken; not.b32 e, e;"
       "match.any.sync.b32 d, a, e; bra done; taken: redux.sync.add.u32 f, b, e; done:"},
      {labels, "@q exit; match.any.sync.b32 d, a, -1; match.all.sync.b32 e|p, a, mask;"},
      {labels,
       "{ .reg .b32 %low0_r_mask, %low1_r_peers; mov.b32 %low0_r_mask, a;"
       "match.any.sync.b32 %low1_r_peers, %low0_r_mask, mask; mov.b32 d, %low1_r_peers; }"},
      {labels, "match.all.sync.b32 d|p, a, <-1|mask>;"},
      {labels, "match.all.sync.b64 d|p, <da|5>, mask;"},
      {labels,
       "match.all.sync.b32 d, a, mask; match.all.sync.b32 _|p, b, mask;"
       "match.all.sync.b64 e|_, dc, mask;"},

      {integers, "redux.sync.<add|min|max>.<u32|s32> d, a, mask;"},
      {integers, "redux.sync.<and|or|xor>.b32 d, a, mask;"},
      {labels, "redux.sync.add.s32 d, t, -1; redux.sync.add.u32 e, 3, mask;"},
      {integers, "@q exit; redux.sync.max.s32 a, a, -1; mov.b32 d, a;"},
      {integers, "vote.sync.ballot.b32 e, q, -1; @q redux.sync.min.u32 d, a, e;"},

      {labels, "elect.sync d|p, <-1|mask>;"},
      {labels, "@q exit; elect.sync _|p, -1;"},
      {labels, "vote.sync.ballot.b32 e, q, -1; @q elect.sync e|p, e;"},

      {integers, "ldmatrix.sync.aligned.m8n8.x1<|.trans>.shared.b16 {d}, [sa+16];"},
      {integers, "ldmatrix.sync.aligned.m8n8.x2<|.trans>.b16 {d, e}, [sg];"},
      {integers,
       "and.b32 a, a, 0x1ff0; mov.u32 d, tile; add.u32 d, d, a;"
       "ldmatrix.sync.aligned.m8n8.x4<|.trans>.shared::cta.b16 {d, e, f, g}, [d];"},
      // From sm_80 on, the lanes that name no row may hold any address.
      {integers,
       "and.b32 a, t, 16; mad.lo.u32 a, a, 0xfffff, sa;"
       "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {d, e}, [a];"},
      {integers, "cvt.u64.u32 at, sa; ldmatrix.sync.aligned.x2.m8n8.shared.b16 {_, e}, [at];"},
      {integers, "ldmatrix.sync.aligned.m8n8.x1<.shared|>.b16 {d}, [tile+32];"},
      {integers, "stmatrix.sync.aligned.m8n8.x1<|.trans>.shared.b16 [sa+16], {a};"},
      {integers, "stmatrix.sync.aligned.m8n8.x2<|.trans>.b16 [sg], {a, b};"},
      {integers,
       "stmatrix.sync.aligned.m8n8.x4<|.trans>.shared.b16 [sa], {a, b, c, t};"
       "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {d, e}, [sa];"},
      {integers,
       "{ .reg .v2 .b32 v; mov.b32 v.x, a; mov.b32 v.y, b;"
       "stmatrix.sync.aligned.m8n8.x2.shared.b16 [sa], v; }",
       {},
       "stmatrix.sync.aligned.m8n8.x2.shared.b16 [sa], {a, b};"},
      {integers,
       "{ .reg .v2 .b32 v; ldmatrix.sync.aligned.m8n8.x2.shared.b16 v, [sa]; mov.v2.b32 {d, e}, v; "
       "}",
       {},
       "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {d, e}, [sa];"},
      {integers,
       "{ .reg .v4 .b32 v, w; mov.v4.b32 v, {a, b, c, t};"
       "stmatrix.sync.aligned.m8n8.x4.shared.b16 [sa], v;"
       "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 w, [sa]; mov.b32 d, w.y; mov.b32 e, w.w; }",
       {},
       "{ .reg .b32 x, z; stmatrix.sync.aligned.m8n8.x4.shared.b16 [sa], {a, b, c, t};"
       "ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {x, d, z, e}, [sa]; }"},
      {integers, "mov.b32 d, a; movmatrix.sync.aligned.m8n8.trans.b16 d, d;"},
  };
}

}  // namespace anysm::test
