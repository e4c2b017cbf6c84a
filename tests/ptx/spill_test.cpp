// Twins, as far as their text and an assembler can show.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/strings.hpp"
#include "ptx/helpers.hpp"
#include "ptx/ir/function.hpp"

namespace anysm::test {
namespace {

using testing::HasSubstr;
using testing::Not;

ptx::Fitted twin_of(const ptx::Module& module, const std::string& sm) {
  ptx::Goal goal = goal_of(sm);
  goal.trust_header = false;
  goal.spilling_threads = 1024;
  goal.after_pass = [](std::string_view /*pass*/, const ptx::Function& function) {
    ptx::verify(function);
  };
  return ptx::fit(module, goal, {.kernels = {0}});
}

TEST(Twin, ReachesSharedMemoryOnlyByPlainAccessesOnEachSm) {
  const ptx::Module module = module_of(".extern .shared .align 128 .b8 tile[];\n" +
                                       kernel_of("k", R"(.reg .b32 x<8>; mov.u32 r, tile;
          cp.async.cg.shared::cta.global.L2::128B [r+16], [d], 16; cp.async.wait_all;
          ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {x0, x1}, [r];
          stmatrix.sync.aligned.m8n8.x2.shared.b16 [r], {x0, x1};
          wmma.load.a.sync.aligned.row.m16n16k16.shared.f16 {x0, x1, x2, x3, x4, x5, x6, x7}, [r], 16;
          red.shared.add.f32 [r], x0; atom.relaxed.cta.add.f32 x1, [d], x0;
          mbarrier.init.shared.b64 [tile+8], 32; mbarrier.arrive.shared.b64 d, [tile+8];)"));
  for (const char* sm : {"sm_61", "sm_75", "sm_86", "sm_90", "sm_120"}) {
    const ptx::Fitted twin = twin_of(module, sm);
    ASSERT_FALSE(twin.first_refusal()) << twin.first_refusal()->what();
    EXPECT_TRUE(assembles(twin)) << sm;
    for (const char* hidden :
         {"cp.async", "ldmatrix", "stmatrix", "wmma", "mbarrier", "shared.add.f32", "cta.add.f32"})
      EXPECT_THAT(twin.text, Not(HasSubstr(hidden))) << sm;
    EXPECT_EQ(twin.kernels.at(0).needs.leading_shared_bytes, 128U);
  }
}

TEST(Twin, BorrowsStateAndCopiesTables) {
  const ptx::Fitted twin = twin_of(
      module_of(
          ".visible .global .u32 counter;\n.visible .const .u32 weights[4];\n"
          ".const .u32 $str[2] = {1, 2};\n"
          ".func f() { .reg .b32 r; .shared .u32 own[20000]; ld.shared.u32 r, [own+70000];\n"
          "red.add.u32 [counter], r; exit; }\n" +
          kernel_of("k",
                    "mov.u64 d, weights; ld.const.u32 r, [d+4]; ld.const.u32 r, [$str]; call f;")),
      "sm_86");
  const ptx::LaunchNeeds& needs = twin.kernels.at(0).needs;
  EXPECT_THAT(needs.borrowed_variables, testing::UnorderedElementsAre("counter", "weights"));
  EXPECT_EQ(needs.leading_shared_bytes, 80016U);
  EXPECT_THAT(twin.text, testing::AllOf(HasSubstr(".global .u32 $str"), Not(HasSubstr("counter"))));
  EXPECT_TRUE(assembles(twin));
}

TEST(Twin, IsRefusedWhereAnAddressCannotBeTranslated) {
  for (const char* body :
       {"mapa.shared::cluster.u32 r, r, 0;", "ld.shared::cluster.u32 r, [r];", "future.b32 r, r;",
        "cp.async.bulk.global.shared::cta.bulk_group [d], [r], 16;", "mov.u32 r, %total_smem_size;",
        "t: .callprototype ()_ (); call d, (), t;"}) {
    try {
      twin_of(module_of(kernel_of("k", body)), "sm_90");
      ADD_FAILURE() << body;
    } catch (const base::Error& error) {
      EXPECT_THAT(error.cause(), HasSubstr("cannot keep shared memory in global memory")) << body;
    }
  }
}

}  // namespace
}  // namespace anysm::test
