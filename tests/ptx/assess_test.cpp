#include "support/assess.hpp"
#include "base/strings.hpp"
#include "helpers.hpp"
#include "support/errors.hpp"

namespace anysm::test {
namespace {

using ptx::Verdict;
using testing::HasSubstr;
using testing::Not;

ptx::Outcome first_outcome(const ptx::Module& module, const ptx::Goal& goal) {
  return test::assess(module, goal).kernels.at(0);
}

std::string header_for(const ptx::Module& module, const ptx::Goal& goal) {
  const ptx::Fitted fitted = fit_whole(module, goal);
  EXPECT_TRUE(!fitted.first_refusal());
  EXPECT_TRUE(fitted.text.starts_with(
      base::format(".version {}\n.target {}", fitted.isa.text(), fitted.target.name())));
  EXPECT_TRUE(assembles(fitted));
  return base::format("{} {}", fitted.target.name(), fitted.isa.text());
}

TEST(Header, ChangesAsLittleAsItCan) {
  const std::string plain = kernel_of("k", "");
  EXPECT_EQ(header_for(module_of(plain, "sm_61", "6.0"), goal_of("sm_130", "9.0")), "sm_61 6.0");
  EXPECT_EQ(header_for(module_of(plain, "sm_61", "6.0"), goal_of("sm_37", "7.4")), "sm_37 6.0");
  EXPECT_EQ(header_for(module_of(plain, "sm_75", "9.0"), goal_of("sm_86", "7.4")), "sm_75 7.4");
  EXPECT_EQ(header_for(module_of(plain, "sm_90a", "8.0"), goal_of("sm_120")), "sm_90 8.0");
  EXPECT_EQ(header_for(module_of(plain, "sm_120", "8.8"), goal_of("sm_107")), "sm_103 8.8");
  EXPECT_EQ(header_for(module_of(plain, "sm_90", "8.0"), goal_of("sm_90", "7.4")), "sm_87 7.4");
  EXPECT_EQ(first_outcome(module_of(plain), goal_of("sm_50", "6.4")).verdict, Verdict::as_written);
}

TEST(Header, KeepsShufflesWithoutSyncLegal) {
  const std::string old_style =
      kernel_of("k", "shfl.up.b32 r, r, 1, 0; ld.shared::cta.u32 r, [r];");
  EXPECT_EQ(header_for(module_of(old_style, "sm_60"), goal_of("sm_86", "7.4")), "sm_60 7.4");
}

TEST(Header, GetsTheSuffixAndVersionThatTheCodeNeeds) {
  const std::string tensor_memory = kernel_of("k", "tcgen05.fence::before_thread_sync;");
  EXPECT_EQ(header_for(module_of(kernel_of("k", "wgmma.fence.sync.aligned;")), goal_of("sm_90")),
            "sm_90a 8.8");
  EXPECT_EQ(header_for(module_of(tensor_memory, "sm_100a", "8.6"), goal_of("sm_103")),
            "sm_103a 8.8");
  EXPECT_EQ(header_for(module_of(tensor_memory, "sm_100a"), goal_of("sm_107")), "sm_100f 8.8");
  EXPECT_EQ(header_for(module_of(tensor_memory, "sm_110a", "9.0"), goal_of("sm_110")),
            "sm_101a 8.8");
  const ptx::Module fp8 =
      module_of(kernel_of("k", "cvt.rn.satfinite.e4m3x2.f32 h, r, r;"), "sm_90", "7.8");
  EXPECT_EQ(header_for(fp8, goal_of("sm_89")), "sm_89 8.1");
}

TEST(Assess, TrustsAHeaderThatFitsUnlessToldNotTo) {
  const ptx::Module module = module_of(kernel_of("k", "redux.sync.add.s32 r, r, -1;"), "sm_61");
  ptx::Goal goal = goal_of("sm_61");
  EXPECT_EQ(first_outcome(module, goal).verdict, Verdict::as_written);
  goal.trust_header = false;
  EXPECT_EQ(first_outcome(module, goal).verdict, Verdict::lowered);
  goal.sm = {86};
  EXPECT_EQ(header_for(module, goal), "sm_80 8.8");
}

TEST(Assess, NamesFeatureLineKernelAndBothSms) {
  const ptx::Module tile = ptx::Module::parse(
      ptx_of_source("tests/cases/four_bit_tile.cu", 12, 75, {"-lineinfo"}), "tile.ptx");
  EXPECT_TRUE(
      is_refused(first_outcome(tile, goal_of("sm_61")), ANYSM_ERROR_UNSUPPORTED,
                 {"'tile'", "sm_75 for wmma", "on sm_61", "tile.ptx:", "four_bit_tile.cu:"}));
  const auto on_ampere = [](const std::string& body, const std::string& directives = "") {
    return first_outcome(module_of(kernel_of("k", body, directives), "sm_90a"), goal_of("sm_80"));
  };
  EXPECT_TRUE(is_refused(on_ampere("\nfence.proxy.tensormap::generic.release.gpu;"),
                         ANYSM_ERROR_UNSUPPORTED, {"TMA", "k.ptx:5", "sm_90", "sm_80"}));
  EXPECT_TRUE(
      is_refused(on_ampere("mov.u32 r, %clusterid.x;"), ANYSM_ERROR_UNSUPPORTED, {"clusters"}));
  EXPECT_TRUE(is_refused(on_ampere("", ".explicitcluster"), ANYSM_ERROR_UNSUPPORTED,
                         {"clusters", ".explicitcluster"}));
  EXPECT_TRUE(is_refused(on_ampere("wgmma.fence.sync.aligned;"), ANYSM_ERROR_UNSUPPORTED,
                         {"sm_90a for wgmma"}));
}

TEST(Assess, NamesTheOutermostSourceLine) {
  const ptx::Module module =
      module_of(".file 1 \"mine.cu\"\n.file 2 \"library.h\"\n" +
                kernel_of("k",
                          ".loc 1 12 3\n.loc 2 50 1, function_name a, inlined_at 1 12 3\n"
                          ".loc 2 90 1, function_name b, inlined_at 2 50 "
                          "1\nfence.proxy.tensormap::generic.release.gpu;"));
  EXPECT_TRUE(is_refused(first_outcome(module, goal_of("sm_75")), ANYSM_ERROR_UNSUPPORTED,
                         {"k.ptx:9", "mine.cu:12"}));
}

TEST(Assess, BlamesTheAssemblerWhenOnlyTheIsaIsTooOld) {
  const ptx::Module module = module_of(kernel_of("k", "stacksave.u64 d;"));
  EXPECT_TRUE(is_refused(first_outcome(module, goal_of("sm_75", "7.0")),
                         ANYSM_ERROR_COMPILER_TOO_OLD, {"ISA 7.3", "7.0", "CUDA 11.3", "465"}));
}

TEST(Assess, LoweringCanBeTurnedOff) {
  const ptx::Module module = module_of(kernel_of("k", "match.any.sync.b32 r, r, -1;"));
  ptx::Goal goal = goal_of("sm_61");
  EXPECT_THAT(first_outcome(module, goal).rules, testing::Contains("match.any"));
  goal.lower = false;
  EXPECT_TRUE(is_refused(first_outcome(module, goal), ANYSM_ERROR_UNSUPPORTED,
                         {"match.any.sync.b32", "turn lowering on"}));
}

TEST(Assess, LeavesWhatItDoesNotKnowToTheAssembler) {
  EXPECT_THAT(fit_whole(module_of(kernel_of("k", "teleport.b32 r;")), goal_of("sm_50")).text,
              HasSubstr("teleport.b32 r;"));
  EXPECT_EQ(
      first_outcome(module_of(kernel_of("k", "nanosleep.deep.u32 r;")), goal_of("sm_50")).verdict,
      Verdict::refused);
}

TEST(Assess, ARefusedKernelLeavesTheOthersAlone) {
  const ptx::Module module = module_of(
      ".global .u32 state;\n.visible .func hard() { fence.proxy.tensormap::generic.release.gpu; "
      "}\n" +
      kernel_of("bad", "call hard; st.global.u32 [state], r;") + kernel_of("good", ""));
  const ptx::Fitted assessment = test::assess(module, goal_of("sm_61"));
  EXPECT_TRUE(is_refused(assessment.kernels[0], ANYSM_ERROR_UNSUPPORTED,
                         {"kernel 'bad'", "function 'hard'", "k.ptx:5"}));
  EXPECT_EQ(assessment.kernels[1].verdict, Verdict::as_written);
  EXPECT_TRUE(is_refused(assessment.library, ANYSM_ERROR_UNSUPPORTED, {"function 'hard'"}));
  const ptx::Fitted fitted =
      ptx::fit(module, goal_of("sm_61"), ptx::Selection::for_linking(module));
  EXPECT_THAT(fitted.text,
              testing::AllOf(HasSubstr("good"), Not(HasSubstr("bad")), Not(HasSubstr("hard"))));
  EXPECT_THAT(fitted.text, HasSubstr("state"));
  EXPECT_TRUE(assembles(fitted));
}

TEST(Assess, RefusesOptix) {
  const ptx::Module module =
      module_of(kernel_of("__raygen__k", "\ncall (r), _optix_get_launch_index_x, ();"));
  EXPECT_TRUE(fails_with([&] { test::assess(module, goal_of("sm_90")); }, ANYSM_ERROR_OPTIX_PTX,
                         {"k.ptx:5", "_optix_get_launch_index_x"}));
  EXPECT_TRUE(fails_with([&] { fit_whole(module, goal_of("sm_90")); }, ANYSM_ERROR_OPTIX_PTX));
}

TEST(Directives, HintsGoWhereTheyAreNotUnderstood) {
  const ptx::Module module = module_of(
      ".func helper() .abi_preserve 8 .abi_preserve_control 4 { ret; }\n.func stop() .noreturn { "
      "trap; }\n" +
          kernel_of("k",
                    ".reg .f16x2 pair; .pragma \"enable_smem_spilling\"; .pragma \"used_bytes_mask "
                    "0xf\";\n"
                    "ld.global.u32 r, [d]; .pragma \"nounroll\"; call helper; call stop;",
                    ".maxclusterrank 4"),
      "sm_90", "9.0");
  EXPECT_EQ(first_outcome(module, goal_of("sm_50", "6.0")).verdict, Verdict::as_written);
  EXPECT_EQ(header_for(module, goal_of("sm_50", "6.0")), "sm_50 6.0");
  EXPECT_THAT(fit_whole(module, goal_of("sm_50")).text,
              testing::AllOf(HasSubstr("nounroll"), HasSubstr("used_bytes_mask"),
                             Not(HasSubstr("spilling"))));
}

TEST(Directives, LimitsOnParametersAndSharedMemoryAreKept) {
  const ptx::Module big = module_of(".entry k(.param .u8 a, .param .align 8 .b8 b[4090]) { ret; }");
  EXPECT_TRUE(is_refused(first_outcome(big, goal_of("sm_61")), ANYSM_ERROR_UNSUPPORTED,
                         {"4,096 bytes", "sm_70"}));
  EXPECT_TRUE(is_refused(first_outcome(big, goal_of("sm_75", "7.8")), ANYSM_ERROR_COMPILER_TOO_OLD,
                         {"8.1"}));
  const ptx::Module shared = module_of(
      ".shared .b32 a[8192];\n" +
          kernel_of("k", ".shared .b8 b[20000]; st.shared.u32 [a], r; st.shared.u8 [b], h;"),
      "sm_90a");
  EXPECT_TRUE(is_refused(first_outcome(shared, goal_of("sm_86")), ANYSM_ERROR_UNSUPPORTED,
                         {"48 KiB", "dynamic shared memory"}));
  EXPECT_EQ(fit_whole(shared, goal_of("sm_120", "9.0")).target.name(), "sm_120a");
}

TEST(Assess, GivesEveryLaneOfTuringsLdmatrixAnAddress) {
  const auto rules_for = [](const char* target, const std::string& operands) {
    const auto module = module_of(kernel_of("k", "ldmatrix.sync.aligned.m8n8" + operands), target);
    return test::assess(module, goal_of("sm_75")).kernels.at(0).rules;
  };
  EXPECT_THAT(rules_for("sm_80", ".x1.shared.b16 {r}, [r];"),
              testing::ElementsAre("ldmatrix addresses"));
  EXPECT_THAT(rules_for("sm_75", ".x1.shared.b16 {r}, [r];"), testing::IsEmpty());
  EXPECT_THAT(rules_for("sm_80", ".x4.shared.b16 {r, r, r, r}, [r];"), testing::IsEmpty());
}

TEST(Assess, MakesNarrowStoresAtomicOnlyBesideANarrowAtomicInSharedMemory) {
  const auto is_atomic_beside = [](const std::string& atomic) {
    const auto module = module_of(".func store() { .reg .b32 r; st.shared.u16 [r+2], r; ret; }\n" +
                                  kernel_of("k", "call store; " + atomic));
    const ptx::Fitted fitted = fit_whole(module, goal_of("sm_61"));
    EXPECT_TRUE(assembles(fitted));
    return fitted.text.find("st.shared") == std::string::npos;
  };
  EXPECT_TRUE(is_atomic_beside("red.shared.add.noftz.f16 [r], h;"));
  EXPECT_TRUE(is_atomic_beside("cvta.shared.u64 d, d; red.add.noftz.f16 [d], h;"));
  EXPECT_FALSE(is_atomic_beside("red.add.noftz.f16 [d], h;"));
  EXPECT_FALSE(is_atomic_beside("red.shared.add.noftz.f16x2 [r], r;"));
}

TEST(Assess, CopiesAParameterWhoseAddressIsTakenInAnySpelling) {
  const auto module = module_of(
      ".visible .entry k(.param .align 4 .b8 table[64]) { .reg .b64 d; mov.u64 d, table;"
      "cvta.param::entry.u64 d, d; ld.u64 d, [d+8]; st.u64 [d], d; ret; }");
  EXPECT_TRUE(assembles(fit_whole(module, goal_of("sm_61", "8.2"))));
}

}  // namespace
}  // namespace anysm::test
