#include "ptx/analysis/flow.hpp"

#include <algorithm>

#include "ptx/index/characters.hpp"
#include "ptx/ir/scopes.hpp"

namespace anysm::ptx {
namespace {

bool ends_block(const Step& step) { return step.is("bra brx ret exit trap"); }

// A label may also name a table of targets, or a prototype.
bool is_table(const Code& code, size_t label) {
  if (label + 1 == code.statements().size()) return false;
  const std::string_view next = code.statements()[label + 1].text;
  return next.starts_with(".branchtargets") || next.starts_with(".call");
}

// The statements of the labels that a branch may go to.
std::vector<size_t> branch_labels(const Code& code, const Scopes& scopes, const Step& step) {
  std::vector<size_t> labels;
  if (step.instruction.operands.empty()) return labels;
  const auto add = [&](std::string_view name) {
    const LocalName* const label = scopes.find(name, step.statement);
    if (label != nullptr && label->space.empty()) labels.push_back(label->statement);
  };
  add(step.instruction.operands.back());
  if (step.is("brx") && !labels.empty()) {
    const size_t list = std::min(labels[0] + 1, code.statements().size() - 1);  // .branchtargets
    labels.clear();
    for_each_name(code.statements()[list].text, add);
  }
  return labels;
}

}  // namespace

std::optional<uint32_t> literal(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  uint64_t value = 0;
  if (!parse_integer(text.substr(is_negative ? 1 : 0), value)) return std::nullopt;
  return static_cast<uint32_t>(is_negative ? 0 - value : value);
}

bool Step::is(std::string_view opcodes) const { return is_one_of(instruction.opcode, opcodes); }

bool Step::is_copy() const { return is("mov cvt cvta selp") || (is("ld st") && !address); }

Flow::Flow(const Code& code, const base::Deadline& deadline)
    : is_kernel_(code.lexer(code.statements()[0]).accept(".entry")) {
  const Scopes scopes(code);
  std::vector<BlockId> block_at(code.statements().size());
  blocks_.emplace_back();
  const auto start_block = [&] {
    if (blocks_.back().begin != blocks_.back().end)
      blocks_.push_back({blocks_.back().end, blocks_.back().end});
  };
  for (size_t at = 0; at < code.statements().size(); ++at) {
    const Statement& statement = code.statements()[at];
    if (statement.kind == Statement::label && !is_table(code, at)) {
      start_block();
      blocks_.back().label = at;
    }
    block_at[at] = static_cast<BlockId>(blocks_.size() - 1);
    if (statement.kind != Statement::instruction) continue;
    steps_.push_back({parse_instruction(statement.text, statement.line), at, block_at[at]});
    ++blocks_.back().end;
    if (ends_block(steps_.back())) start_block();
  }
  start_block();
  values_ = connect_values(code, scopes, steps_);

  const auto exit = static_cast<BlockId>(blocks_.size() - 1);
  std::vector<std::vector<BlockId>> successors(blocks_.size());
  for (BlockId block = 0; block < exit; ++block) {
    const Step& last = steps_[blocks_[block].end - 1];
    // The assembler also takes a trap for a way out, and does not join the lanes that pass it by.
    if (last.is("ret exit trap")) successors[block].push_back(exit);
    if (last.is("bra brx")) {
      for (const size_t label : branch_labels(code, scopes, last))
        successors[block].push_back(block_at[label]);
    }
    if (!ends_block(last) || last.guard) successors[block].push_back(block + 1);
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
  return literal(step.instruction.operands[operand]);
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
  return copy == nullptr ? std::nullopt : literal(copy->instruction.operands[1]);
}

}  // namespace anysm::ptx
