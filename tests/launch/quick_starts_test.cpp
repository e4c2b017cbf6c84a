#include <unistd.h>

#include <csignal>

#include "cache/layout.hpp"
#include "launch/fixture.hpp"
#include "support/slow_headers.hpp"

// The short cuts of cold and warm starts give what the long ways give.
namespace anysm::test {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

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

TEST_F(FakeGpu, APtxasWaitsWhileSlowHeadersAreParsedAndGivesTheSameCubin) {
  const auto has_ptxas = [] { return child_named(getpid(), "ptxas") != 0; };
  {
    const Module parsing =
        runtime().load(endless_source().header("unused.h", with_slow_headers("")));
    parsing.preload();
    EXPECT_TRUE(eventually(has_ptxas));
  }
  EXPECT_FALSE(has_ptxas());

  for (const char* option : {"-lineinfo", "--maxrregcount=24"}) {
    const Spec spec = Spec().source(with_slow_headers(kEmptyKernel), "k.cu").option(option);
    const Runtime jit = runtime();
    jit.load(spec).kernel<>("k");
    const BuildResult cached = jit.compile(spec, {"90"});
    EXPECT_TRUE(cached.cached);
    EXPECT_TRUE(cached.code == runtime({{"ANYSM_CACHE_DIR", "none"}}).compile(spec, {"90"}).code)
        << option;
  }
}

TEST_F(FakeGpu, SmallSourceKeepsTexturesAndTheRuntimesMacros) {
  const Runtime jit = runtime();
  const auto names_in = [&](const std::string& source) {
    return jit.compile(Spec().source(source), {"90"}).kernels.at(0).name;
  };
  EXPECT_EQ(
      names_in("__global__ void k(cudaTextureObject_t t, float* p) { *p = tex1D<float>(t, 0); }"),
      "k");
  for (const char* macro : {"cudaStreamNonBlocking", "__DRIVER_TYPES_H__"}) {
    const std::string source = base::format(
        "#ifdef {}\n__global__ void has() {{}}\n#else\n__global__ void lacks() {{}}\n#endif\n",
        macro);
    EXPECT_EQ(names_in(source), names_in(source + "#include <stdint.h>\n")) << macro;
  }
  const Spec small = Spec().source("__global__ void k(float* p) { *p = sinf(*p); }\n", "k.cu");
  EXPECT_TRUE(jit.compile(small, {"90"}).code ==
              jit.compile(Spec(small).option("-DUSES_CUDA"), {"90"}).code);
}

TEST_F(FakeGpu, AHitUnderOtherSettingsSearchesOnlyOnce) {
  const Spec spec = Spec().ptx(kEmptyPtx);
  const std::string other = path_list({path("other"), toolkit_root(13)});
  EXPECT_EQ(route_of(runtime(), spec), "compiled module.ptx native ptx");
  const size_t files = cache::stored_files(path("cache")).size();
  EXPECT_EQ(route_of(runtime({{"ANYSM_TOOLKITS", other}}), spec), "cache module.ptx native ptx");
  EXPECT_THAT(cache::stored_files(path("cache")), SizeIs(files + 1));

  // A search would run this ptxas, to ask for its version.
  const std::string script = write("other/bin/ptxas", "#!/bin/sh\n: >'" + path("searched") + "'\n");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  EXPECT_EQ(route_of(runtime({{"ANYSM_TOOLKITS", other}}), spec), "cache module.ptx native ptx");
  EXPECT_FALSE(base::is_file(path("searched")));
  route_of(runtime({{"ANYSM_TOOLKITS", other + ":/none"}}), spec);
  EXPECT_TRUE(base::is_file(path("searched")));
}

TEST_F(FakeGpu, SettingsThatLeadToAnotherCompilerAreNeverNoted) {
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

TEST_F(FakeGpu, ANoteEndsWhenTheCopyThatItLedToIsReplaced) {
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
