#include <gtest/gtest.h>

#include "ptx/passes/rules/lower.hpp"
#include "support/one_instruction.hpp"

namespace anysm::test {
namespace {

TEST(NewestForms, PairsWithNoFormForOneElementAreRefused) {
  const auto is_lowered = [](const char* text) {
    OneInstruction one(text);
    return ptx::lower({&one.statement().instruction, 1}, one.statement(),
                      {one.function, {86}, {8, 8}})
        .has_value();
  };
  EXPECT_TRUE(is_lowered("add.u16x2 a, b, c"));
  EXPECT_FALSE(is_lowered("add.sat.u16x2 a, b, c"));
  EXPECT_FALSE(is_lowered("add.rn.f32x2.f16x2.f32x2 a, b, c"));
  EXPECT_FALSE(is_lowered("mul.bf16x2.bf16x2.f16x2 a, b, c"));
}

}  // namespace
}  // namespace anysm::test
