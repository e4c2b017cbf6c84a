#pragma once

#include <string_view>
#include <vector>

#include "ptx/ir/function.hpp"
#include "ptx/ir/requirements.hpp"

// The SM and the ISA that directives need, and what may stand in for those that are only hints.
namespace anysm::ptx {

/// A part of a directive, or of a function's head, that not every SM or ISA has.
struct DirectiveUse {
  Requirement requirement;
  std::string_view text;
  uint32_t line = 0;
  /// Whether `replacement` may stand for `text` with no effect on any result.
  bool is_optional = false;
  std::string_view replacement;
};

/// In the order of the text.
std::vector<DirectiveUse> directive_uses(const Function& function, const Statement& statement);

/// What a kernel with this much static shared memory needs.
Requirement requirement_of_shared(uint64_t bytes);

}  // namespace anysm::ptx
