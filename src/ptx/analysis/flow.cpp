#include "ptx/analysis/flow.hpp"

#include <algorithm>
#include <unordered_map>

#include "ptx/index/characters.hpp"

namespace anysm::ptx {
namespace {

// A label may also name a table of targets, or a prototype.
bool is_table(const Function& function, size_t label) {
  if (label + 1 == function.statements().size()) return false;
  const std::string_view next = function.statements()[label + 1].text;
  return next.starts_with(".branchtargets") || next.starts_with(".call");
}

// The statements of the labels that a branch may go to. `places` has those of all labels.
std::vector<size_t> branch_labels(const Function& function,
                                  const std::unordered_map<const Name*, size_t>& places,
                                  const Step& step) {
  std::vector<size_t> labels;
  if (step.instruction.operands.empty()) return labels;
  const auto add = [&](const Name* name) {
    if (const auto found = places.find(name); found != places.end())
      labels.push_back(found->second);
  };
  if (const Operand& last = step.instruction.operands.back(); last.kind == Operand::name)
    add(last.names[0]);
  if (step.is("brx") && !labels.empty()) {
    const std::vector<Statement>& all = function.statements();
    const Statement& list = all[std::min(labels[0] + 1, all.size() - 1)];  // .branchtargets
    labels.clear();
    for_each_name(list.text, [&](std::string_view name) {
      add(function.names().find(name, all[step.statement]));
    });
  }
  return labels;
}

}  // namespace

bool Step::is_copy() const { return is("mov cvt cvta selp") || (is("ld st") && !address); }

Flow::Flow(const Function& function, const base::Deadline& deadline)
    : is_kernel_(function.is_kernel()) {
  std::unordered_map<const Name*, size_t> labels;
  steps_.reserve(function.statements().size());
  std::vector<BlockId> block_at(function.statements().size());
  blocks_.emplace_back();
  const auto start_block = [&] {
    if (blocks_.back().begin != blocks_.back().end)
      blocks_.push_back({blocks_.back().end, blocks_.back().end});
  };
  for (size_t at = 0; at < function.statements().size(); ++at) {
    const Statement& statement = function.statements()[at];
    if (statement.kind == Statement::label) labels[statement.name] = at;
    if (statement.kind == Statement::label && !is_table(function, at)) {
      start_block();
      blocks_.back().label = at;
    }
    block_at[at] = static_cast<BlockId>(blocks_.size() - 1);
    if (statement.kind != Statement::operation) continue;
    steps_.push_back({statement.instruction, at, block_at[at], Values(&memory_), Values(&memory_),
                      std::pmr::vector<Values>(&memory_)});
    ++blocks_.back().end;
    if (statement.instruction.has(ends_block)) start_block();
  }
  start_block();
  values_ = connect_values(function, steps_, &memory_);

  const auto exit = static_cast<BlockId>(blocks_.size() - 1);
  std::vector<std::vector<BlockId>> successors(blocks_.size());
  for (BlockId block = 0; block < exit; ++block) {
    const Step& last = steps_[blocks_[block].end - 1];
    // The assembler also takes a trap for a way out, and does not join the lanes that pass it by.
    if (last.is("ret exit trap")) successors[block].push_back(exit);
    if (last.is("bra brx")) {
      for (const size_t label : branch_labels(function, labels, last))
        successors[block].push_back(block_at[label]);
    }
    if (!last.instruction.has(ends_block) || last.guard) successors[block].push_back(block + 1);
    blocks_[block].targets = successors[block];
  }
  graph_.emplace(std::move(successors), deadline);
  connect_readers(*graph_, steps_, values_);
}

const Step* Flow::branch_of(BlockId block) const {
  return graph_->successors(block).size() > 1 ? &steps_[blocks_[block].end - 1] : nullptr;
}

std::optional<uint32_t> Flow::constant(const Step& step, size_t operand) const {
  if (operand >= step.operands.size()) return std::nullopt;
  if (step.operands[operand].size() == 1) return constant(step.operands[operand][0]);
  return step.instruction.operands[operand].word();
}

const Step* Flow::sole_copy_into(ValueId value) const {
  if (values_[value].writers.size() != 1) return nullptr;
  const Step& writer = steps_[values_[value].writers[0]];
  return writer.is_copy() && writer.operands.size() == 2 ? &writer : nullptr;
}

ValueId Flow::origin(ValueId value) const {
  constexpr int kLongestChain = 16;
  for (int copies = 0; copies < kLongestChain; ++copies) {
    const Step* const copy = sole_copy_into(value);
    if (copy == nullptr || copy->operands[1].size() != 1) break;
    value = copy->operands[1][0];
  }
  return value;
}

std::optional<uint32_t> Flow::constant(ValueId value) const {
  const Step* const copy = sole_copy_into(origin(value));
  return copy == nullptr ? std::nullopt : copy->instruction.operands[1].word();
}

}  // namespace anysm::ptx
