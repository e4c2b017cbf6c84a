#pragma once

#include <string_view>
#include <vector>

#include "ptx/ir/function.hpp"
#include "ptx/ir/requirements.hpp"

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
std::vector<DirectiveUse> directive_uses(const Code& code, const Statement& statement);

/// The static shared memory that a statement declares.
uint64_t shared_bytes_of(const Code& code, const Statement& statement);
/// What a kernel with this much static shared memory needs.
Requirement requirement_of_shared(uint64_t bytes);

}  // namespace anysm::ptx
