#include "gpu/device.hpp"
#include "support/child.hpp"
#include "support/isolated.hpp"
#include "support/leaks.hpp"
#include "support/scoped_env.hpp"

namespace anysm::test {
namespace {

TEST_F(Gpu, ForkedChildGetsAClearError) {
  const auto peek = runtime().load_file(case_path("counters.ptx")).kernel<int*>("peek");
  Child child([&] {
    return throws([&] { peek.launch(grid(1, 1), nullptr); }, ANYSM_ERROR_FORKED, {"fork"}) ? 0 : 1;
  });
  EXPECT_EQ(child.wait(), 0);
  EXPECT_EQ(answer_of(peek), 5);
}

TEST_F(Gpu, GlobalsAndBusyWorkersAreSafeAtExit) {
  isolated([&] {
    static const Runtime global = runtime();
    static const Module module =
        global.load_source("template <int N> __global__ void give(int* out) { *out = N; }");
    EXPECT_EQ(answer_of(module.kernel<int*>("give<0>")), 0);
    std::vector<std::string> names;
    for (int n = 1; n < 200; ++n) names.push_back("give<" + std::to_string(n) + ">");
    module.preload(names);
    EXPECT_TRUE(eventually([&] { return global.counters().compiles > 3; }));
    EXPECT_FALSE(module.ready());
  });
}

TEST_F(Gpu, TenThousandLoadsLeaveTheHostsMemoryFlat) {
  const Runtime jit = runtime({{"ANYSM_LOG", "warning"}});
  expect_flat_over_ten_thousand([&](int count) {
    for (int i = 0; i < count; ++i) jit.load_file(case_path("counters.ptx")).kernel<int*>("peek");
  });
}

TEST_F(Gpu, DriverWithoutItsJitIsExplainedAndPtxasStandsIn) {
  const ScopedEnv no_jit("CUDA_DISABLE_PTX_JIT", "1");
  const ScopedEnv no_cache("CUDA_CACHE_DISABLE", "1");
  isolated([&] {
    const auto peek = [&](const std::string& toolkits) {
      const Runtime jit = runtime({{"ANYSM_TOOLKITS", toolkits}});
      return answer_of(jit.load_file(case_path("counters.ptx")).kernel<int*>("peek"));
    };
    EXPECT_TRUE(throws([&] { peek("none"); }, ANYSM_ERROR_NO_PTX_JIT, {"CUDA_DISABLE_PTX_JIT"}));
    EXPECT_EQ(peek(toolkit_root(13)), 5);
  });
}

}  // namespace
}  // namespace anysm::test
