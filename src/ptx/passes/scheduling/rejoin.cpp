// Makes lanes meet as early as they can. The stretch of code around a branch is cut into parts,
// which are put in the graph's order. A lane no longer jumps from part to part: it notes the number
// of its next one in a register, and the whole warp passes each part in turn, which those lanes run
// that want it. Every branch is then an `if` or a `do`-`while` with one way out, and the assembler
// joins the lanes after each of those.
//
// The parts stay where they are in the text. Only their ends change, and the tests between them are
// added after the function's last instruction.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/strings.hpp"
#include "ptx/passes/scheduling/hazards.hpp"

namespace anysm::ptx {
namespace {

// Blocks that are entered only at `entry`, and left only to `join`.
struct Knot {
  BlockId entry = 0;
  BlockId join = 0;
  std::set<BlockId> blocks{};
};

// The smallest that has the branch's region.
Knot knot_around(const Graph& graph, BlockId branch) {
  graph.check_deadline();
  Knot knot{branch, graph.join_of(branch)};
  std::vector<BlockId> pending{branch};
  std::vector<BlockId> unchecked;
  const auto move_join = [&] {
    pending.push_back(std::exchange(knot.join, graph.join_of(knot.join)));
  };
  while (!pending.empty() || !unchecked.empty()) {
    if (!pending.empty()) {
      const BlockId block = pending.back();
      pending.pop_back();
      if (block == knot.join || !knot.blocks.insert(block).second) continue;
      pending.insert(pending.end(), graph.successors(block).begin(), graph.successors(block).end());
      if (block == knot.entry) continue;
      unchecked.insert(unchecked.end(), graph.predecessors(block).begin(),
                       graph.predecessors(block).end());
    } else if (const BlockId from = unchecked.back(); knot.blocks.contains(from)) {
      unchecked.pop_back();
    } else if (graph.dominators().dominates(knot.entry, from)) {
      move_join();  // the way there leads through the join
    } else {
      const std::vector<BlockId>& entries = graph.predecessors(knot.entry);
      unchecked.insert(unchecked.end(), entries.begin(), entries.end());
      knot.entry = graph.dominators().common(knot.entry, from);
      pending.push_back(knot.entry);
      while (knot.join == knot.entry || !graph.post_dominators().dominates(knot.join, knot.entry))
        move_join();
    }
  }
  return knot;
}

// Tells which blocks head a region that can stay as it is, within one part.
class SoundRegions {
 public:
  SoundRegions(const Graph& graph, Arms& arms, const std::vector<BlockId>& branches)
      : graph_(graph),
        arms_(arms),
        branches_(branches.begin(), branches.end()),
        contents_(graph, arms, std::vector(graph.order().begin(), graph.order().end() - 1)),
        first_blocks_(arms.first_on_each(graph.order())),
        first_branches_(arms.first_on_each(branches)) {}

  bool has(BlockId block) const {
    const BlockId join = graph_.join_of(block);
    if (graph_.is_irreducible() || branches_.contains(block) || graph_.successors(block).empty() ||
        !graph_.is_in_loop(block, graph_.outer_loop(join))) {
      return false;
    }
    const bool is_whole_loop = has_loop(block);
    return std::all_of(arms_.of(block).begin(), arms_.of(block).end(), [&](uint32_t arm) {
      return first_branches_[arm] == kNoNode && contents_.is_dominated(arm, block) &&
             (first_blocks_[arm] != block || is_whole_loop);
    });
  }

  /// Whether the block is a header whose region has all of its loop.
  bool has_loop(BlockId block) const {
    return graph_.is_header(block) && !graph_.is_in_loop(graph_.join_of(block), block);
  }

 private:
  const Graph& graph_;
  const Arms& arms_;
  std::set<BlockId> branches_;
  ArmContents contents_;
  std::vector<BlockId> first_blocks_;
  std::vector<BlockId> first_branches_;
};

class Rerouter {
 public:
  Rerouter(const Function& code, const Flow& flow, const SoundRegions& sound)
      : code_(code), flow_(flow), graph_(flow.graph()), sound_(sound) {
    while (code.text().find(prefix_) != std::string::npos) prefix_ += '_';
    edits_.push_back(
        {Edit::body_start, 0, base::format(".reg .b32 %{0}next; .reg .pred %{0}p; ", prefix_)});
  }

