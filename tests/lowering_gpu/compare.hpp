#pragma once

#include <gtest/gtest.h>

#include "lowering_gpu/runner.hpp"

namespace anysm::test {

/// A failure shows how many threads differ, and the inputs and both outputs of some of them.
testing::AssertionResult agree(const KernelOutput& native, const KernelOutput& lowered, Inputs kind,
                               const Agreement& agreement);

}  // namespace anysm::test
