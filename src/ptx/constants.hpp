#pragma once

#include "ptx/index.hpp"

namespace anysm::ptx {

/// Whether a variable is a string, table or empty tag that a compiler made and nothing writes.
/// PTX does not mark these, so they are known by their names. In doubt the answer is no.
bool is_compiler_constant(const Symbol& variable, bool has_initialiser);

}  // namespace anysm::ptx
