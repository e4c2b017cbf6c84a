#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "ptx/goal.hpp"
#include "ptx/index/index.hpp"
#include "ptx/ir/requirements.hpp"

// What keeps code from a goal, and the message that tells a user so.
namespace anysm::ptx {

/// Why code cannot meet a goal.
struct Obstacle {
  /// Of several, the first in this order is reported, because curing a later one would not help.
  /// The last kind is an obstacle only where lowering is turned off.
  enum Kind : uint8_t { feature, waiting_loop, divergent_meeting, isa, lowered };
  Kind kind = feature;
  Requirement requirement;
  SymbolId symbol = 0;
  uint32_t line = 0;
  std::string what;    // the instruction without operands, the directive, or the loop
  std::string source;  // "blur.cu:12", where known
};

/// `feature` or `isa`, whichever keeps the GPU from the requirement.
Obstacle::Kind kind_of_lack(const Requirement& requirement, arch::Sm gpu);
/// The error for `root`, which reaches the obstacle.
base::Error refusal(const Index& index, const Goal& goal, const Obstacle& obstacle, SymbolId root);
/// Throws Error (optix_ptx) if the module calls into OptiX.
void reject_optix(const Index& index);

}  // namespace anysm::ptx
