// The memory model of sm_70 in the terms of earlier GPUs: volatile accesses, with a membar before
// a release and after an acquire.
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"
#include "ptx/passes/rules/shared_stores.hpp"

namespace anysm::ptx::rules {
namespace {

bool has_memory_model(const Rewrite& r) { return r.goal_has("fence.sc.gpu"); }

std::string_view take_scope(Rewrite& r) { return r.take_any({"cta", "gpu", "sys"}); }

void emit_membar(Rewrite& r, std::string_view scope) {
  r.emit("membar.$1;", scope.empty() || scope == "gpu" ? "gl" : scope);
}

// Emits the instruction with `extra` and its remaining modifiers, fenced as `order` asks.
void emit_fenced(Rewrite& r, std::string_view order, std::string_view scope,
                 std::string_view extra) {
  if (order == "release" || order == "acq_rel") emit_membar(r, scope);
  r.emit("$1$2$3 $4;", r.opcode(), extra, r.take_rest(), operand_list(r.operands()));
  if (order == "acquire" || order == "acq_rel") emit_membar(r, scope);
}

}  // namespace

bool widen_cluster_scope(Rewrite& r) {
  if (r.instruction().has("async") || !r.take("cluster")) return false;
  r.emit("$1$2.gpu$3$4;", r.opcode(), r.take_rest(), r.operands().empty() ? "" : " ",
         operand_list(r.operands()));
  return true;
}

bool lower_fence(Rewrite& r) {
  const std::string_view order = r.take_any({"sc", "acq_rel", "acquire", "release"});
  const std::string_view scope = take_scope(r);
  if (scope.empty() || !r.operands().empty()) return false;
  if (order != "sc" && has_memory_model(r)) {
    r.emit("fence.acq_rel.$1;", scope);
  } else {
    emit_membar(r, scope);
  }
  return true;
}

bool lower_ordered_access(Rewrite& r) {
  if (has_memory_model(r)) return false;
  const std::string_view order = r.take_any({"weak", "relaxed", "acquire", "release"});
  if (order.empty()) return false;
  const std::string_view scope = take_scope(r);
  if (order != "weak" && may_store_to_shared(r.instruction())) {
    if (order == "release") emit_membar(r, scope);
    return store_atomically(r, ".volatile");
  }
  emit_fenced(r, order, scope, order == "weak" ? "" : ".volatile");
  return true;
}

// Before sm_60 there is one kind of atomic, and it spans the GPU. A `.sys` with an order is
// cuda::atomic's default scope, which says nothing about the memory. One without an order is
// atomicAdd_system or its kin: its author shares the memory with the host or a peer, so it is
// refused.
bool lower_ordered_atomic(Rewrite& r) {
  if (has_memory_model(r)) return false;
  const std::string_view order = r.take_any({"relaxed", "acquire", "release", "acq_rel"});
  const std::string_view scope = take_scope(r);
  const bool keeps_scope = !scope.empty() && r.goal_has("atom.sys.add.u32");
  if (order.empty() && (scope.empty() || keeps_scope)) return false;
  if (order.empty() && scope == "sys" && !r.instruction().has("shared")) return false;
  emit_fenced(r, order, scope, keeps_scope ? base::format(".{}", scope) : std::string());
  return true;
}

}  // namespace anysm::ptx::rules
