#include "ptx/ir/requirement_rows.hpp"

namespace anysm::ptx {

std::string_view plain_opcodes() {
  return "and bfe bfi bfind bra brev brkpt call clz cnot copysign cos div exit ldu lg2 mad24 mov "
         "mul24 not or pmevent popc prefetchu prmt rcp rem ret sad selp shl shr sin slct sqrt "
         "testp trap xor vadd vsub vabsdiff vmin vmax vshl vshr vmad vset vadd2 vsub2 vavrg2 "
         "vabsdiff2 vmin2 vmax2 vset2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4";
}

std::string_view plain_modifiers() {
  return
      // Types
      "pred b8 u8 s8 b1024 ue8m0 ue4m3 e2m1x4 e2m3x4 e3m2x4 b6x16_p32 b4x16_p64 "
      // Arithmetic and comparison
      "add inc dec exch cas lo hi wide sat approx full abs rna rm rp rni rzi rmi rpi shiftamt "
      "clamp wrap l r f4e b4e rc8 ecl ecr rc16 po shr7 shr15 eq ne lt le gt ge ls hs equ neu ltu "
      "leu gtu geu num nan finite infinite number notanumber normal subnormal popc "
      // Memory
      "global shared local to volatile ca cg cs lu cv wb wt L1 L2 L2::evict_unchanged fractional "
      "range cvt noftz ld_reduce st ld gl sc alias async::generic red submit "
      // Warps, barriers and control
      "uni up down bfly idx all any ballot mask wait init inval test_wait pending_count noinc "
      "launch_dependents try_cancel query_cancel is_canceled get_first_ctaid get_first_ctaid::x "
      "get_first_ctaid::y get_first_ctaid::z "
      // Copies
      "commit_group wait_group wait_all read bulk_group multicast::cluster prefetch reduce tensor "
      "1d 2d 3d 4d 5d tile im2col im2col_no_offs cp_fenceproxy global_address rank box_dim "
      "global_dim global_stride element_stride elemtype interleave_layout swizzle_mode fill_mode "
      // Matrices, whose shapes are known by their form
      "load store mma mma_async fence a b c d row col trans x1 x2 x4 x8 x16 x32 x64 x128 alloc "
      "dealloc relinquish_alloc_permit commit cp ws ashift wait::ld wait::st "
      "fence::before_thread_sync fence::after_thread_sync mbarrier::arrive::one kind::f16 "
      "kind::tf32 kind::mxf8f6f4 pack::16b unpack::16b 16x64b 16x128b 16x256b 32x32b 16x32bx2 "
      "128x256b 4x256b 128x128b 64x128b 32x128b warpx4 warpx2::02_13 warpx2::01_23 "
      // Textures and surfaces
      "a1d base g p trap zero width height depth channel_data_type channel_order "
      "normalized_coords force_unnormalized_coords filter_mode addr_mode_0 addr_mode_1 "
      "addr_mode_2 texref samplerref surfref";
}

}  // namespace anysm::ptx
