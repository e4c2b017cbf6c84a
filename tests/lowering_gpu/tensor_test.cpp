// Runs every product as written and as lowered, and compares each with the exact result.
#include <gtest/gtest.h>

#include <map>

#include "base/strings.hpp"
#include "lowering/forms/tensor_problem.hpp"
#include "lowering_gpu/runner.hpp"
#include "ptx/fit.hpp"

namespace anysm::test {
namespace {

constexpr size_t kTensorSlices = 8;
constexpr size_t kWarps = 48;

// As written, and then each distinct lowering, by the name of its goal.
std::map<std::string, std::string> texts_of(const TensorForm& form) {
  std::map<std::string, std::string> names;
  const std::string own_target = form.needs_blackwell() ? "sm_120a" : "sm_90";
  if (!form.needs_blackwell()) names.emplace(module_of({form}, own_target), own_target);
  const bool has_volta_layout =
      form.opcode == "wmma" && (form.a_type == "f16" || form.c_type == "s32");
  for (const std::string& target : {own_target, std::string("sm_72")}) {
    const auto module = ptx::Module::parse(module_of({form}, target), "form.ptx");
    for (const int sm : {50, 61, 70, 75, 80, 90}) {
      const ptx::Fitted lowered = ptx::fit(module, {{sm}, {8, 4}}, {.kernels = {0}});
      EXPECT_TRUE(!lowered.first_refusal()) << form.mnemonic();
      if (!lowered.rules.empty())
        names.emplace(lowered.text, base::format("{} lowered to sm_{}", target, sm));
    }
    if (!has_volta_layout) break;
  }
  TensorForm unrolled = form;
  unrolled.repeats = 8;
  const auto module = ptx::Module::parse(module_of({unrolled}, own_target), "form.ptx");
  names.emplace(ptx::fit(module, {{61}, {8, 4}}, {.kernels = {0}}).text, "unrolled for sm_61");
  return names;
}

class ProductsAgainstExact : public testing::TestWithParam<size_t> {};

TEST_P(ProductsAgainstExact, HoldTheBound) {
  std::string why_not;
  const PtxRunner* const runner = PtxRunner::get(why_not);
  if (runner == nullptr) GTEST_SKIP() << why_not;
  for (size_t at = GetParam(); at < tensor_forms().size(); at += kTensorSlices) {
    const TensorForm& form = tensor_forms()[at];
    const auto texts = texts_of(form);
    EXPECT_GT(texts.size(), 2U) << form.mnemonic();
    for (const Values kind : {Values::exact, Values::ordinary, Values::wide, Values::edges}) {
      const TensorProblem problem(form, kind, kWarps);
      for (const auto& [text, name] : texts) {
        EXPECT_EQ(problem.fault_in(runner->run(text, "form0", problem.work, kWarps * kFormBlock)),
                  "")
            << form.mnemonic() << ", " << name;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Slices, ProductsAgainstExact, testing::Range(size_t{0}, kTensorSlices));

}  // namespace
}  // namespace anysm::test
