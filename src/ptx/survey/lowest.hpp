#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <optional>
#include "ptx/index/module.hpp"

// Finds the oldest SM and ISA that a module's code can have, for `inspect`, `embed` and `check`.
namespace anysm::ptx {

/// The instruction or directive that sets a limit. `line` is 0 if none does.
struct Cause {
  uint32_t line = 0;
  std::string what;  // "match.any.sync.b32"
};

struct LowestRequirement {
  /// What the code needs as written, whatever its header says.
  arch::Sm sm;
  Cause sm_cause;
  arch::Isa isa;
  Cause isa_cause;
  /// The lowest SM from which on no kernel is refused, and what is refused below it.
  arch::Sm lowered_sm;
  Cause lowered_cause;
  /// The first use of each instruction that the table does not know. They may need more.
  std::vector<Cause> unknown;
};

/// Reads every instruction of the module.
LowestRequirement lowest_requirement(const Module& module);

/// The first instruction that the table of requirements does not know, with all its modifiers.
std::optional<Cause> first_unknown_instruction(const Module& module);

}  // namespace anysm::ptx
