// Warp-wide instructions from shuffles and ballots. Groups with different member masks may run them
// side by side, and before sm_70 a ballot may then count them all, so every ballot is masked.
#include "ptx/passes/rules/operands.hpp"
#include "ptx/passes/rules/rules.hpp"

namespace anysm::ptx::rules {
namespace {

// Sets %r_mask, and %r_members to those of its lanes that exist and have not exited.
void find_members(Rewrite& r) {
  r.emit(R"(
    mov.b32 %r_mask, $mask;
    mov.pred %p_here, 1;
    vote.sync.ballot.b32 %r_members, %p_here, %r_mask;
    and.b32 %r_members, %r_members, %r_mask;)");
}

// Begins both kinds of match. Returns the 32-bit words of the value; none for another form.
std::vector<std::string> begin_match(Rewrite& r, std::string_view mode) {
  const std::string_view type = r.take_any({"b32", "b64"});
  if (type.empty() || !r.take(mode) || !r.take("sync") || !r.name_operands({"d", "a", "mask"})) {
    return {};
  }
  find_members(r);
  std::vector<std::string> words{r.fresh('r')};
  if (type == "b32") {
    r.emit("mov.b32 $1, $a;", words[0]);
  } else {
    words.push_back(r.fresh('r'));
    r.emit("mov.b64 %d_value, $a; mov.b64 {$1, $2}, %d_value;", words[0], words[1]);
  }
  return words;
}

// Sets %p_same and %r_same: who has the same value as the highest lane of %r_members.
void compare_with_leader(Rewrite& r, const std::vector<std::string>& words) {
  r.emit("bfind.u32 %r_leader, %r_members; mov.pred %p_same, 1;");
  for (const std::string& word : words) {
    r.emit(R"(
      shfl.sync.idx.b32 %r_theirs, $1, %r_leader, 31, %r_mask;
      setp.eq.and.b32 %p_same, %r_theirs, $1, %p_same;)",
           word);
  }
  r.emit(R"(
    vote.sync.ballot.b32 %r_same, %p_same, %r_mask;
    and.b32 %r_same, %r_same, %r_mask;)");
}

}  // namespace

// One round for each distinct value. All members stay to the end, as each shuffle needs them all.
bool lower_match_any(Rewrite& r) {
  const auto words = begin_match(r, "any");
  if (words.empty()) return false;
  r.emit("mov.b32 %r_peers, 0; %L_round:");
  compare_with_leader(r, words);
  r.emit(R"(
    selp.b32 %r_peers, %r_same, %r_peers, %p_same;
    not.b32 %r_others, %r_same;
    and.b32 %r_members, %r_members, %r_others;
    setp.ne.b32 %p_more, %r_members, 0;
    @%p_more bra %L_round;
    mov.b32 $d, %r_peers;)");
  return true;
}

bool lower_match_all(Rewrite& r) {
  const auto words = begin_match(r, "all");
  if (words.empty()) return false;
  compare_with_leader(r, words);
  const ResultPair results = split_results(r.operands()[0]);
  const std::string all = r.fresh('p');
  const std::string lanes = r.fresh('r');
  r.emit("setp.eq.b32 $1, %r_same, %r_members; selp.b32 $2, %r_members, 0, $1;", all, lanes);
  r.set_result("b32", results.first, lanes);
  r.set_result("pred", results.second, all);
  return true;
}

// A butterfly that tolerates gaps. After each step, every member of an aligned block of lanes holds
// that block's total, so any member of the neighbouring block can supply the other half.
bool lower_redux(Rewrite& r) {
  const std::string_view operation = r.take_any({"add", "min", "max", "and", "or", "xor"});
  const std::string_view type = r.take_any({"u32", "s32", "b32", "f32"});
  if (operation.empty() || type.empty() || !r.take("sync")) return false;
  if (!r.name_operands({"d", "a", "mask"})) return false;
  find_members(r);
  r.let("combine", base::format("{}{}.{}", operation, r.take_option({"NaN"}), type));
  r.emit("mov.$1 %r_total, $a; mov.u32 %r_lane, %laneid;", type);
  if (type == "f32") {
    if (r.take("abs")) r.emit("abs.f32 %r_total, %r_total;");
    r.emit("$combine %r_total, %r_total, %r_total;");  // a lone member's NaN becomes canonical too
  }
  for (int width = 1; width < 32; width *= 2) {
    r.emit(R"(
      xor.b32 %r_first, %r_lane, $1;
      and.b32 %r_first, %r_first, -$1;
      shl.b32 %r_block, $2, %r_first;
      and.b32 %r_block, %r_block, %r_members;
      setp.ne.b32 %p_any, %r_block, 0;
      bfind.u32 %r_source, %r_block;
      selp.b32 %r_source, %r_source, %r_lane, %p_any;
      shfl.sync.idx.b32 %r_theirs, %r_total, %r_source, 31, %r_mask;
      @%p_any $combine %r_total, %r_total, %r_theirs;)",
           width, (1 << width) - 1);
  }
  r.emit("mov.b32 $d, %r_total;");
  return true;
}

bool lower_elect(Rewrite& r) {
  if (!r.take("sync") || !r.name_operands({"d", "mask"})) return false;
  const ResultPair results = split_results(r.operands()[0]);
  if (results.second.empty()) return false;
  find_members(r);
  const std::string leader = r.fresh('r');
  r.emit(R"(
    brev.b32 %r_members, %r_members;
    clz.b32 $1, %r_members;
    mov.u32 %r_lane, %laneid;
    setp.eq.u32 $2, %r_lane, $1;)",
         leader, results.second);
  r.set_result("b32", results.first, leader);
  return true;
}

}  // namespace anysm::ptx::rules