  bool reroute(const Knot& knot) {
    knot_ = &knot;
    find_parts();
    std::vector<BlockId> loops;
    added_ +=
        base::format("{}: mov.b32 %{}next, {}; ", label("enter", knot.entry), prefix_, knot.entry);
    for (const BlockId head : heads_) {
      for (; !loops.empty() && !graph_.is_in_loop(head, loops.back()); loops.pop_back())
        end_loop(loops.back());
      if (graph_.is_header(head) && !keeps_loop(head)) loops.push_back(head);
      const std::string jump =
          head == knot.entry ? base::format("bra {}; ", label("enter", head)) : "";
      if (!mark_start(head, jump + label("run", head) + ": ", starts_)) return false;
      added_ += base::format(
          "{1}: setp.ne.b32 %{0}p, %{0}next, {2}; @%{0}p bra {3}; bra {4}; {3}: ", prefix_,
          label("test", head), head, label("after", head), label("run", head));
    }
    for (; !loops.empty(); loops.pop_back()) end_loop(loops.back());
    if (knot.join != graph_.exit() &&
        !mark_start(knot.join, label("join", knot.entry) + ": ", joins_))
      return false;
    added_ += knot.join == graph_.exit() ? other_endings() + "ret; "
                                         : base::format("bra {}; ", label("join", knot.entry));
    return std::all_of(parts_.begin(), parts_.end(),
                       [&](const auto& item) { return reroute_end(item.first); });
  }

  std::vector<Edit> take() {
    // Labels at a block's start come after the jump that ends the block before, and a join before
    // the entry of the next knot.
    edits_.insert(edits_.end(), joins_.begin(), joins_.end());
    edits_.insert(edits_.end(), starts_.begin(), starts_.end());
    edits_.push_back({Edit::body_end, 0, " ret; " + added_});
    return std::move(edits_);
  }

 private:
  std::string label(std::string_view kind, BlockId block) const {
    return base::format("${}{}{}", prefix_, kind, block);
  }

  bool keeps_loop(BlockId header) const { return sound_.has(header) && sound_.has_loop(header); }

  // A part is a chain of sound regions, each the only way to the next, and perhaps one more block.
  void find_parts() {
    std::vector<BlockId> blocks(knot_->blocks.begin(), knot_->blocks.end());
    const auto place = [&](BlockId block) {
      return std::pair(block != knot_->entry, graph_.position(block));
    };
    std::sort(blocks.begin(), blocks.end(),
              [&](BlockId a, BlockId b) { return place(a) < place(b); });
    heads_.clear();
    parts_.clear();
    std::set<BlockId> inner;  // those in a sound region, other than its first
    for (const BlockId block : blocks) {
      const BlockId above = graph_.dominators().parent(block);
      const bool follows = block != knot_->entry && (inner.contains(above) || sound_.has(above));
      if (follows && (inner.contains(above) || graph_.join_of(above) != block)) inner.insert(block);
      const bool starts_loop = graph_.is_header(block) && !keeps_loop(block);
      const bool is_head = !inner.contains(block) && (!follows || starts_loop);
      parts_[block] = is_head ? block : parts_.at(above);
      if (is_head) heads_.push_back(block);
    }
  }

  // Lanes that end in another way than by `ret` get numbers past those of the blocks.
  BlockId ending_of(std::string_view opcode) const {
    return graph_.exit() + (opcode == "trap" ? 1 : opcode == "exit" ? 2 : 0);
  }

  std::string other_endings() const {
    std::string tests;
    for (const std::string_view opcode : {"trap", "exit"}) {
      const auto ends_so = [&](BlockId block) {
        return flow_.steps()[flow_.blocks()[block].end - 1].instruction.opcode() == opcode;
      };
      if (std::none_of(knot_->blocks.begin(), knot_->blocks.end(), ends_so)) continue;
      tests += base::format("setp.eq.b32 %{0}p, %{0}next, {1}; @%{0}p {2}; ", prefix_,
                            ending_of(opcode), opcode);
    }
    return tests;
  }

  void end_loop(BlockId header) {
    added_ += base::format("setp.eq.b32 %{0}p, %{0}next, {1}; @%{0}p bra {2}; ", prefix_, header,
                           label("test", header));
  }

