#include "ptx/passes/rules/rules.hpp"

#include <array>

namespace anysm::ptx::rules {

std::span<const Rule> rule_table() {
  // Rules that only peel a modifier off come first, so that the others see plain forms. wmma is
  // ahead of them, since its plain form may be one that the goal has in another layout.
  static constexpr auto kRules = std::to_array<Rule>({
      {"wmma.load/store", Opcodes("wmma"), lower_wmma_access, false, true},
      {"wmma.mma", Opcodes("wmma"), lower_wmma_product, true, true},

      {"spelling", std::nullopt, respell},
      {"cache hint", Opcodes("ld st atom red cp prefetch"), drop_cache_hints},
      {"cache control", Opcodes("createpolicy applypriority discard"), drop_cache_control},
      {"volatile local", Opcodes("ld st"), drop_local_volatile},
      {"nanosleep", Opcodes("nanosleep"), drop_nanosleep},
      {"griddepcontrol", Opcodes("griddepcontrol"), drop_grid_dependency},

      {"mbarrier", Opcodes("mbarrier"), lower_mbarrier},
      {"cp.async.mbarrier", Opcodes("cp"), lower_copy_arrival},
      {"proxy fence", Opcodes("fence"), lower_proxy_fence},
      {"cvta.param", Opcodes("cvta"), lower_parameter_address},
      {"reserved shared memory", Opcodes("mov"), lower_reserved_memory},
      {"cluster space", Opcodes("isspacep"), lower_cluster_space_test},

      {"cluster scope", Opcodes("ld st atom red fence"), widen_cluster_scope},
      {"fence", Opcodes("fence"), lower_fence},
      {"ordered ld/st", Opcodes("ld st"), lower_ordered_access},
      {"store beside an atomic", Opcodes("st"), lower_narrow_store},
      {"ordered atom", Opcodes("atom red"), lower_ordered_atomic},

      {"vector atom", Opcodes("atom red"), lower_vector_atomic},
      {"atom.add", Opcodes("atom red"), lower_atomic_add},
      {"atom.cas.b16", Opcodes("atom"), lower_short_cas},
      {"256-bit ld/st", Opcodes("ld st"), split_wide_access},
      {"cp.async", Opcodes("cp"), lower_async_copy, true},
      {"cp.async.bulk", Opcodes("cp"), lower_bulk_copy},

      {"match.any", Opcodes("match"), lower_match_any},
      {"match.all", Opcodes("match"), lower_match_all},
      {"redux", Opcodes("redux"), lower_redux},
      {"elect", Opcodes("elect"), lower_elect},
      {"ldmatrix addresses", Opcodes("ldmatrix"), repeat_ldmatrix_addresses},
      {"ldmatrix", Opcodes("ldmatrix"), lower_ldmatrix},
      {"stmatrix", Opcodes("stmatrix"), lower_stmatrix},
      {"movmatrix", Opcodes("movmatrix"), lower_movmatrix},
      {"mma", Opcodes("mma"), lower_mma, true, true},
      {"mma.block_scale", Opcodes("mma"), lower_scaled_mma, true, true},
      {"mma.sp", Opcodes("mma"), lower_sparse_mma, true, true},
      {"mma.m8n8k4", Opcodes("mma"), lower_volta_mma, true, true},

      {"bmsk", Opcodes("bmsk"), lower_bmsk},
      {"szext", Opcodes("szext"), lower_szext},
      {"dp4a", Opcodes("dp4a"), lower_dot_product},
      {"dp2a", Opcodes("dp2a"), lower_dot_product},
      {"lop3", Opcodes("lop3"), lower_lop3},
      {"min/max.relu", Opcodes("min max"), lower_integer_relu},
      {"cvt.pack", Opcodes("cvt"), lower_cvt_pack},

      {"tanh", Opcodes("tanh"), lower_tanh},
      {"sin/cos.2pi", Opcodes("sin cos"), lower_angle_in_cycles},
      {"min/max.NaN", Opcodes("min max"), lower_min_max},
      {"min/max of three", Opcodes("min max"), lower_min_max_of_three},
      {"mixed precision", Opcodes("add sub fma"), lower_mixed_precision},

      {"bf16 by fma", Opcodes("add sub mul"), lower_bf16_to_fma},
      {"packed pair", Opcodes("add sub mul fma neg abs min max tanh ex2"), split_packed},
      {"half arithmetic", Opcodes("add sub mul fma"), lower_half_arithmetic},
      {"half function", Opcodes("neg abs min max tanh ex2"), lower_half_function},
      {"half setp", Opcodes("setp"), lower_half_setp},
      {"half set", Opcodes("set"), lower_half_set},

      {"cvt to a pair", Opcodes("cvt"), lower_cvt_pair},
      {"cvt.relu/satfinite", Opcodes("cvt"), lower_cvt_clamp},
      {"cvt from bf16", Opcodes("cvt"), lower_cvt_from_bf16},
      {"cvt to bf16", Opcodes("cvt"), lower_cvt_to_bf16},
      {"cvt to tf32", Opcodes("cvt"), lower_cvt_tf32},
      {"cvt to fp8", Opcodes("cvt"), lower_cvt_to_fp8},
      {"cvt from fp8", Opcodes("cvt"), lower_cvt_from_fp8},
      {"cvt to fp4/fp6", Opcodes("cvt"), lower_cvt_to_fp4_or_fp6},
      {"cvt from fp4/fp6", Opcodes("cvt"), lower_cvt_from_fp4_or_fp6},
      {"cvt of scales", Opcodes("cvt"), lower_cvt_of_scales},
  });
  return kRules;
}

}  // namespace anysm::ptx::rules
