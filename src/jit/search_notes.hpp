#pragma once

#include "jit/entry/built_with.hpp"

// An entry records the settings under which its compilers were found, and a hit under the same
// settings needs no search. A note in the cache says the same of other settings.
//   note = list(file), the copies of the entry's tools that those settings lead to instead
namespace anysm::jit {

/// Whether the present settings are known to lead to the entry's tools, or to none of their kind.
bool is_search_known(const BuiltWith& with, const arch::Target& target, Runtime& runtime);
/// For when a search has just shown that.
void note_search(const BuiltWith& with, const arch::Target& target, Runtime& runtime);

}  // namespace anysm::jit
