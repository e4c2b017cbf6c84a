#include "launch/fixture.hpp"
#include "support/prebuilt.hpp"

namespace anysm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Spec specializing_later(const std::string& package) {
  Spec spec;
  spec.package({package.data(), package.size()}).flags(ANYSM_SPECIALIZE_LATER);
  return spec;
}

TEST_F(FakeGpu, PreloadReportsAFailureOnce) {
  const Module module = runtime().load_file(case_path("counters.ptx"));
  module.preload({"fill", "absent"});
  EXPECT_TRUE(throws([&] { module.wait(); }, ANYSM_ERROR_NOT_FOUND, {"absent"}));
  module.wait();
  const size_t loads = fake::loads().size();
  module.untyped_kernel("fill");
  EXPECT_EQ(fake::loads().size(), loads);
  EXPECT_EQ(fake::current_context(), context_);
}

TEST_F(FakeGpu, ModuleMayGoWhileItsWorkersRun) {
  runtime({{"ANYSM_JOBS", "1"}})
      .load_source("template <int> __global__ void t() {}")
      .preload({"t<1>", "t<2>", "t<3>", "t<4>"});
  EXPECT_LT(count_notes("compiling"), 4);
  EXPECT_EQ(fake::live(), (fake::Live{.contexts = 1, .allocations = 1}));  // the context's marker
}

TEST_F(FakeGpu, ExitWhileWorkersCompileIsClean) {
  isolated([&] {
    static const Runtime global = runtime();
    static const Module module =
        global.load_source("#include <cuda_fp16.h>\ntemplate <int> __global__ void t() {}");
    module.preload({"t<1>", "t<2>", "t<3>", "t<4>", "t<5>", "t<6>"});
    EXPECT_TRUE(eventually([&] { return count_notes("compiling") > 0; }));
    EXPECT_FALSE(module.ready());
  });
}

TEST_F(FakeGpu, ShippedPtxRunsUntilTheSourceIsReady) {
  const std::string package = package_of(kEmptyKernel);
  const Module module = runtime().load(specializing_later(package));
  const auto kernel = module.kernel<>("k");
  module.wait();
  EXPECT_STREQ(kernel.report().input, "source");
  EXPECT_EQ(fake::loads().size(), 2);

  const Runtime warm = runtime();
  EXPECT_STREQ(warm.load(specializing_later(package)).kernel<>("k").report().input, "source");
  EXPECT_EQ(warm.counters().hits, 1);
}

TEST_F(FakeGpu, SpecializingLaterIsRefusedWhereStateWouldBeLost) {
  const std::string package =
      package_of("__device__ int frame; extern \"C\" __global__ void k() { ++frame; }");
  const Module module = runtime().load(specializing_later(package));
  EXPECT_TRUE(throws([&] { module.kernel<>("k"); }, ANYSM_ERROR_SPLIT_STATE, {"'frame'"}));
}

TEST_F(FakeGpu, PackageUsesSourceOnceThereIsAnNvrtc) {
  const std::string package = package_of(kEmptyKernel);
  const auto input_with = [&](const std::string& toolkits) {
    return std::string(runtime({{"ANYSM_TOOLKITS", toolkits}})
                           .load({package.data(), package.size()})
                           .kernel<>("k")
                           .report()
                           .input);
  };
  base::make_folders(path("toolkit"));
  EXPECT_EQ(input_with(path("toolkit")), "ptx");
  std::filesystem::create_directory_symlink(toolkit_root(13) + "/lib64", path("toolkit/lib64"));
  EXPECT_EQ(input_with(path("toolkit")), "source");
  EXPECT_THAT(warnings(), ElementsAre());
}

TEST_F(FakeGpu, DefineAddedToAPackageRulesOutItsPtx) {
  const std::string package = package_of(kEmptyKernel);
  const Module module = runtime({{"ANYSM_TOOLKITS", "none"}})
                            .load(Spec().package({package.data(), package.size()}).define("N=2"));
  EXPECT_TRUE(throws([&] { module.kernel<>("k"); }, ANYSM_ERROR_NO_COMPILER, {"pip install"}));
}

TEST_F(FakeGpu, ReloadKeepsTheOldKernelUntilAnEditWorks) {
  const std::string file = write("k.cu", kEmptyKernel);
  const Module module = runtime().load_file(file);
  const auto kernel = module.kernel<>("k");
  CUfunc_st* const original = kernel.function();
  EXPECT_FALSE(module.reload());

  write("k.cu", "extern \"C\" __global__ void k(int added) {}");
  EXPECT_TRUE(throws([&] { module.reload(); }, ANYSM_ERROR_SIGNATURE));
  EXPECT_FALSE(module.reload());
  std::filesystem::remove(file);
  EXPECT_TRUE(throws([&] { module.reload(); }, ANYSM_ERROR_IO, {"k.cu"}));
  EXPECT_FALSE(module.reload());
  EXPECT_EQ(kernel.function(), original);

  write("k.cu", "extern \"C\" __global__ void k() { __syncthreads(); }");
  EXPECT_TRUE(module.reload());
  EXPECT_NE(kernel.function(), original);
  EXPECT_THAT(kernel.report().miss, HasSubstr("k.cu"));
}

}  // namespace
}  // namespace anysm::test
