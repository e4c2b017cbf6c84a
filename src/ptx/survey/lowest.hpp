#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ptx/index/module.hpp"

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

}  // namespace anysm::ptx
