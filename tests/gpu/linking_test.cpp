#include "gpu/device.hpp"
#include "support/prebuilt.hpp"

namespace anysm::test {
namespace {

constexpr const char* kTwice = "extern \"C\" __device__ int twice(int x) { return 2 * x; }";

std::string caller_source() {
  return "extern \"C\" __device__ int twice(int);\n" + answer_source("twice(21)");
}

TEST_F(Gpu, GeneratedPtxLinksWithShippedFunctions) {
  const std::string caller = ptx_of(caller_source());
  const std::string package = package_of(kTwice);
  for (const char* ceiling : {"", "sm_50"}) {
    for (const std::string& toolkits : {std::string("none"), toolkit_root(13)}) {
      const Runtime jit = runtime(
          {{"ANYSM_TOOLKITS", toolkits}, {"ANYSM_MAX_ARCH", ceiling}, {"ANYSM_CACHE_DIR", "none"}});
      const auto kernel = jit.load(Spec().ptx(caller).package({package.data(), package.size()}))
                              .kernel<int*>("answer");
      EXPECT_EQ(answer_of(kernel), 42) << toolkits << ceiling;
      EXPECT_THAT(kernel.report().compiler,
                  testing::StartsWith(toolkits == "none" ? "driver" : "nvJitLink"));
    }
  }
}

TEST_F(Gpu, LinkTimeOptimizationTakesSourceAndShippedIr) {
  const std::string ir = relocatable_of(kTwice, 75, cuda::NvrtcOutput::ltoir);
  for (Spec spec : {Spec().source(kTwice, "twice.cu"), Spec().binary(ir.data(), ir.size())}) {
    const auto kernel = runtime()
                            .load(spec.source(caller_source()).flags(ANYSM_LINK_TIME_OPTIMIZATION))
                            .kernel<int*>("answer");
    EXPECT_EQ(answer_of(kernel), 42);
    EXPECT_STREQ(kernel.report().input, "lto");
  }
}

TEST_F(Gpu, EitherLinkerTakesARelocatableCubin) {
  const std::string cubin = relocatable_of(kTwice, sm(), cuda::NvrtcOutput::cubin);
  const Spec spec = Spec().ptx(ptx_of(caller_source())).binary(cubin.data(), cubin.size());
  for (const std::string& toolkits : {std::string("none"), toolkit_root(13)}) {
    const Runtime jit = runtime({{"ANYSM_TOOLKITS", toolkits}, {"ANYSM_CACHE_DIR", "none"}});
    EXPECT_EQ(answer_of(jit.load(spec).kernel<int*>("answer")), 42) << toolkits;
  }
}

// Only the linker can tell what a cubin adds to the PTX.
TEST_F(Gpu, EitherLinkerNamesUndefinedAndDuplicateSymbols) {
  const std::string twice = relocatable_of(kTwice, sm(), cuda::NvrtcOutput::cubin);
  const std::string other =
      relocatable_of("__device__ int other() { return 0; }", sm(), cuda::NvrtcOutput::cubin);
  const Spec caller = Spec().ptx(ptx_of(caller_source()), "caller.ptx");
  const Spec defined = Spec(caller).ptx(ptx_of(kTwice), "first.ptx");
  for (const Spec& spec : {Spec(caller).ptx(ptx_of("__device__ int other() { return 0; }")),
                           Spec(caller).binary(other.data(), other.size()),
                           Spec(defined).ptx(ptx_of(kTwice), "second.ptx"),
                           Spec(defined).binary(twice.data(), twice.size())}) {
    for (const std::string& toolkits : {std::string("none"), toolkit_root(13)}) {
      const Runtime jit = runtime({{"ANYSM_TOOLKITS", toolkits}});
      EXPECT_TRUE(
          throws([&] { jit.load(spec).kernel<int*>("answer"); }, ANYSM_ERROR_LINK, {"twice"}))
          << toolkits;
    }
  }
}

}  // namespace
}  // namespace anysm::test
