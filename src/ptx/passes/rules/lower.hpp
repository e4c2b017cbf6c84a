#pragma once

#include <bitset>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "arch/sm.hpp"
#include "arch/versions.hpp"
#include "ptx/ir/function.hpp"

// The way into the rules, which replace an instruction that a GPU lacks with ones that it has.
namespace anysm::ptx {

/// The rules that were used. Reports list the changes of other passes among them.
class RuleSet {
 public:
  /// By its place in the table of rules.
  void add(size_t rule) { bits_.set(rule + kFirstRule); }
  void add_reconvergence() { bits_.set(0); }
  void add_spilling() { bits_.set(1); }
  void add_row_check() { bits_.set(2); }
  void add_convergence_check() { bits_.set(3); }
  void merge(const RuleSet& other) { bits_ |= other.bits_; }
  bool empty() const { return bits_.none(); }
  bool imitates_tensor_cores() const;
  /// Sorted.
  std::vector<std::string> names() const;

 private:
  static constexpr size_t kFirstRule = 4;

  std::bitset<128> bits_;
};

/// What a rule needs beyond the place of its instruction. A later pass provides each.
enum Support : uint8_t { parameter_copy = 1, reserved_shared_memory = 2 };
using Supports = unsigned;

/// Functions that rules have written for the module: each one's definition by its name.
using Subroutines = std::map<std::string, std::string>;

struct LowerContext {
  Function& function;
  arch::Sm sm;    // what the output's `.target` will say
  arch::Isa isa;  // what the output's `.version` will say
  /// The SM whose layout of `wmma` fragments the code expects.
  int fragment_sm = 80;
  /// Set where the function has this run many times over, so that long code is better called.
  Subroutines* subroutines = nullptr;
  /// Whether the goal is taken to lack all that hides_shared_accesses().
  bool needs_plain_accesses = false;
  /// The same for all that uses_mbarrier().
  bool needs_plain_barriers = false;

  bool has(const Instruction& instruction, const Requirement& requirement) const;
};

/// Whether it may use shared memory, and is not a load, a store or an atomic. Products by `wmma`
/// count, since they must agree with its loads on the layout. So does an atomic addition of .f32,
/// which flushes subnormal values in global memory and keeps them in shared memory.
bool hides_shared_accesses(const Instruction& instruction);

bool uses_mbarrier(const Instruction& instruction);

struct Lowered {
  /// One `{ }` scope, whose names hide none that the instruction uses.
  std::vector<Statement> statements;
  RuleSet rules{};
  Supports supports = 0;
  /// The highest SM and ISA that its instructions need.
  Requirement requirement{};
};

/// Code to stand at `place` for a run: one instruction, or several with one mnemonic and no guard,
/// none of which reads or writes what another writes. Nothing if there is no faithful replacement,
/// or if an instruction is malformed. Whether the code around it is safe without independent thread
/// scheduling is the caller's question.
std::optional<Lowered> lower(std::span<const Instruction> run, const Statement& place,
                             const LowerContext& context);

/// The names of all rules, in the order in which they are tried.
std::vector<std::string_view> rule_names();

}  // namespace anysm::ptx
