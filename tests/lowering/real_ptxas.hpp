#pragma once

#include <gtest/gtest.h>

#include "ptx/fit.hpp"

namespace anysm::test {

/// Whether ptxas 12.9, or 11.8 for Kepler, takes the text for its target.
testing::AssertionResult assembles(const ptx::Fitted& fitted);

}  // namespace anysm::test
