// The one-dimensional `cp.async.bulk`, on a GPU where each block is its own cluster. The thread
// that starts a copy does all of it, 16 bytes at a time, so there is never a group left to wait
// for.
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

std::string_view take_space(Rewrite& r) {
  const std::string_view space = r.take_any({"global", "shared", "shared::cta", "shared::cluster"});
  return space.empty() ? "" : space == "global" ? ".global" : ".shared";
}

// Leaves the size in %r_size. Where the GPU has `cp.async`, all pieces are under way at once.
bool copy_pieces(Rewrite& r, std::string_view to_space, std::string_view from_space) {
  const auto to = load_pointer(r, r.operands()[0], to_space);
  const auto from = load_pointer(r, r.operands()[1], from_space);
  if (!to || !from) return false;
  r.emit("mov.b32 %r_size, $size; mov.b32 %r_left, %r_size;");
  const bool is_async = from_space == ".global" && r.goal_has("cp.async.cg.shared.global");
  for (const int bytes : {is_async ? 256 : 64, 16}) {  // of a round: first long ones, then the rest
    const std::string again = r.fresh('L');
    const std::string done = r.fresh('L');
    r.emit(R"(setp.lt.s32 %p_done, %r_left, $1; @%p_done bra $2; $3: .pragma "nounroll";)", bytes,
           done, again);
    for (int at = 0; at < bytes; at += 16) {
      r.emit(is_async ? "cp.async.cg.shared.global.L2::256B [$1+$5], [$2+$5], 16;"
                      : "ld$4.v4.b32 {%r_x, %r_y, %r_z, %r_w}, [$2+$5];"
                        "st$3.v4.b32 [$1+$5], {%r_x, %r_y, %r_z, %r_w};",
             to->name, from->name, to_space, from_space == ".global" ? ".global.cg" : from_space,
             at);
    }
    r.emit(R"(
      add.s$2 $1, $1, $5;
      add.s$4 $3, $3, $5;
      sub.s32 %r_left, %r_left, $5;
      setp.ge.s32 %p_more, %r_left, $5;
      @%p_more bra $6;
    $7:)",
           to->name, to->bits, from->name, from->bits, bytes, again, done);
  }
  if (is_async) r.emit("cp.async.wait_all;");
  return true;
}

}  // namespace

bool lower_bulk_copy(Rewrite& r) {
  if (!r.take("async") || !r.take("bulk") || r.goal_has_clusters()) return false;
  if (r.take("commit_group") || r.take("wait_group")) {
    r.take("read");
    return true;
  }
  if (r.take("prefetch")) return r.take("L2") && r.take("global");
  const std::string_view to = take_space(r);
  const std::string_view from = take_space(r);
  if (to == ".global") {
    return from == ".shared" && r.take("bulk_group") && r.name_operands({"to", "from", "size"}) &&
           copy_pieces(r, to, from);
  }
  if (from.empty() || !r.take("mbarrier::complete_tx::bytes") ||
      !r.name_operands({"to", "from", "size", "barrier"}) || !copy_pieces(r, to, from)) {
    return false;
  }
  r.emit("mbarrier.complete_tx.shared.b64 $barrier, %r_size;");
  return true;
}

}  // namespace anysm::ptx::rules
