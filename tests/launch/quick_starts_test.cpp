#include <unistd.h>

#include <csignal>

#include "launch/fixture.hpp"

// The short cuts of cold and warm starts give what the long ways give.
namespace anysm::test {
namespace {

using testing::IsEmpty;

std::string trace(int number) {
  return base::format(
      ".version 6.4\n.target sm_61\n.address_size 64\n.visible .entry k{}() {{ ret; }}\n", number);
}

TEST_F(FakeGpu, AWaitingPtxasTakesTheNextTrace) {
  const auto waiting = [] { return children_of(getpid()); };
  const auto the_one_waiting = [&] {
    EXPECT_TRUE(eventually([&] { return waiting().size() == 1; }));
    return waiting().at(0);
  };
  {
    const Runtime jit = runtime();
    jit.load(Spec().ptx(trace(1))).kernel<>("k1");
    const int first = the_one_waiting();
    jit.load(Spec().ptx(trace(2))).kernel<>("k2");
    EXPECT_NE(the_one_waiting(), first);
    const BuildResult cached = jit.compile(Spec().ptx(trace(2)), {"90"});
    EXPECT_TRUE(cached.cached);
    EXPECT_TRUE(cached.code ==
                runtime({{"ANYSM_CACHE_DIR", "none"}}).compile(Spec().ptx(trace(2)), {"90"}).code);

    kill(the_one_waiting(), SIGKILL);
    EXPECT_STREQ(jit.load(Spec().ptx(trace(3))).kernel<>("k3").report().compiler, "ptxas 13.0");
    std::thread([&] { jit.load(Spec().ptx(trace(4))).kernel<>("k4"); }).join();
    EXPECT_STREQ(jit.load(Spec().ptx(trace(5))).kernel<>("k5").report().compiler, "ptxas 13.0");
    const Spec wrong =
        Spec().ptx(trace(6) + ".visible .entry bad() { add.u32 a, b, c; }\n", "6.ptx");
    EXPECT_TRUE(
        throws([&] { jit.load(wrong).kernel<>("bad"); }, ANYSM_ERROR_BAD_PTX, {"6.ptx, line 5"}));
  }
  EXPECT_THAT(waiting(), IsEmpty());
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(FakeGpu, SettingsThatLeadToAnotherCompilerGetItsCode) {
  const Spec spec = Spec().ptx(kEmptyPtx);
  const auto compiler = [&](int major) {
    const Runtime jit = runtime({{"ANYSM_TOOLKITS", toolkit_root(major)}});
    return std::string(jit.load(spec).untyped_kernel("k").report().compiler);
  };
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(compiler(13), "ptxas 13.0");
    EXPECT_EQ(compiler(12), "ptxas 12.9");
  }
}

TEST_F(FakeGpu, ACopyOfTheCompilerHitsUntilItIsReplaced) {
  const Spec spec = Spec().ptx(kEmptyPtx);
  route_of(runtime(), spec);
  const SettingMap copy{{"ANYSM_TOOLKITS", link_into("copy", {"bin/ptxas"})}};
  for (int start = 0; start < 2; ++start) {
    EXPECT_EQ(route_of(runtime(copy), spec), "cache module.ptx native ptx");
  }
  std::filesystem::remove(path("copy/bin/ptxas"));
  std::filesystem::create_symlink(toolkit_root(12) + "/nvidia/cuda_nvcc/bin/ptxas",
                                  path("copy/bin/ptxas"));
  EXPECT_EQ(route_of(runtime(copy), spec), "compiled module.ptx native ptx");
}

TEST_F(FakeGpu, ALargeModuleFromTheCacheHasEveryKernelAsItWasBuilt) {
  std::string ptx = ".version 8.0\n.target sm_90\n.address_size 64\n";
  for (int i = 0; i < 200; ++i) {
    ptx += base::format(".visible .entry _Z4k{:03}{}(.param .{} a) {{ {} ret; }}\n", i,
                        i % 2 == 0 ? "f" : "y", i % 2 == 0 ? "f32" : "u64",
                        i == 77 ? "barrier.cluster.arrive;" : "");
  }
  for (const char* origin : {"compiled", "cache"}) {
    const Runtime jit = runtime({{"ANYSM_MAX_ARCH", "sm_80"}});
    const Module module = jit.load(Spec().ptx(ptx));
    EXPECT_STREQ(module.kernel<float>("k198").report().origin, origin);
    EXPECT_STREQ(module.kernel<void*>("_Z4k199y").report().origin, origin);
    EXPECT_TRUE(throws([&] { module.kernel<float>("k199"); }, ANYSM_ERROR_SIGNATURE, {"k199"}));
    EXPECT_TRUE(
        throws([&] { module.kernel<void*>("k077"); }, ANYSM_ERROR_UNSUPPORTED, {"cluster"}));
    EXPECT_TRUE(
        throws([&] { module.kernel<>("k1999"); }, ANYSM_ERROR_NOT_FOUND, {"k199", "180 more"}));
  }
}

}  // namespace
}  // namespace anysm::test
