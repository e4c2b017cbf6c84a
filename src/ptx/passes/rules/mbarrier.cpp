// `mbarrier` without transactions. Ampere has the object, and lacks some ways to use it. Older GPUs
// get two words in its place: the pending count, and then the expected count with the phase in its
// top bit. The state that an arrival returns is the object as it was before.
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

bool has_mbarrier(const Rewrite& r) { return r.goal_has("mbarrier.init.b64"); }

bool has_clusters(const Rewrite& r) { return r.goal_has("fence.acq_rel.cluster"); }

// The GPU has clusters, and only the ISA is too old. The barrier may be another block's, so the
// operands stay as they are, and the order is never weaker or narrower than it was.
bool keep_cluster_order(Rewrite& r, std::string_view operation) {
  const bool arrives = operation.starts_with("arrive");
  if (!arrives && !operation.ends_with("wait")) return false;
  if (r.take_any({"relaxed", "acquire", "release"}).empty() && !r.instruction().has("cta") &&
      !r.instruction().has("cluster")) {
    return false;
  }
  const bool is_for_cluster = r.take_any({"cta", "cluster"}) == "cluster";
  r.let("operands", operand_list(r.operands()));
  if (r.goal_has("mbarrier.arrive.release.cluster.b64")) {
    r.let("order", base::format("{}.{}", arrives ? "release" : "acquire",
                                is_for_cluster ? "cluster" : "cta"));
    if (!r.instruction().has("relaxed")) return false;
    r.let("form", r.take_option({"expect_tx", "noComplete", "parity"}));
    r.emit("mbarrier.$1$form.$order$2 $operands;", operation, r.take_rest());
    return true;
  }
  if (is_for_cluster && arrives) r.emit("fence.acq_rel.cluster;");
  r.emit("mbarrier.$1$2 $operands;", operation, r.take_rest());
  if (is_for_cluster && !arrives) r.emit("fence.acq_rel.cluster;");
  return true;
}

// Sets $space. Every form is taken as a release or an acquire within the block, which is the
// default, and on these GPUs a cluster is one block.
bool take_mbarrier_modifiers(Rewrite& r) {
  r.let("space", r.take_any({"shared", "shared::cta"}).empty() ? "" : ".shared");
  r.take_any({"relaxed", "acquire", "release"});
  r.take_any({"cta", "cluster"});
  return r.take("b64");
}

// Leaves the state in %d_state.
void arrive_by_swap(Rewrite& r, std::string_view count, bool drops) {
  r.emit(R"(
    mov.b32 %r_count, $1;
    fence.acq_rel.cta;
    ld.volatile$space.b64 %d_state, $at;
  %L_retry:
    mov.b64 {%r_pending, %r_expected}, %d_state;
    sub.s32 %r_pending, %r_pending, %r_count;)",
         count);
  if (drops) r.emit("sub.s32 %r_expected, %r_expected, %r_count;");
  r.emit(R"(
    setp.eq.s32 %p_last, %r_pending, 0;
    @%p_last and.b32 %r_pending, %r_expected, 0x7fffffff;
    @%p_last xor.b32 %r_expected, %r_expected, 0x80000000;
    mov.b64 %d_new, {%r_pending, %r_expected};
    atom$space.cas.b64 %d_seen, $at, %d_state, %d_new;
    setp.ne.b64 %p_lost, %d_seen, %d_state;
    mov.b64 %d_state, %d_seen;
    @%p_lost bra %L_retry;)");
}

bool lower_arrival(Rewrite& r, std::string_view operation) {
  const bool may_complete = !r.take("noComplete");
  const bool is_counted = r.name_operands({"state", "at", "count"});
  if (!is_counted && !r.name_operands({"state", "at"})) return false;
  r.let("arrive", operation);
  if (!has_mbarrier(r)) {
    arrive_by_swap(r, is_counted ? r.operands()[2].text : "1", operation == "arrive_drop");
  } else if (!may_complete) {
    if (!is_counted) return false;
    r.emit("mbarrier.$arrive.noComplete$space.b64 %d_state, $at, $count;");
  } else {
    if (is_counted) {
      r.emit(R"(
        sub.s32 %r_others, $count, 1;
        setp.ne.s32 %p_several, %r_others, 0;
        @%p_several mbarrier.$arrive.noComplete$space.b64 %d_state, $at, %r_others;)");
    }
    r.emit("mbarrier.$arrive$space.b64 %d_state, $at;");
  }
  if (r.operands()[0].kind != Operand::sink) r.emit("mov.b64 $state, %d_state;");
  return true;
}

// `try_wait` may give up at any time, and so also at once.
bool lower_phase_test(Rewrite& r) {
  const std::string parity = r.take_option({"parity"});
  if (!r.name_operands({"done", "at", "phase"}) &&
      !r.name_operands({"done", "at", "phase", "time"}))
    return false;
  if (has_mbarrier(r)) {
    r.emit("mbarrier.test_wait$1$space.b64 $done, $at, $phase;", parity);
    return true;
  }
  r.emit(parity.empty() ? "mov.b64 %d_state, $phase; mov.b64 {%r_pending, %r_phase}, %d_state;"
                        : "shl.b32 %r_phase, $phase, 31;");
  r.emit(R"(
    ld.acquire.cta$space.b64 %d_now, $at;
    mov.b64 {%r_pending, %r_expected}, %d_now;
    xor.b32 %r_phase, %r_phase, %r_expected;
    setp.lt.s32 $done, %r_phase, 0;)");
  return true;
}

}  // namespace

bool lower_mbarrier(Rewrite& r) {
  const std::string_view operation = r.take_any(
      {"init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait", "pending_count"});
  if (has_clusters(r) && has_mbarrier(r)) return keep_cluster_order(r, operation);
  if (!take_mbarrier_modifiers(r)) return false;
  if (operation.starts_with("arrive")) return lower_arrival(r, operation);
  if (operation.ends_with("wait")) return lower_phase_test(r);
  if (has_mbarrier(r)) return false;
  if (operation == "init" && r.name_operands({"at", "count"})) {
    r.emit(R"(
      mov.b32 %r_count, $count;
      mov.b64 %d_new, {%r_count, %r_count};
      st.volatile$space.b64 $at, %d_new;)");
    return true;
  }
  if (operation == "pending_count" && r.name_operands({"count", "state"})) {
    r.emit("cvt.u32.u64 $count, $state;");
    return true;
  }
  return operation == "inval" && r.operands().size() == 1;
}

// The copies are done already. Without `.noinc` the arrival cancels its own increment.
bool lower_copy_arrival(Rewrite& r) {
  if (has_mbarrier(r) || !r.take("async") || !r.take("mbarrier") || !r.take("arrive")) return false;
  if (!take_mbarrier_modifiers(r) || !r.name_operands({"at"})) return false;
  if (r.take("noinc")) {
    arrive_by_swap(r, "1", false);
  } else {
    r.emit("fence.acq_rel.cta;");
  }
  return true;
}

// Whatever uses the asynchronous proxy is refused, so there is nothing to order against.
bool lower_proxy_fence(Rewrite& r) {
  if (r.take("mbarrier_init") && r.take("release") && r.take("cluster")) {
    r.emit("fence.acq_rel.$1;", has_clusters(r) ? "cluster" : "cta");
    return r.operands().empty();
  }
  r.take_any({"global", "shared", "shared::cta", "shared::cluster"});
  return !r.instruction().has("mbarrier_init") && r.take("proxy") && r.take("async") &&
         r.operands().empty();
}

}  // namespace anysm::ptx::rules
