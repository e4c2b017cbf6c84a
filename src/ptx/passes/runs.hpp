#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "ptx/ir/instruction.hpp"
#include "ptx/ir/scopes.hpp"

namespace anysm::ptx {

/// Instructions that are lowered together, at the place of the last. The earlier ones are moved
/// down to it, so the run ends at whatever they must not pass.
class Run {
 public:
  bool is_empty() const { return instructions_.empty(); }
  const std::vector<Instruction>& instructions() const { return instructions_; }
  const std::vector<size_t>& statements() const { return statements_; }

  /// Whether its instructions may be moved past this one.
  bool may_pass(const Instruction& other) const;
  /// Whether this one may be added, given that they may pass all before it.
  bool may_take(const Instruction& instruction, size_t statement, const Scopes& scopes) const;
  void add(const Instruction& instruction, size_t statement);

 private:
  std::vector<Instruction> instructions_;
  std::vector<size_t> statements_;
  std::set<std::string_view> read_;
  std::set<std::string_view> written_;
};

}  // namespace anysm::ptx
