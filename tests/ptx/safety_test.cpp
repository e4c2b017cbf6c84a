#include "base/strings.hpp"
#include "helpers.hpp"
#include "support/assess.hpp"

namespace anysm::test {
namespace {

void check_by_name(const std::string& text, bool is_optimised = true) {
  const ptx::Module module = ptx::Module::parse(text, "s.ptx");
  const ptx::Fitted assessment = test::assess(module, goal_of("sm_61"));
  ASSERT_FALSE(module.kernels().empty());
  for (size_t at = 0; at < module.kernels().size(); ++at) {
    const std::string name(module.kernels()[at].name);
    const ptx::Outcome& outcome = assessment.kernels[at];
    if (name.starts_with("waits_")) {
      EXPECT_TRUE(is_refused(outcome, ANYSM_ERROR_UNSAFE_LOWERING, {name, "waits on memory"}))
          << name;
    } else if (name.starts_with("meets_")) {
      EXPECT_TRUE(is_refused(outcome, ANYSM_ERROR_UNSAFE_LOWERING, {name, "divergent branch"}))
          << name;
    } else {
      EXPECT_FALSE(outcome.error) << outcome.error->what();
      if (!is_optimised) continue;
      EXPECT_EQ(std::count(outcome.rules.begin(), outcome.rules.end(), "reconvergence"),
                name.starts_with("rejoins_"))
          << name;
      EXPECT_EQ(std::ranges::count(outcome.rules, "block width check"), name.starts_with("rows_"))
          << name;
      if (name.starts_with("rejoins_") || name.starts_with("rows_")) continue;
      EXPECT_EQ(std::ranges::count(outcome.rules, "convergence check"),
                name.starts_with("checked_"))
          << name;
    }
  }
}

TEST(Safety, TellsWaitingAndMeetingFromOrdinaryCode) {
  for (const int major : {11, 12, 13}) {
    SCOPED_TRACE(major);
    check_by_name(ptx_of_source("tests/ptx/kernels/scheduling.cu", major, 75));
  }
}

TEST(Safety, FollowsTheCallsOfUnoptimisedCode) {
  check_by_name(ptx_of_source("tests/ptx/kernels/scheduling.cu", 12, 75, {"-G"}), false);
}

// All that is done to its kernels for the old scheduling, like "tiles: reconvergence".
std::vector<std::string> mends_and_checks(const std::string& text) {
  const ptx::Module module = ptx::Module::parse(text, "s.ptx");
  std::vector<std::string> found;
  for (const ptx::Outcome& outcome : test::assess(module, goal_of("sm_61")).kernels) {
    EXPECT_FALSE(outcome.error) << outcome.error->what();
    for (const std::string& rule : outcome.rules) {
      if (rule == "reconvergence" || rule.ends_with(" check"))
        found.push_back(base::format("{}: {}", module.kernels()[outcome.kernel].name, rule));
    }
  }
  return found;
}

TEST(Safety, LibraryCodePassesAndAssembles) {
  using testing::ElementsAre;
  EXPECT_THAT(mends_and_checks(ptx_of_source("tests/cases/labeled_partition.cu", 12, 70)),
              ElementsAre("scatter: convergence check"));
  EXPECT_THAT(mends_and_checks(ptx_of_source("tests/ptx/kernels/libraries.cu", 13, 75)),
              ElementsAre("warp_primitives: convergence check", "tiles: convergence check",
                          "tiles: reconvergence"));
  const std::string text = ptx_of_source("tests/ptx/kernels/libraries.cu", 13, 90);
  EXPECT_THAT(mends_and_checks(text), ElementsAre("warp_primitives: convergence check"));
  EXPECT_TRUE(assembles(fit_whole(ptx::Module::parse(text, "s.ptx"), goal_of("sm_50", "6.4"))));
}

TEST(Safety, SpinLockIsRefusedBelowSm70UnlessDeclaredSafe) {
  const ptx::Module module = ptx::Module::parse(
      ptx_of_source("tests/cases/spin_lock.cu", 12, 75, {"-lineinfo"}), "spin.ptx");
  ptx::Goal goal = goal_of("sm_61");
  EXPECT_TRUE(is_refused(test::assess(module, goal).kernels[0], ANYSM_ERROR_UNSAFE_LOWERING,
                         {"locked_add", "loop on lines", "sm_70", "sm_61", "spin_lock.cu:3"}));
  EXPECT_EQ(test::assess(module, goal_of("sm_70")).kernels[0].verdict, ptx::Verdict::as_written);
  goal.assume_safe = true;
  EXPECT_EQ(test::assess(module, goal).kernels[0].verdict, ptx::Verdict::lowered);
}

TEST(Safety, ChecksAssembleAndAreNoReasonToPreferAnotherVariant) {
  const ptx::Module all =
      ptx::Module::parse(ptx_of_source("tests/ptx/kernels/scheduling.cu", 12, 75), "s.ptx");
  ptx::Goal goal = goal_of("sm_61");
  EXPECT_TRUE(assembles(ptx::fit(all, goal, ptx::Selection::whole(all))));
  const ptx::Module module =
      module_of(kernel_of("k",
                          "mov.u32 r, %laneid; setp.lt.u32 p, r, 7; @!p vote.sync.any.pred p, p, "
                          "-1; vote.sync.any.pred p, p, -1;"));
  const ptx::Fitted checked = fit_whole(module, goal);
  EXPECT_THAT(checked.rules, testing::ElementsAre("convergence check"));
  EXPECT_FALSE(checked.why_lowered);
  EXPECT_TRUE(assembles(checked));
  goal.lower = false;
  EXPECT_EQ(fit_whole(module, goal).kernels[0].verdict, ptx::Verdict::as_written);
}

TEST(Safety, AppliesToCodeForSm70EvenIfOnlyTheHeaderChanges) {
  const std::string spin =
      kernel_of("k", "again: atom.exch.b32 r, [d], 1; setp.ne.u32 p, r, 0; @p bra again;");
  EXPECT_EQ(test::assess(module_of(spin, "sm_70"), goal_of("sm_50")).kernels[0].verdict,
            ptx::Verdict::refused);
  EXPECT_EQ(test::assess(module_of(spin, "sm_61"), goal_of("sm_50")).kernels[0].verdict,
            ptx::Verdict::as_written);
}

TEST(Safety, SeesGuardsJumpTablesAndUnknownInstructions) {
  const std::string lanes = "mov.u32 r, %laneid; setp.lt.u32 p, r, 7;";
  check_by_name(
      ".version 8.0\n.target sm_70\n" +
      kernel_of("meets_by_guards", lanes + "@p bar.warp.sync -1; @!p bar.warp.sync -1;") +
      kernel_of("meets_by_table", lanes + "t: .branchtargets a, b; brx.idx r, t; a: barrier.sync "
                                          "0; bra c; b: barrier.sync 0; c:") +
      kernel_of(
          "waits_on_unknown",
          "mov.u64 d, %lanemask_eq; again: peek.b32 r, [d]; setp.ne.u32 p, r, 0; @p bra again;"
          "st.u32 [d], 0;"));
}

TEST(Safety, KnowsThatAllLanesMatchOrNone) {
  const auto kernel = [](const char* name, const char* lanes) {
    return kernel_of(
        name,
        base::format(".reg .b32 here, same; activemask.b32 here; mov.u32 r, %laneid; "
                     "match.any.sync.b32 same, r, here; setp.ne.s32 p, same, {}; @p bra some; "
                     "shfl.sync.bfly.b32 r, r, 1, 31, here; bra done; some: and.b32 same, same, 7; "
                     "shfl.sync.idx.b32 r, r, same, 31, here; done: st.u32 [d], r;",
                     lanes));
  };
  check_by_name(".version 8.0\n.target sm_70\n" + kernel("safe_if_all", "-1") +
                kernel("meets_if_two", "3"));
}

TEST(Safety, TakesARegisterThatOnlyDeadCodeWrites) {
  check_by_name(".version 8.0\n.target sm_70\n" +
                kernel_of("reads",
                          "membar.gl; bra done; mov.u32 r, 1; mov.u32 r, 2;"
                          "done: st.u32 [d], r; bar.warp.sync -1;"));
}

TEST(Safety, ReroutesJumpTablesTrapsAndFunctionsButNotIntoBraces) {
  const std::string head = "mov.u32 r, %laneid; setp.lt.u32 p, r, 7;";
  const std::string tail = "b: bar.warp.sync r; c: st.u32 [d], r;";
  const ptx::Module module = module_of(
      ".func f() { .reg .b32 r; .reg .b64 d; .reg .pred p;" + head +
      "@p bra b; st.u32 [d], 1; @p exit;" + tail + "}\n" +
      kernel_of("by_table",
                head + "t: .branchtargets a, b, c; brx.idx r, t; a: st.u32 [d], 1;" + tail) +
      kernel_of("by_trap", head + "@p bra b; ld.u32 r, [d]; setp.eq.u32 p, r, 0; @p trap;" + tail) +
      kernel_of("by_call", "call f;") +
      kernel_of("in_braces", head + "{ @p bra b; st.u32 [d], 1; @p bra c;" + tail + "}"));
  ptx::Goal goal = goal_of("sm_61");
  const ptx::Fitted fitted = fit_whole(module, goal);
  EXPECT_TRUE(assembles(fitted));
  const std::vector<ptx::Outcome> outcomes = test::assess(module, goal).kernels;
  for (const size_t kernel : {0, 1})
    EXPECT_THAT(outcomes[kernel].rules, testing::ElementsAre("reconvergence"));
  EXPECT_THAT(outcomes[2].rules, testing::ElementsAre("convergence check", "reconvergence"));
  EXPECT_TRUE(is_refused(outcomes[3], ANYSM_ERROR_UNSAFE_LOWERING, {"reach apart"}));
  goal.lower = false;
  EXPECT_TRUE(is_refused(test::assess(module, goal).kernels[0], ANYSM_ERROR_UNSUPPORTED,
                         {"turn lowering on"}));
}

// A quadratic analysis would take hours, and so end at the limit.
TEST(Safety, TakesFunctionsWithVeryManyBranches) {
  constexpr int kBranches = 30'000;
  for (const char* pattern :
       {"@p bra end; shfl.sync.idx.b32 r, r, 0, 31, -1;", "@p bra last;",
        "ld.volatile.u32 r, [d]; @p bra last;", "@p bra L{0}; st.u32 [d], r; L{0}:"}) {
    std::string body = "mov.u32 r, %tid.x; setp.eq.u32 p, r, 7; first:";
    for (int at = 0; at < kBranches; ++at) body += fmt::format(fmt::runtime(pattern), at) + '\n';
    body += "@p bra first; bar.warp.sync -1; @p bra end; last: bar.warp.sync -1; end:";
    ptx::Goal goal = goal_of("sm_61");
    goal.limit.seconds = 120;
    EXPECT_NO_THROW(test::assess(module_of(kernel_of("k", body)), goal)) << pattern;
  }
}

}  // namespace
}  // namespace anysm::test
