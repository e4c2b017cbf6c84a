#include "ptx/ir/requirement_rows.hpp"

#include "ptx/ir/requirements.hpp"

namespace anysm::ptx {
namespace {

constexpr std::string_view kF16 = "f16 arithmetic";
constexpr std::string_view kBf16 = "bf16 arithmetic";
constexpr std::string_view kFp8 = "FP8 conversion";
constexpr std::string_view kNarrow = "conversion between bf16 and narrow floats";
constexpr std::string_view kClusters = "clusters";
constexpr std::string_view kTma = "TMA";
constexpr std::string_view kOrders = "memory ordering";
constexpr std::string_view kHints = "cache hints";
constexpr std::string_view kWide = "256-bit memory access";

constexpr std::string_view kBlackwell = "100f 110f 120f";
constexpr std::string_view kTensorMemory = "100f 110f";
constexpr std::string_view kHopperOn = "90a 100f 110f 120f";
constexpr std::string_view kPackedBytes = "107f 120f";
constexpr std::string_view kRubin = "107f";

constexpr RequirementRow kRequirementRows[] = {
    // Integers and bits
    {"add min max", "u16x2|s16x2", 90, 80, "packed 16-bit integer arithmetic"},
    {"min max", "relu", 90, 80, "integer min and max with .relu"},
    {"add sub mad", "cc u64|s64", 30, 43},
    {"addc subc madc", "u64|s64", 30, 43},
    {"fns", "", 30, 60},
    {"szext bmsk", "", 70, 76},
    {"dp4a dp2a", "", 61, 50},
    {"lop3", "", 50, 43},
    {"lop3", "or|and", 70, 82, "lop3 with a predicate"},
    {"shf", "", 32, 31},

    // Floating point
    {"add sub mul fma", "f32x2", 100, 86, "packed f32 arithmetic"},
    {"add sub fma", "f32 f16|bf16", 100, 86, "mixed-precision arithmetic"},
    {"min max", "#4", 100, 88, "min and max of three"},
    {"min max", "xorsign", 86, 72, "min and max with .xorsign"},
    {"min max", "NaN", 80, 70, "min and max with .NaN"},
    {"tanh", "", 75, 70},
    {"rsqrt", "ftz f64", 30, 40},
    {"add sub mul fma set setp", "f16|f16x2", 53, 42, kF16},
    {"set", "f16|f16x2 u16|s16|u32|s32", 53, 65, kF16},
    {"neg", "f16|f16x2", 53, 60, kF16},
    {"abs", "f16|f16x2", 53, 65, kF16},
    {"ex2", "f16|f16x2", 75, 70, kF16},
    {"min max", "f16|f16x2", 80, 70, kF16},
    {"fma neg abs min max", "bf16|bf16x2", 80, 70, kBf16},
    {"add sub mul set setp tanh ex2", "bf16|bf16x2", 90, 78, kBf16},
    {"fma", "relu", 80, 70, "fma with .relu"},
    {"fma", "oob", 90, 81, "fma with .oob"},

    // Conversion
    {"cvt", "bf16|bf16x2", 80, 70, "bf16 conversion"},
    {"cvt", "#from-bf16", 80, 71, "bf16 conversion"},
    {"cvt", "#from-bf16 ftz", 90, 78, "bf16 conversion"},
    {"cvt", "bf16 !f32", 90, 78, "bf16 conversion"},
    {"cvt", "f16x2 f32", 80, 70, "packed f16 conversion"},
    {"cvt", "tf32", 80, 70, "tf32 conversion"},
    {"cvt", "tf32 rn|rz", 90, 78, "tf32 conversion"},
    {"cvt", "tf32 rn|rz satfinite", 100, 86, "tf32 conversion"},
    {"cvt", "relu", 80, 70, "conversion with .relu"},
    {"cvt", "satfinite f16|bf16|f16x2|bf16x2|tf32 f32", 70, 81, "conversion with .satfinite"},
    {"cvt", "e4m3x2|e5m2x2", 89, 78, kFp8},
    {"cvt", "e2m1x2|e2m3x2|e3m2x2|ue8m0x2", 100, 86, "FP4, FP6 and UE8M0 conversion", kBlackwell},
    {"cvt", "rs", 100, 87, "stochastic rounding", "100a 103a 107a"},
    {"cvt", "pack", 72, 65, "cvt.pack"},
    {"cvt", "pack u4|s4|u2|s2", 75, 65, "cvt.pack"},

    // Addresses and the stack
    {"cvta isspacep", "const", 30, 31},
    {"cvta isspacep", "param|param::entry", 70, 77, "addresses of kernel parameters"},
    {"mapa getctarank", "", 90, 78, kClusters},
    {"stacksave stackrestore alloca", "", 52, 73, "alloca"},
    {"brx", "", 30, 60},

    // Loads and stores
    {"ld", "nc", 32, 31, "ld.global.nc"},
    {"ld st", "weak|relaxed|acquire|release", 70, 60, kOrders},
    {"ld st", "mmio", 70, 82, kOrders},
    {"ld st", "v8 b32|u32|s32|f32", 100, 88, kWide},
    {"ld st", "v4 b64|u64|s64|f64", 100, 88, kWide},
    {"ld st", "L2::evict_normal|L2::evict_first|L2::evict_last", 100, 88, kHints},
    {"ld", "#unified", 90, 80, "unified addresses"},
    {"ld st atom", "b128 sys", 30, 84},
    {"st red", "async", 90, 81, kClusters},
    {"st red", "async release", 100, 87, "asynchronous stores to global memory"},
    {"st", "bulk", 100, 86, "st.bulk"},
    {"prefetch", "L2::evict_normal|L2::evict_last", 80, 74, kHints},
    {"prefetch", "tensormap", 90, 80, kTma},
    {"applypriority discard createpolicy", "", 80, 74, kHints},
    {"multimem", "", 90, 81},
    {"multimem", "acc::f32", 90, 82},
    {"multimem", "e4m3|e5m2|e4m3x2|e5m2x2|e4m3x4|e5m2x4|acc::f16", 100, 86, "multimem on FP8",
     "100f 110f 120a 121a"},

    // Atomics
    {"atom red", "and|or|xor|min|max b64|u64|s64", 32, 31, "64-bit atomics"},
    {"atom red", "f64", 60, 50, "f64 atomics"},
    {"atom red", "f16x2", 60, 62, "f16 atomics"},
    {"atom red", "f16", 70, 63, "f16 atomics"},
    {"atom red", "bf16|bf16x2", 90, 78, "bf16 atomics"},
    {"atom", "b16", 70, 63, "16-bit atomics"},
    {"atom", "b128", 90, 83, "128-bit atomics"},
    {"atom red", "v2|v4|v8", 90, 81, "vector atomics"},
    {"atom red", "cta|gpu|sys", 60, 50, "scoped atomics"},
    {"atom red", "relaxed|acquire|release|acq_rel", 70, 60, kOrders},

    // Fences and barriers. Newer assemblers take fence.acquire under any header; older ones never.
    {"fence", "", 70, 60, kOrders},
    {"fence", "acquire|release !proxy|mbarrier_init", 70, 86, kOrders},
    {"membar fence", "proxy", 60, 75, "proxy fences"},
    {"membar fence", "async", 90, 80, kTma},
    {"fence", "tensormap::generic", 90, 83, kTma},
    {"fence", "mbarrier_init", 90, 80, kClusters},
    {"fence", "sync_restrict::shared::cta|sync_restrict::shared::cluster", 90, 86, kClusters},
    {"barrier", "", 30, 60},
    {"bar", "warp", 30, 60},
    {"bar barrier", "cta", 30, 78},
    {"barrier", "cluster acquire|release|relaxed", 90, 80, kClusters},
    {"mbarrier", "", 80, 70},
    {"mbarrier", "parity|#sink", 80, 71},
    {"mbarrier", "acquire|release|cta", 80, 80},
    {"mbarrier", "try_wait", 90, 78},
    {"mbarrier", "arrive|arrive_drop #3 !noComplete", 90, 78},
    {"mbarrier", "expect_tx|complete_tx|cluster|shared::cluster", 90, 80},
    {"mbarrier", "relaxed !expect_tx|complete_tx", 90, 86},
    {"mbarrier", "relaxed arrive|arrive_drop", 90, 86},
    {"griddepcontrol", "", 90, 78, kDependentLaunch},
    {"clusterlaunchcontrol", "", 100, 86, "cluster launch control"},
    {"clusterlaunchcontrol", "multicast::cluster::all", 100, 86, "cluster launch control",
     kBlackwell},

    // Warps
    {"shfl vote", "sync", 30, 60},
    {"activemask", "", 30, 62},
    {"match", "", 70, 60},
    {"redux", "", 80, 70},
    {"redux", "f32", 100, 86, "redux on f32", "100f"},
    {"elect", "", 90, 80},
    {"nanosleep", "", 70, 63},
    {"setmaxnreg", "", 90, 80, "setmaxnreg", kHopperOn},

    // Asynchronous copies
    {"cp", "", 80, 70, "cp.async"},
    {"cp", "mbarrier", 80, 70, "mbarrier"},
    {"cp", "#ignore !bulk", 80, 75, "cp.async"},
    {"cp", "bulk", 90, 80, kTma},
    {"cp", "mbarrier::complete_tx::bytes !shared::cluster", 90, 86, kTma},
    {"cp", "cp_mask|tile::gather4|im2col::w", 100, 86, kTma},
    {"cp", "tile::gather4|im2col::w !shared::cta", 100, 86, kTma, kTensorMemory},
    {"cp", "tile::scatter4|im2col::w::128|cta_group::1|cta_group::2", 100, 86, kTma, kTensorMemory},
    {"tensormap", "", 90, 83, kTma},
    {"tensormap", "replace", 90, 83, kTma, kHopperOn},
    {"tensormap", "swizzle_atomicity", 100, 86, kTma, kBlackwell},

    // Matrices
    {"wmma", "", 70, 60},
    {"wmma", "m8n32k16|m32n8k16", 70, 61},
    {"wmma", "aligned", 70, 63},
    {"wmma", "s8|u8|s32", 72, 63},
    {"wmma", "m8n8k32|m8n8k128", 75, 63},
    {"wmma", "bf16|tf32|f64|m16n16k8", 80, 70},
    {"wmma mma", "and", 80, 71},
    {"mma", "", 70, 64},
    {"mma", "!m8n8k4", 75, 65},
    {"mma", "b1", 75, 70},
    {"mma", "bf16|tf32|f64|m16n8k16|m16n8k32|m16n8k64|m16n8k128|m16n8k256", 80, 70},
    {"mma", "sp", 80, 71},
    {"mma", "sp::ordered_metadata", 80, 85},
    {"mma", "e4m3|e5m2", 89, 84},
    {"mma", "e4m3|e5m2 m16n8k16|f16", 89, 87},
    {"mma", "f64 !m8n8k4", 90, 78},
    {"mma", "kind::f8f6f4|block_scale|e2m1|e2m3|e3m2", 120, 87, "mma on FP4 and FP6", "120f"},
    {"mma", "sp::ordered_metadata kind::mxf4|kind::mxf4nvf4", 120, 87, "mma on FP4", "120a 121a"},
    {"ldmatrix", "", 75, 65},
    {"movmatrix", "", 75, 78},
    {"stmatrix", "", 90, 78},
    {"ldmatrix stmatrix", "b8|b8x16", 100, 86, "8-bit ldmatrix and stmatrix", kBlackwell},
    {"wgmma", "", 90, 80, "wgmma", "90a"},
    {"wgmma", "sp", 90, 82},
    {"wgmma", "s8 u8", 90, 84},
    {"tcgen05", "", 100, 86, "tcgen05", kTensorMemory},
    {"tcgen05", "shift", 100, 86, "tcgen05", "100a 103a 107a 110a"},
    {"tcgen05", "kind::i8", 100, 86, "tcgen05", "100a 110a"},
    {"tcgen05", "kind::mxf4nvf4", 100, 87},
    {"tcgen05", "block16|block32", 100, 88},
    {"tcgen05", "scale_vec::1X|scale_vec::2X|scale_vec::4X", 100, 86, "tcgen05", "100a 103a 110a"},
    {"tcgen05", "red", 103, 88, "tcgen05", "103f 110f"},

    // Textures and surfaces
    {"tex tld4 txq suq suld sust sured", "", 30, 31},
    {"tex", "2dms|a2dms", 30, 32},
    {"tex tld4", "#3|#4|#5|#6 !level|grad", 30, 43},
    {"tex", "grad cube|acube|#5|#6", 30, 43},
    {"tex", "level #4|#5", 30, 43},
    {"tld4", "a2d|cube|acube", 30, 43},
    {"tex", "f16|f16x2", 53, 42, "f16 textures"},
    {"tex tld4", "#paired", 60, 71, "sparse textures"},
    {"txq suq", "array_size|num_mipmap_levels|num_samples", 30, 41},
    {"suq", "memory_layout", 30, 42},
    {"txq", "level", 30, 43},
    {"istypep", "", 30, 40},
    {"sured", "min|max u64|s64|b64", 50, 81},

    // ISA 9.1 to 9.5. They come last, since they narrow what the rows above allow.
    {"ld st", "volatile local", 30, 91, "volatile local variables"},
    {"sin cos", "2pi", 30, 95, "angles in cycles"},
    {"cvt", "e4m3x2|e5m2x2|e2m1x2|e2m3x2|e3m2x2 bf16x2", 100, 91, kNarrow, kBlackwell},
    {"cvt", "e4m3x2|e5m2x2|e2m1x2|e2m3x2|e3m2x2 bf16x2 !#from-bf16x2", 100, 92},
    {"cvt", "e2m1x2|e2m3x2|e3m2x2 #from-f16x2", 100, 91},
    {"cvt", "scaled::n2::ue8m0", 100, 91},
    {"cvt", "s2f6x2", 100, 91, "S2F6 conversion", "100a 103a 107a 110a 120a 121a"},
    {"cvt", "e4m3x2|e5m2x2|e2m1x2|e2m3x2|e3m2x2 rz", 107, 94, "narrow floats rounded to zero",
     kRubin},
    {"cvt", "ue5m3x2|pzo|scaled::n1::ue8m0", 107, 94, "this conversion", kRubin},
    {"add sub min max neg", "u8x4|s8x4", 107, 92, "packed 8-bit arithmetic", kPackedBytes},
    {"add", "sat u16x2|s16x2|u32", 107, 92, "saturating addition", kPackedBytes},
    {"set", "u8x4|s8x4|u16x2|s16x2", 107, 94, "packed integer comparison", kRubin},
    {"clmad", "", 80, 93},
    {"add sub mul fma", "f32x2 f16x2|bf16x2", 107, 94, "mixed packed arithmetic", kRubin},
    {"mul", "f16x2 bf16x2", 107, 94, "mixed packed arithmetic", kRubin},
    {"add sub mul fma", "e4m3x4|e5m2x4", 100, 94, "packed FP8 arithmetic", "100a 103a"},
    {"atom red cp multimem", "noftz f32", 90, 94, "f32 atomics with .noftz"},
    {"ld", "proxy::readonly", 90, 94, kHints},
    {"prefetch", "valid_addr|L1::32B", 90, 94, kHints},
    {"ldmatrix", "s4", 90, 94, "4-bit ldmatrix", kHopperOn},
    {"st", "async b128", 90, 92},
    {"cp", "ignore_oob", 90, 92},
    {"cp", "bulk relaxed", 90, 93},
    {"cp", "sync_restrict::proxy::async", 90, 95},
    {"cp", "prefetch L2::evict_last", 107, 94, kTma, kRubin},
    {"cp", "override::global_address|override::global_dim|override::global_dim_stride", 107, 94,
     kTma, kRubin},
    {"applypriority", "bulk", 107, 94, kTma, kRubin},
    {"cp mbarrier tcgen05", "multicast::cluster::32b", 107, 94, "32-bit multicast masks", kRubin},
    {"multimem", "cp", 90, 91},
    {"multimem", "async !cp", 100, 93},
    {"mbarrier", "layout::v0|layout::v1|check_layout|phase_type::primary|phase_type::conditional",
     90, 93},
    {"fence", "alias acquire|release !fabric::generic|generic::fabric|fabric::fabric", 90, 94},
    {"fence", "fabric::generic|generic::fabric|fabric::fabric", 100, 93},
    {"fence", "sync_restrict::shared::cluster::read", 90, 94},
    {"fence", "sync_restrict::read", 90, 95},
    {"fabric", "", 100, 93},
    {"fabric", "commit_group|sync_restrict::read", 100, 95},
    {"tcgen05", "exclusive", 100, 94},
    {"tcgen05", "sync_restrict::shared::read::mma::a", 107, 94, "tcgen05", kRubin},
    {"mma", "kind::mxf4nvf4 scale_vec::4X ue8m0", 120, 91},

    // Modifiers that mean the same on any instruction
    {"*", "shared::cta", 30, 78},
    {"*", "param::entry|param::func", 30, 83},
    {"*", "cluster|shared::cluster", 90, 78, kClusters},
    {"*", "b128", 70, 83, "128-bit registers"},
    {"*", "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate", 70,
     74, kHints},
    {"*", "L2::64B|L2::128B", 75, 74, kHints},
    {"*", "L2::256B|L2::cache_hint", 80, 74, kHints},
};

constexpr SpecialRegisterRow kSpecialRegisterRows[] = {
    {"%clusterid", 90, 78, kClusters},
    {"%nclusterid", 90, 78, kClusters},
    {"%cluster_cta", 90, 78, kClusters},
    {"%cluster_ncta", 90, 78, kClusters},
    {"%is_explicit_cluster", 90, 78, kClusters},
    {"%locality_domain_id", 100, 95},
    {"%aggr_smem_size", 90, 81},
    {"%reserved_smem_offset", 80, 76},
    {"%current_graph_exec", 50, 80},
    {"%total_smem_size", 30, 41},
    {"%dynamic_smem_size", 30, 41},
    {"%clock_hi", 30, 50},
    {"%globaltimer", 30, 31},
    {"%pm0_64", 50, 40},
    {"%pm1_64", 50, 40},
    {"%pm2_64", 50, 40},
    {"%pm3_64", 50, 40},
    {"%pm4_64", 50, 40},
    {"%pm5_64", 50, 40},
    {"%pm6_64", 50, 40},
    {"%pm7_64", 50, 40},
};

}  // namespace

std::span<const RequirementRow> requirement_rows() { return kRequirementRows; }
std::span<const SpecialRegisterRow> special_register_rows() { return kSpecialRegisterRows; }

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
