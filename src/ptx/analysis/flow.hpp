#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <string_view>
#include <vector>

#include "ptx/analysis/graph.hpp"
#include "ptx/ir/function.hpp"
#include "ptx/ir/instruction.hpp"

// A function as basic blocks of steps, with the writers and readers of each value.
namespace anysm::ptx {

using StepId = uint32_t;
using ValueId = uint32_t;
using Values = std::pmr::vector<ValueId>;
using StepIds = std::pmr::vector<StepId>;

/// An instruction, with the values that it reads and writes.
struct Step {
  Instruction instruction;
  size_t statement = 0;
  BlockId block = 0;
  Values writes;
  Values reads;                       // with the guard
  std::pmr::vector<Values> operands;  // what each operand names
  std::optional<ValueId> guard;
  std::optional<size_t> address;  // the operand in brackets, unless it is a slot
  const Name* callee = nullptr;   // a function or a register
  Values arguments;               // of a call

  bool is(Opcodes opcodes) const { return instruction.is(opcodes); }
  /// Whether it only moves a value: mov, cvt, selp, or a load or store of a slot.
  bool is_copy() const;
};

/// A register, a special register, or a slot: a parameter or a fixed place on the stack, through
/// which unoptimised code and calls pass their values.
struct Value {
  std::string_view name;  // "%tid.x" for a special register
  bool is_special = false;
  bool is_wide = false;   // 64 bits, so perhaps a pointer
  bool is_input = false;  // a device function's parameter
  StepIds writers;
  StepIds readers;

  bool is_row() const { return name == "%tid.y" || name == "%tid.z"; }
};

struct Block {
  StepId begin = 0;
  StepId end = 0;
  std::optional<size_t> label{};  // the statement of the last one before it
  /// Where its last step jumps to, in the order of a table; and then the next block, if it may get
  /// there.
  std::vector<BlockId> targets{};
};

/// The control and data flow of one function. A value is known by all the steps that write it,
/// wherever they are, except where it is plain which of them is read. That loses little, because
/// compilers seldom reuse a PTX register.
class Flow {
 public:
  Flow(const Function& function, const base::Deadline& deadline);

  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<Value>& values() const { return values_; }
  /// The last block is empty, and stands for leaving the function.
  const std::vector<Block>& blocks() const { return blocks_; }
  const Graph& graph() const { return *graph_; }
  bool is_kernel() const { return is_kernel_; }

  /// The step that chooses between a block's successors; null if it has fewer than two.
  const Step* branch_of(BlockId block) const;
  /// The first value of a chain of plain copies.
  ValueId origin(ValueId value) const;
  /// The operand's value if it is an integer, or a copy of one. Only 32 bits are kept.
  std::optional<uint32_t> constant(const Step& step, size_t operand) const;
  std::optional<uint32_t> constant(ValueId value) const;

 private:
  const Step* sole_copy_into(ValueId value) const;

  std::pmr::monotonic_buffer_resource memory_;  // of the many short lists in steps and values
  std::vector<Step> steps_;
  std::vector<Value> values_;
  std::vector<Block> blocks_;
  std::optional<Graph> graph_;
  bool is_kernel_;
};

/// Fills in what each step reads and writes, and the writers of each value.
std::vector<Value> connect_values(const Function& function, std::vector<Step>& steps,
                                  std::pmr::memory_resource* memory);
/// Fills in the readers. A write that is the only one that some read can see gets a second value,
/// which only it writes, for those reads.
void connect_readers(const Graph& graph, std::vector<Step>& steps, std::vector<Value>& values);

}  // namespace anysm::ptx
