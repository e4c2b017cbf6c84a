#pragma once

#include <string>

#include "lowering/forms/forms.hpp"

namespace anysm::test {

/// Runs the only kernel of a module, which takes (inputs, results, memory), by the ISA's text. It
/// knows what the rules for products, copies and barriers emit, and throws for anything else, for
/// an access outside memory, and if threads never end.
KernelOutput interpret(const std::string& ptx, const Workload& work);

}  // namespace anysm::test
