#pragma once

#include <string_view>

#include "ptx/passes/rules/rewrite.hpp"

// Below sm_70, an atomic on shared memory is not atomic with respect to a plain store to the same
// word. So a store that may race with an atomic has to become an atomic itself. That is an ordered
// store, and a store of less than a word in a kernel whose 16-bit atomics work on whole words.
namespace anysm::ptx {

/// A `st` to `.shared`, or to a generic address.
bool may_store_to_shared(const Instruction& instruction);
/// One of those that writes less than 32 bits.
bool is_narrow_shared_store(const Instruction& instruction);

namespace rules {

/// Takes the remaining modifiers of such a store. If a generic address is not in shared memory, the
/// store is made with `otherwise`, such as ".volatile".
bool store_atomically(Rewrite& r, std::string_view otherwise);

}  // namespace rules
}  // namespace anysm::ptx
