#pragma once

#include <gtest/gtest.h>

#include "ptx/prepare.hpp"

namespace anysm::test {

/// Whether ptxas 12.9, or 11.8 for Kepler, takes the text for its target.
testing::AssertionResult assembles(const ptx::Prepared& prepared);

}  // namespace anysm::test
