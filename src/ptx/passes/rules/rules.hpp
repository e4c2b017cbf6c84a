#pragma once

#include <span>
#include <string_view>

#include "ptx/passes/rules/rewrite.hpp"

// The table of rules, and each rule under the file that has its family.
namespace anysm::ptx::rules {

struct Rule {
  std::string_view name;           // as reports and docs/lowering.md show it
  std::optional<Opcodes> opcodes;  // nothing for all
  /// False if the instruction is not one of the rule's forms; what it emitted is then dropped.
  bool (*apply)(Rewrite&);
  bool takes_runs = false;
  bool imitates_tensor_cores = false;
};

/// In the order in which they are tried.
std::span<const Rule> rule_table();

// hints.cpp
bool respell(Rewrite& r);
bool drop_cache_hints(Rewrite& r);
bool drop_cache_control(Rewrite& r);
bool drop_nanosleep(Rewrite& r);
bool drop_grid_dependency(Rewrite& r);

// newest.cpp
bool drop_local_volatile(Rewrite& r);
bool lower_angle_in_cycles(Rewrite& r);

// memory_order.cpp
bool widen_cluster_scope(Rewrite& r);
bool lower_fence(Rewrite& r);
bool lower_ordered_access(Rewrite& r);
bool lower_ordered_atomic(Rewrite& r);

// shared_stores.cpp
bool lower_narrow_store(Rewrite& r);

// atomics.cpp
bool lower_vector_atomic(Rewrite& r);
bool lower_atomic_add(Rewrite& r);
bool lower_short_cas(Rewrite& r);

// wide_access.cpp
bool split_wide_access(Rewrite& r);

// async_copy.cpp
bool lower_async_copy(Rewrite& r);

// bulk_copy.cpp
bool lower_bulk_copy(Rewrite& r);

// warp.cpp
bool lower_match_any(Rewrite& r);
bool lower_match_all(Rewrite& r);
bool lower_redux(Rewrite& r);
bool lower_elect(Rewrite& r);

// matrix.cpp
bool repeat_ldmatrix_addresses(Rewrite& r);
bool lower_ldmatrix(Rewrite& r);
bool lower_stmatrix(Rewrite& r);
bool lower_movmatrix(Rewrite& r);

// mma.cpp
bool lower_mma(Rewrite& r);
bool lower_scaled_mma(Rewrite& r);
bool lower_sparse_mma(Rewrite& r);
bool lower_volta_mma(Rewrite& r);

// wmma.cpp
bool lower_wmma_access(Rewrite& r);
bool lower_wmma_product(Rewrite& r);

// mbarrier.cpp
bool lower_mbarrier(Rewrite& r);
bool lower_copy_arrival(Rewrite& r);
bool lower_proxy_fence(Rewrite& r);

// addresses.cpp
bool lower_parameter_address(Rewrite& r);
bool lower_reserved_memory(Rewrite& r);
bool lower_cluster_space_test(Rewrite& r);

// integer.cpp
bool lower_bmsk(Rewrite& r);
bool lower_szext(Rewrite& r);
bool lower_dot_product(Rewrite& r);
bool lower_lop3(Rewrite& r);
bool lower_integer_relu(Rewrite& r);
bool lower_cvt_pack(Rewrite& r);

// single.cpp
bool lower_tanh(Rewrite& r);
bool lower_min_max(Rewrite& r);
bool lower_min_max_of_three(Rewrite& r);
bool lower_mixed_precision(Rewrite& r);

// half_math.cpp
bool lower_bf16_to_fma(Rewrite& r);
bool split_packed(Rewrite& r);
bool lower_half_arithmetic(Rewrite& r);
bool lower_half_function(Rewrite& r);

// half_compare.cpp
bool lower_half_setp(Rewrite& r);
bool lower_half_set(Rewrite& r);

// convert.cpp
bool lower_cvt_pair(Rewrite& r);
bool lower_cvt_clamp(Rewrite& r);
bool lower_cvt_to_bf16(Rewrite& r);
bool lower_cvt_from_bf16(Rewrite& r);
bool lower_cvt_tf32(Rewrite& r);

// small_floats.cpp
bool lower_cvt_to_fp8(Rewrite& r);
bool lower_cvt_from_fp8(Rewrite& r);
bool lower_cvt_to_fp4_or_fp6(Rewrite& r);
bool lower_cvt_from_fp4_or_fp6(Rewrite& r);
bool lower_cvt_of_scales(Rewrite& r);

}  // namespace anysm::ptx::rules
