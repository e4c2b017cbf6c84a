#include <gtest/gtest.h>

#include "ptx/passes/rules/lower.hpp"

namespace anysm::test {
namespace {

TEST(NewestForms, PairsWithNoFormForOneElementAreRefused) {
  const auto is_lowered = [](const char* text) {
    const auto no_kind = [](std::string_view) { return std::optional<ptx::NameKind>(); };
    return ptx::lower(ptx::parse_instruction(text), {{86}, {8, 8}, no_kind}).has_value();
  };
  EXPECT_TRUE(is_lowered("add.u16x2 a, b, c"));
  EXPECT_FALSE(is_lowered("add.sat.u16x2 a, b, c"));
  EXPECT_FALSE(is_lowered("add.rn.f32x2.f16x2.f32x2 a, b, c"));
  EXPECT_FALSE(is_lowered("mul.bf16x2.bf16x2.f16x2 a, b, c"));
}

}  // namespace
}  // namespace anysm::test
