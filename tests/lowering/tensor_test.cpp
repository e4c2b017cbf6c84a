// Products and runs, as far as their text and an assembler can show.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/strings.hpp"
#include "lowering/forms/tensor_forms.hpp"
#include "lowering/real_ptxas.hpp"
#include "ptx/fit.hpp"
#include "support/assess.hpp"

namespace anysm::test {
namespace {

using testing::HasSubstr;
using testing::Not;

ptx::Fitted lowered_for(const std::string& text, int sm, arch::Isa isa = {8, 8}) {
  const auto module = ptx::Module::parse(text, "forms.ptx");
  ptx::Fitted fitted = ptx::fit(module, {{sm}, isa}, ptx::Selection::whole(module));
  if (const auto refusal = fitted.first_refusal()) ADD_FAILURE() << refusal->what();
  return fitted;
}

size_t count_of(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class EveryProduct : public testing::TestWithParam<ptx::Goal> {};

TEST_P(EveryProduct, IsLoweredAndAssembles) {
  EXPECT_TRUE(assembles(
      lowered_for(module_of(tensor_forms(), "sm_120a"), GetParam().sm.number, GetParam().isa)));
}

INSTANTIATE_TEST_SUITE_P(Goals, EveryProduct,
                         testing::Values(ptx::Goal{{50}, {6, 4}}, ptx::Goal{{70}, {8, 8}},
                                         ptx::Goal{{75}, {8, 8}}, ptx::Goal{{80}, {7, 1}}),
                         [](const auto& test) { return test.param.sm.name(); });

TEST(Products, ThatAreUnrolledCallOneLoop) {
  std::vector<TensorForm> forms{{"wmma", 16, 16, 16, "f32", "f16", "f16", "f32"},
                                {"mma", 16, 8, 32, "s32", "s8", "s8", "s32"},
                                {"mma", 8, 8, 4, "f64", "f64", "f64", "f64"}};
  forms.push_back(forms[0]);
  for (TensorForm& form : forms) form.repeats = 20;
  const std::string text = module_of(forms, "sm_90");
  const ptx::Fitted fitted = lowered_for(text, 50);
  EXPECT_EQ(count_of(fitted.text, "nounroll"), 3U);
  EXPECT_EQ(count_of(fitted.text, "call.uni"), 80U);
  EXPECT_TRUE(assembles(fitted));

  const auto module = ptx::Module::parse(text, "forms.ptx");
  EXPECT_THAT(ptx::fit(module, {{61}, {8, 8}}, ptx::Selection::for_linking(module)).text,
              Not(HasSubstr("call.uni")));
}

TEST(Products, UseTheBestTensorInstructionOfTheGoal) {
  const std::string text = module_of({{"mma", 16, 8, 32, "f32", "e4m3", "e4m3", "f32"}}, "sm_89");
  EXPECT_EQ(count_of(lowered_for(text, 80).text, "m16n8k16.row.col.f32.f16"), 4U);
  EXPECT_EQ(count_of(lowered_for(text, 75).text, "m16n8k8.row.col.f32.f16"), 8U);
  EXPECT_EQ(count_of(lowered_for(text, 70).text, "m8n8k4"), 16U);
  EXPECT_THAT(lowered_for(text, 61).text, Not(HasSubstr("mma.")));
}

TEST(Wmma, KeepsTheLayoutThatItWasCompiledFor) {
  const std::vector<TensorForm> forms{{"wmma", 16, 16, 16, "f32", "f16", "f16", "f32"}};
  const std::string for_turing = module_of(forms, "sm_75");
  EXPECT_THAT(lowered_for(for_turing, 70).text, Not(HasSubstr("wmma")));
  EXPECT_THAT(lowered_for(module_of(forms, "sm_80"), 75).rules, testing::IsEmpty());
  EXPECT_THAT(lowered_for(module_of(forms, "sm_70"), 72).rules, testing::IsEmpty());
  const std::string integers = module_of({{"wmma", 8, 32, 16, "s32", "s8", "s8", "s32"}}, "sm_80");
  EXPECT_THAT(lowered_for(integers, 75).text, Not(HasSubstr("wmma.store")));
  const ptx::Fitted as_on_volta = lowered_for(module_of(forms, "sm_70"), 61);
  EXPECT_NE(as_on_volta.text, lowered_for(for_turing, 61).text);
  EXPECT_TRUE(assembles(as_on_volta));

  const auto module = ptx::Module::parse(for_turing, "forms.ptx");
  EXPECT_THAT(test::assess(module, {{70}, {8, 8}, false}).kernels[0].error.value().cause(),
              HasSubstr("fragment layout"));
}

// In `body`, MMA(d, a) adds a product of the register a to the register d.
std::string lowered_body(std::string body) {
  for (size_t at = body.find("MMA("); at != std::string::npos; at = body.find("MMA(")) {
    body.replace(at, 9,
                 base::format("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 "
                              "{{{0}, {0}2}}, {{{1}, {1}}}, {{b}}, {{{0}, {0}2}}",
                              body[at + 4], body[at + 7]));
  }
  const ptx::Fitted fitted = lowered_for(
      ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { .reg .b32 a, b, x, x2, y, y2, s;"
      " .reg .b64 g; .reg .pred p; " +
          body + " }",
      61);
  EXPECT_TRUE(assembles(fitted));
  return fitted.text;
}

TEST(Runs, ShareOneLoopUnlessSomethingIsInTheWay) {
  const auto loops_with = [](const std::string& between) {
    return count_of(lowered_body("MMA(x, a); " + between), "nounroll");
  };
  EXPECT_EQ(loops_with("add.u32 s, a, 1; { MMA(y, a); }"), 1U);
  for (const char* between :
       {"MMA(x, a);", "MMA(y, x);", "mov.b32 s, x; MMA(y, a);", "mov.b32 a, 0; MMA(y, a);",
        "here: MMA(y, a);", "@p ret; MMA(y, a);", "@p MMA(y, a);", "{ .reg .b32 a; MMA(y, a); }"}) {
    EXPECT_EQ(loops_with(between), 2U) << between;
  }
}

TEST(Runs, LoadAllCopiesFirstAndEndAtAWait) {
  const auto order_with = [](const std::string& between) {
    const std::string copy = "cp.async.cg.shared.global [s], [g], 16;";
    const std::string text = lowered_body(copy + between + copy);
    return text.rfind("ld.global") < text.find("st.shared") ? "together" : "apart";
  };
  EXPECT_STREQ(order_with("cp.async.commit_group; MMA(x, a);"), "together");
  EXPECT_STREQ(order_with("cp.async.wait_all;"), "apart");
  EXPECT_STREQ(order_with("cp.async.mbarrier.arrive.shared.b64 [s];"), "apart");
  EXPECT_STREQ(order_with("add.u64 g, g, 16;"), "apart");
}

}  // namespace
}  // namespace anysm::test
