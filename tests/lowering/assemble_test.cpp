#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/strings.hpp"
#include "lowering/forms/forms.hpp"
#include "lowering/forms/tensor_forms.hpp"
#include "lowering/real_ptxas.hpp"
#include "ptx/fit.hpp"
#include "ptx/passes/rules/lower.hpp"
#include "support/assess.hpp"

namespace anysm::test {
namespace {

ptx::Module parse_all_forms() { return ptx::Module::parse(module_of(all_forms()), "forms.ptx"); }

// Some forms diverge on purpose; the analysis of such code has tests of its own.
ptx::Goal form_goal(int sm, arch::Isa isa) {
  return {
      .sm = {sm},
      .isa = isa,
      .assume_safe = true,
      .after_pass = [](std::string_view, const ptx::Function& function) { ptx::verify(function); }};
}

// Kepler gets no 16-bit atomic that could be on shared memory.
bool is_refused_on_kepler(const Form& form) {
  const auto words = base::split(form.body, " ;");
  return std::any_of(words.begin(), words.end(), [](const std::string& word) {
    return (word.starts_with("atom") || word.starts_with("red.")) && word.ends_with("16") &&
           word.find(".global") == std::string::npos;
  });
}

class EveryForm : public testing::TestWithParam<ptx::Goal> {};

TEST_P(EveryForm, IsLoweredAndAssembles) {
  const ptx::Goal goal = GetParam();
  const ptx::Module module = parse_all_forms();
  const auto outcomes = test::assess(module, goal).kernels;
  ASSERT_EQ(outcomes.size(), all_forms().size());
  for (size_t i = 0; i < outcomes.size(); ++i) {
    const Form& form = all_forms()[i];
    // The GPU's own mbarrier is used wherever there is one, and ISA 7.0 cannot ask for its parity.
    const auto has = [&](const char* word) { return form.body.find(word) != std::string::npos; };
    const bool lacks_parity = goal.isa == arch::Isa{7, 0} && has(".parity") && !has("_tx");
    const bool may_be_in_cluster = goal.sm.number >= 90 && (has("_tx") || has(".bulk"));
    const bool lacks_system_scope = goal.sm.number < 60 && form.body.starts_with("atom.sys");
    EXPECT_EQ(outcomes[i].verdict == ptx::Verdict::refused,
              lacks_parity || may_be_in_cluster || lacks_system_scope ||
                  (goal.sm.number < 50 && is_refused_on_kepler(form)))
        << form.body << '\n'
        << (outcomes[i].error ? outcomes[i].error->what() : "");
  }
  EXPECT_TRUE(assembles(ptx::fit(module, goal, ptx::Selection::whole(module))));
}

INSTANTIATE_TEST_SUITE_P(Goals, EveryForm,
                         testing::Values(form_goal(37, {7, 8}), form_goal(50, {8, 8}),
                                         form_goal(50, {6, 4}), form_goal(53, {6, 4}),
                                         form_goal(60, {8, 8}), form_goal(61, {8, 8}),
                                         form_goal(70, {8, 8}), form_goal(75, {8, 8}),
                                         form_goal(75, {6, 4}), form_goal(80, {7, 0}),
                                         form_goal(86, {8, 8}), form_goal(90, {7, 8})),
                         [](const auto& test) {
                           return base::format("{}_isa{}{}", test.param.sm.name(),
                                               test.param.isa.major, test.param.isa.minor);
                         });

TEST(FormTable, UsesEveryRule) {
  std::set<std::string> used;
  for (const std::string& text : {module_of(all_forms()), module_of(tensor_forms(), "sm_120a")}) {
    const ptx::Module module = ptx::Module::parse(text, "forms.ptx");
    for (const int sm : {37, 50, 75, 80}) {
      for (const auto& outcome : test::assess(module, form_goal(sm, {7, 0})).kernels) {
        used.insert(outcome.rules.begin(), outcome.rules.end());
      }
    }
  }
  for (const std::string_view rule : ptx::rule_names()) {
    EXPECT_TRUE(used.contains(std::string(rule))) << "no form uses the rule " << rule;
  }
}

TEST(FormTable, HoldsNothingThatNeedsNoRule) {
  const auto outcomes = test::assess(parse_all_forms(), form_goal(37, {6, 4})).kernels;
  for (size_t i = 0; i < outcomes.size(); ++i) {
    EXPECT_NE(outcomes[i].verdict, ptx::Verdict::as_written) << all_forms()[i].body;
  }
}

}  // namespace
}  // namespace anysm::test
