#include "ptx/passes/rules/rules.hpp"

#include <array>

#include "ptx/passes/rules/addresses.hpp"

namespace anysm::ptx::rules {

std::span<const Rule> rule_table() {
  // Rules that only peel a modifier off come first, so that the others see plain forms. wmma is
  // ahead of them, since its plain form may be one that the goal has in another layout.
  static constexpr auto kRules = std::to_array<Rule>({
      {"wmma.load/store", "wmma", lower_wmma_access},
      {"wmma.mma", "wmma", lower_wmma_product, true},

      {"spelling", "", respell},
      {"cache hint", "ld st atom red cp prefetch", drop_cache_hints},
      {"cache control", "createpolicy applypriority discard", drop_cache_control},
      {"volatile local", "ld st", drop_local_volatile},
      {"nanosleep", "nanosleep", drop_nanosleep},
      {"griddepcontrol", "griddepcontrol", drop_grid_dependency},

      {"mbarrier", "mbarrier", lower_mbarrier},
      {"cp.async.mbarrier", "cp", lower_copy_arrival},
      {"proxy fence", "fence", lower_proxy_fence},
      {kParameterRule, "cvta", lower_parameter_address},
      {kReservedMemoryRule, "mov", lower_reserved_memory},
      {"cluster space", "isspacep", lower_cluster_space_test},

      {"cluster scope", "ld st atom red fence", widen_cluster_scope},
      {"fence", "fence", lower_fence},
      {"ordered ld/st", "ld st", lower_ordered_access},
      {"store beside an atomic", "st", lower_narrow_store},
      {"ordered atom", "atom red", lower_ordered_atomic},

      {"vector atom", "atom red", lower_vector_atomic},
      {"atom.add", "atom red", lower_atomic_add},
      {"atom.cas.b16", "atom", lower_short_cas},
      {"256-bit ld/st", "ld st", split_wide_access},
      {"cp.async", "cp", lower_async_copy, true},

      {"match.any", "match", lower_match_any},
      {"match.all", "match", lower_match_all},
      {"redux", "redux", lower_redux},
      {"elect", "elect", lower_elect},
      {"ldmatrix addresses", "ldmatrix", repeat_ldmatrix_addresses},
      {"ldmatrix", "ldmatrix", lower_ldmatrix},
      {"stmatrix", "stmatrix", lower_stmatrix},
      {"movmatrix", "movmatrix", lower_movmatrix},
      {"mma", "mma", lower_mma, true},
      {"mma.sp", "mma", lower_sparse_mma, true},
      {"mma.m8n8k4", "mma", lower_volta_mma, true},

      {"bmsk", "bmsk", lower_bmsk},
      {"szext", "szext", lower_szext},
      {"dp4a", "dp4a", lower_dot_product},
      {"dp2a", "dp2a", lower_dot_product},
      {"lop3", "lop3", lower_lop3},
      {"min/max.relu", "min max", lower_integer_relu},
      {"cvt.pack", "cvt", lower_cvt_pack},

      {"tanh", "tanh", lower_tanh},
      {"sin/cos.2pi", "sin cos", lower_angle_in_cycles},
      {"min/max.NaN", "min max", lower_min_max},
      {"min/max of three", "min max", lower_min_max_of_three},
      {"mixed precision", "add sub fma", lower_mixed_precision},

      {"bf16 by fma", "add sub mul", lower_bf16_to_fma},
      {"packed pair", "add sub mul fma neg abs min max tanh ex2", split_packed},
      {"half arithmetic", "add sub mul fma", lower_half_arithmetic},
      {"half function", "neg abs min max tanh ex2", lower_half_function},
      {"half setp", "setp", lower_half_setp},
      {"half set", "set", lower_half_set},

      {"cvt to a pair", "cvt", lower_cvt_pair},
      {"cvt.relu/satfinite", "cvt", lower_cvt_clamp},
      {"cvt from bf16", "cvt", lower_cvt_from_bf16},
      {"cvt to bf16", "cvt", lower_cvt_to_bf16},
      {"cvt to tf32", "cvt", lower_cvt_tf32},
      {"cvt to fp8", "cvt", lower_cvt_to_fp8},
      {"cvt from fp8", "cvt", lower_cvt_from_fp8},
      {"cvt to fp4/fp6", "cvt", lower_cvt_to_fp4_or_fp6},
      {"cvt from fp4/fp6", "cvt", lower_cvt_from_fp4_or_fp6},
      {"cvt of scales", "cvt", lower_cvt_of_scales},
  });
  return kRules;
}

}  // namespace anysm::ptx::rules