  // False if the block starts inside braces, which a jump from outside cannot enter.
  bool mark_start(BlockId block, const std::string& text, std::vector<Edit>& starts) {
    const Block& steps = flow_.blocks()[block];
    const Edit edit = steps.label  ? Edit{Edit::after, *steps.label}
                      : block == 0 ? Edit{Edit::body_start}
                                   : Edit{Edit::after, flow_.steps()[steps.begin - 1].statement};
    starts.push_back({edit.place, edit.statement, ' ' + text});
    return code_.statements()[edit.statement].scope <= 1;
  }

  bool is_rerouted(BlockId from, BlockId to) const {
    if (to == knot_->join) return true;
    const auto part = parts_.find(to);
    return part != parts_.end() && part->second == to &&
           !(keeps_loop(to) && graph_.is_in_loop(from, to));
  }

  // Where a jump to `to` goes instead.
  std::string detour(BlockId from, BlockId to, bool falls = false) {
    const BlockId part = parts_.at(from);
    if (to == graph_.exit() && !falls)
      to = ending_of(flow_.steps()[flow_.blocks()[from].end - 1].instruction.opcode());
    std::string name = base::format("{}_{}", label("from", part), to);
    if (detours_.insert(name).second) {
      added_ += base::format("{}: mov.b32 %{}next, {}; bra {}; ", name, prefix_, to,
                             label("after", part));
    }
    return name;
  }

  bool reroute_end(BlockId block) {
    const std::vector<BlockId>& targets = flow_.blocks()[block].targets;
    const Step& last = flow_.steps()[flow_.blocks()[block].end - 1];
    const bool jumps = last.instruction.has(ends_block);
    const bool falls = last.guard || !jumps;
    const std::string guard = last.guard ? base::format("@{} ", last.instruction.guard->text) : "";
    if (jumps && targets.size() <= (falls ? 1U : 0U)) return false;  // to no label that is known
    if (last.is("brx")) {
      std::string tests;
      for (size_t at = 0; !falls && at < targets.size(); ++at) {
        if (!is_rerouted(block, targets[at])) continue;
        tests += base::format("setp.eq.b32 %{0}p, {1}, {2}; @%{0}p bra {3}; ", prefix_,
                              last.instruction.operands[0].text, at, detour(block, targets[at]));
      }
      const auto stays = [&](BlockId to) { return !is_rerouted(block, to); };
      if (std::any_of(targets.begin(), targets.end(), stays)) {
        edits_.push_back({Edit::before, last.statement, tests});
      } else {
        edits_.push_back({Edit::instead, last.statement,
                          tests + base::format("bra {};", detour(block, targets[0]))});
      }
      return !falls;
    }
    if (jumps && is_rerouted(block, targets.front())) {
      edits_.push_back({Edit::instead, last.statement,
                        base::format("{}bra {};", guard, detour(block, targets.front()))});
    }
    if (falls && is_rerouted(block, targets.back()))
      edits_.push_back({Edit::after, last.statement,
                        base::format(" bra {};", detour(block, targets.back(), true))});
    return true;
  }

  const Function& code_;
  const Flow& flow_;
  const Graph& graph_;
  const SoundRegions& sound_;
  std::string prefix_ = "anysm_";
  std::vector<Edit> edits_;
  std::vector<Edit> joins_;
  std::vector<Edit> starts_;
  std::string added_;
  std::set<std::string> detours_;
  const Knot* knot_ = nullptr;
  std::vector<BlockId> heads_;
  std::map<BlockId, BlockId> parts_;  // each block's head
};

}  // namespace

std::optional<std::vector<Edit>> rejoin_lanes(Analysed& code,
                                              const std::vector<EarlyMeeting>& meetings) {
  const Flow& flow = code.flow();
  const Graph& graph = flow.graph();
  std::vector<BlockId> branches;
  std::vector<Knot> knots;
  std::vector<size_t> knot_of(graph.size(), SIZE_MAX);
  for (const EarlyMeeting& meeting : meetings) {
    branches.push_back(meeting.branch);
    if (knot_of[meeting.branch] != SIZE_MAX) continue;
    knots.push_back(knot_around(graph, meeting.branch));
    for (const BlockId block : knots.back().blocks) {
      if (knot_of[block] != SIZE_MAX) knots[knot_of[block]].blocks.clear();
      knot_of[block] = knots.size() - 1;
    }
  }
  const SoundRegions sound(graph, code.arms(), branches);
  Rerouter rerouter(code.function, flow, sound);
  for (const Knot& knot : knots) {
    if (!knot.blocks.empty() && !rerouter.reroute(knot)) return std::nullopt;
  }
  return rerouter.take();
}

}  // namespace anysm::ptx
