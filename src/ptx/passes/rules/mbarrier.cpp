// `mbarrier`. Ampere has the object, and lacks some ways to use it. Older GPUs get 64 bits of
// anysm's own in its place, and so does Ampere in code that counts transactions. From the lowest
// up, they are the pending count, the expected count, the phase, and the bytes that are still
// expected, which may be fewer than none. The state that an arrival returns is the object as it was
// before.
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

constexpr int kCountBits = 20;
constexpr uint64_t kCountMask = (uint64_t{1} << kCountBits) - 1;
constexpr int kPhaseBit = 2 * kCountBits;
constexpr int kBytesShift = kPhaseBit + 1;
/// One in both counts.
constexpr uint64_t kOneMember = (uint64_t{1} << kCountBits) + 1;

bool has_mbarrier(const Rewrite& r) { return r.goal_has("mbarrier.init.b64"); }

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
  const bool is_shared = !r.take_any({"shared", "shared::cta"}).empty() ||
                         (!r.goal_has_clusters() && r.take("shared::cluster"));
  r.let("space", is_shared ? ".shared" : "");
  r.take_any({"relaxed", "acquire", "release"});
  r.take_any({"cta", "cluster"});
  return r.take("b64");
}

// Leaves the state in %d_state. `bytes` is added to those that are expected.
void change_by_swap(Rewrite& r, std::string_view arrivals, bool drops,
                    std::string_view bytes = "0") {
  r.emit(R"(
    mov.b32 %r_count, $1;
    mul.wide.s32 %d_change, %r_count, -$2;
    mov.b32 %r_count, $3;
    cvt.u64.u32 %d_new, %r_count;
    shl.b64 %d_new, %d_new, $4;
    add.s64 %d_change, %d_change, %d_new;
    fence.acq_rel.cta;
    ld.volatile$space.b64 %d_state, $at;)",
         arrivals, drops ? kOneMember : 1, bytes, kBytesShift);
  r.emit(R"(
  %L_retry:
    add.s64 %d_new, %d_state, %d_change;
    and.b64 %d_open, %d_new, $1;
    setp.eq.b64 %p_last, %d_open, 0;
    bfe.u64 %d_open, %d_new, $2, $2;
    xor.b64 %d_open, %d_open, $3;
    @%p_last xor.b64 %d_new, %d_new, %d_open;
    atom$space.cas.b64 %d_seen, $at, %d_state, %d_new;
    setp.ne.b64 %p_lost, %d_seen, %d_state;
    mov.b64 %d_state, %d_seen;
    @%p_lost bra %L_retry;)",
         static_cast<int64_t>(UINT64_MAX << kBytesShift | kCountMask), kCountBits,
         uint64_t{1} << kPhaseBit);
}

// `expect_tx` and `complete_tx` by themselves.
bool lower_transaction(Rewrite& r, bool completes) {
  if (!r.name_operands({"at", "bytes"})) return false;
  const std::string bytes = r.fresh('r');
  r.emit("mov.b32 $1, $bytes; mul.lo.s32 $1, $1, $2;", bytes, completes ? -1 : 1);
  change_by_swap(r, "0", false, bytes);
  return true;
}

bool lower_arrival(Rewrite& r, std::string_view operation) {
  const bool may_complete = !r.take("noComplete");
  const bool is_counted = r.name_operands({"state", "at", "count"});
  if (!is_counted && !r.name_operands({"state", "at"})) return false;
  r.let("arrive", operation);
  if (!has_mbarrier(r)) {
    const bool expects = is_counted && r.take("expect_tx");
    change_by_swap(r, is_counted && !expects ? r.operands()[2].text : "1",
                   operation == "arrive_drop", expects ? r.operands()[2].text : "0");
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
  r.emit(parity.empty() ? "mov.b64 %d_state, $phase;"
                        : "mov.b32 %r_phase, $phase; cvt.u64.u32 %d_state, %r_phase; shl.b64 "
                          "%d_state, %d_state, $1;",
         kPhaseBit);
  r.emit(R"(
    ld.acquire.cta$space.b64 %d_now, $at;
    xor.b64 %d_now, %d_now, %d_state;
    and.b64 %d_now, %d_now, $1;
    setp.ne.b64 $done, %d_now, 0;)",
         uint64_t{1} << kPhaseBit);
  return true;
}

}  // namespace

bool lower_mbarrier(Rewrite& r) {
  const std::string_view operation = r.take_any(
      {"init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait", "pending_count"});
  if (r.goal_has_clusters() && has_mbarrier(r)) return keep_cluster_order(r, operation);
  if (!take_mbarrier_modifiers(r)) return false;
  if (operation.starts_with("arrive")) return lower_arrival(r, operation);
  if (operation.ends_with("wait")) return lower_phase_test(r);
  if (has_mbarrier(r)) return false;
  if (operation.empty()) {
    const std::string_view transaction = r.take_any({"expect_tx", "complete_tx"});
    return !transaction.empty() && lower_transaction(r, transaction == "complete_tx");
  }
  if (operation == "init" && r.name_operands({"at", "count"})) {
    r.emit(R"(
      mov.b32 %r_count, $count;
      mul.wide.u32 %d_new, %r_count, $1;
      st.volatile$space.b64 $at, %d_new;)",
           kOneMember);
    return true;
  }
  if (operation == "pending_count" && r.name_operands({"count", "state"})) {
    r.emit("cvt.u32.u64 %r_count, $state; and.b32 $count, %r_count, $1;", kCountMask);
    return true;
  }
  return operation == "inval" && r.operands().size() == 1;
}

// It comes after the copies have ended. Without `.noinc` the arrival cancels its own increment.
bool lower_copy_arrival(Rewrite& r) {
  if (has_mbarrier(r) || !r.take("async") || !r.take("mbarrier") || !r.take("arrive")) return false;
  if (!take_mbarrier_modifiers(r) || !r.name_operands({"at"})) return false;
  if (r.goal_has("cp.async.wait_all")) r.emit("cp.async.wait_all;");
  if (r.take("noinc")) {
    change_by_swap(r, "1", false);
  } else {
    r.emit("fence.acq_rel.cta;");
  }
  return true;
}

// Whatever uses the asynchronous proxy is refused, or done by ordinary accesses.
bool lower_proxy_fence(Rewrite& r) {
  if (r.take("mbarrier_init") && r.take("release") && r.take("cluster")) {
    r.emit("fence.acq_rel.$1;", r.goal_has_clusters() ? "cluster" : "cta");
    return r.operands().empty();
  }
  r.take_any({"global", "shared", "shared::cta", "shared::cluster"});
  return !r.instruction().has("mbarrier_init") && r.take("proxy") && r.take("async") &&
         r.operands().empty();
}

}  // namespace anysm::ptx::rules
