#include "lowering/forms/libraries.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lowering/real_ptxas.hpp"
#include "support/paths.hpp"

namespace anysm::test {
namespace {

// Nothing is declared safe here: the analysis has to accept these libraries by itself.
TEST(Libraries, CompiledForHopperAssembleForOlderGpus) {
  const auto nvrtc = first_tool(cuda::ToolKind::nvrtc, {{{toolkit_root(13)}}});
  ASSERT_TRUE(nvrtc);
  const auto module = ptx::Module::parse(compile_libraries(*nvrtc), "libraries.ptx");
  ASSERT_GE(module.kernels().size(), 7U);
  for (const ptx::Goal& goal :
       {ptx::Goal{{50}, {6, 4}}, ptx::Goal{{61}, {8, 8}}, ptx::Goal{{75}, {8, 8}}}) {
    SCOPED_TRACE(goal.sm.name());
    const ptx::Fitted fitted = ptx::fit(module, goal, ptx::Selection::whole(module));
    if (const auto refusal = fitted.first_refusal()) ADD_FAILURE() << refusal->what();
    EXPECT_THAT(fitted.rules, testing::IsSupersetOf({"redux", "cp.async", "half arithmetic"}));
    EXPECT_TRUE(assembles(fitted));
  }
}

}  // namespace
}  // namespace anysm::test
