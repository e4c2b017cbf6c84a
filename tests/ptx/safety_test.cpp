#include "helpers.hpp"

namespace anysm::test {
namespace {

void check_by_name(const std::string& text) {
  const ptx::Module module = ptx::Module::parse(text, "s.ptx");
  const ptx::Assessment assessment = ptx::assess(module, goal_of("sm_61"));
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
  check_by_name(ptx_of_source("tests/ptx/kernels/scheduling.cu", 12, 75, {"-G"}));
}

TEST(Safety, LibraryCodePassesAndAssembles) {
  check_by_name(ptx_of_source("tests/cases/labeled_partition.cu", 12, 70));
  check_by_name(ptx_of_source("tests/ptx/kernels/libraries.cu", 13, 75));
  const std::string text = ptx_of_source("tests/ptx/kernels/libraries.cu", 13, 90);
  check_by_name(text);
  EXPECT_TRUE(assembles(prepare_whole(ptx::Module::parse(text, "s.ptx"), goal_of("sm_50", "6.4"))));
}

TEST(Safety, SpinLockIsRefusedBelowSm70UnlessDeclaredSafe) {
  const ptx::Module module = ptx::Module::parse(
      ptx_of_source("tests/cases/spin_lock.cu", 12, 75, {"-lineinfo"}), "spin.ptx");
  ptx::Goal goal = goal_of("sm_61");
  EXPECT_TRUE(is_refused(ptx::assess(module, goal).kernels[0], ANYSM_ERROR_UNSAFE_LOWERING,
                         {"locked_add", "loop on lines", "sm_70", "sm_61", "spin_lock.cu:3"}));
  EXPECT_EQ(ptx::assess(module, goal_of("sm_70")).kernels[0].verdict, ptx::Verdict::as_written);
  goal.assume_safe = true;
  EXPECT_EQ(ptx::assess(module, goal).kernels[0].verdict, ptx::Verdict::lowered);
}

TEST(Safety, AppliesToCodeForSm70EvenIfOnlyTheHeaderChanges) {
  const std::string spin =
      kernel_of("k", "again: atom.exch.b32 r, [d], 1; setp.ne.u32 p, r, 0; @p bra again;");
  EXPECT_EQ(ptx::assess(module_of(spin, "sm_70"), goal_of("sm_50")).kernels[0].verdict,
            ptx::Verdict::refused);
  EXPECT_EQ(ptx::assess(module_of(spin, "sm_61"), goal_of("sm_50")).kernels[0].verdict,
            ptx::Verdict::as_written);
}

TEST(Safety, SeesGuardsJumpTablesAndUnknownInstructions) {
  const std::string lanes = "mov.u32 r, %laneid; setp.lt.u32 p, r, 7;";
  check_by_name(
      ".version 8.0\n.target sm_70\n" +
      kernel_of("meets_by_guards", lanes + "@p bar.warp.sync -1; @!p bar.warp.sync -1;") +
      kernel_of("meets_by_table", lanes + "t: .branchtargets a, b; brx.idx r, t; a: barrier.sync "
                                          "0; bra c; b: barrier.sync 0; c:") +
      kernel_of("waits_on_unknown", "again: peek.b32 r, [d]; setp.ne.u32 p, r, 0; @p bra again;"));
}

}  // namespace
}  // namespace anysm::test
