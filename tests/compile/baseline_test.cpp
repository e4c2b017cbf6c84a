// The PTX that `anysm embed` adds to a source.
#include "base/strings.hpp"
#include "compile/fixture.hpp"

namespace anysm::compile {
namespace {

std::string with_inline_ptx(const std::string& instruction) {
  return "extern \"C\" __global__ void k(unsigned* p) { asm volatile(\"" + instruction +
         "\" : \"=r\"(p[1]) : \"r\"(p[0])); }";
}

std::string sms_of(const spec::ResolvedSpec& spec) {
  std::vector<std::string> sms;
  for (const spec::InputForm& form : spec.variants[0].inputs[0].forms) {
    if (form.is_generated_ptx()) sms.push_back(form.sm.name());
  }
  return base::join(sms, " ");
}

std::string sms_for_kernel(const std::string& body, const std::string& before = "") {
  return sms_of(test::spec_with_ptx(before + "__global__ void k(int* p) {\n" + body + "\n}"));
}

TEST_F(Builder, InlinePtxIsLoweredOnlyWhereTheGpuLacksIt) {
  const spec::SpecInput package =
      text_input("k.anysm", test::package_of(with_inline_ptx("redux.sync.add.u32 %0, %1, -1;")));
  keep_only(cuda::ToolKind::ptxas);
  EXPECT_EQ(build(package, 90).verdict, Verdict::native);
  EXPECT_EQ(build(package, 61).verdict, Verdict::lowered);
}

TEST(Baseline, HasEachDistinctPtxOnce) {
  EXPECT_EQ(sms_for_kernel("*p = 1;"), "sm_50");
  EXPECT_EQ(sms_for_kernel("*p = 1;", "#include <cuda_fp16.h>\n"), "sm_50");
  EXPECT_EQ(sms_for_kernel("#ifdef __CUDA_ARCH__\n*p = 1;\n#endif"), "sm_50");
  EXPECT_EQ(sms_for_kernel("#if __CUDA_ARCH__ >= 800\n#endif\n*p = 1;"), "sm_50");
  EXPECT_EQ(sms_for_kernel("*p = __CUDA_ARCH__ > 750 ? 1 : 2;"), "sm_50 sm_80");
  EXPECT_EQ(sms_for_kernel("*p = __CUDA_ARCH__ == 750;"), "sm_50 sm_75 sm_80");
  EXPECT_EQ(sms_for_kernel("*p = SM >= 700;", "#define SM __CUDA_ARCH__\n"), "sm_50 sm_70");
  EXPECT_EQ(sms_for_kernel("*p = __CUDA_ARCH__ / 100 == 6;"), "sm_50 sm_60 sm_70 sm_100");
}

TEST(Baseline, FindsTheBranchesOfNvidiasHeaders) {
  EXPECT_THAT(sms_for_kernel("auto* h = (__half*)p; h[0] = __hadd(h[1], h[2]);",
                             "#include <cuda_fp16.h>\n"),
              testing::StartsWith("sm_50 sm_53"));
}

TEST(Baseline, KeepsTheFragmentsOfVoltaAndOfTuring) {
  EXPECT_EQ(sms_of(test::spec_with_ptx(base::read_file(test::case_path("tensor_tile.cu")))),
            "sm_75 sm_70");
}

TEST(Baseline, ReplacesThePtxOfAPackageThatIsEmbeddedAgain) {
  spec::ResolvedSpec spec = test::spec_with_ptx("__global__ void k(int* p) { *p = 1; }");
  add_baseline_ptx(spec, test::context_of({13}));
  EXPECT_EQ(sms_of(spec), "sm_75");
}

TEST_F(Builder, EmbeddedPtxGetsTheSchedulingOfTheGpu) {
  const std::string old_package = test::source_path("tests/formats/made_by_0.2/lock.anysm");
  const std::string lock = base::read_file(test::case_path("bounded_lock.cu"));
  tools_.clear();
  for (const spec::SpecInput& package :
       {spec::SpecInput{old_package}, text_input("new.anysm", test::package_of(lock))}) {
    EXPECT_THAT(build(package, 90).binaries.at(0).code, testing::HasSubstr(".target sm_70"));
    EXPECT_THAT([&] { build(package, 61); },
                testing::ThrowsMessage<base::Error>(testing::HasSubstr("waits on memory")));
    EXPECT_THAT(
        build(spec::Spec{"", {package}, {}, {"--safe-kernel=answer"}}, {{61}}).binaries.at(0).code,
        testing::HasSubstr(".target sm_35"));
  }
}

TEST_F(Builder, EmbeddedWarpCallsWithoutSyncKeepTheSchedulingThatTheyNeed) {
  const std::string package = test::package_of("__global__ void k(int* p) { *p = __shfl(*p, 0); }");
  keep_only(cuda::ToolKind::ptxas);
  EXPECT_EQ(build(text_input("k.anysm", package), 90).verdict, Verdict::native);
}

TEST_F(Builder, EmbeddedPtxIsAssembledWithoutFusingIfTheSourceWasCompiledSo) {
  spec::ResolvedSpec spec =
      spec::resolve(source("#include <cuda_fp16.h>\n__global__ void k(__half* p) { p[0] = "
                           "__hadd(__hmul(p[1], p[2]), p[3]); }",
                           {"--fmad=false"}))
          .package->spec();
  add_baseline_ptx(spec, test::context_of({12}));
  tools_.clear();
  EXPECT_EQ(
      build(text_input("k.anysm", spec::write_package(spec)), 90).binaries.at(0).jit.ptxas_options,
      "--fmad=false");
}

TEST(Baseline, IsAssembledBeforeItIsShipped) {
  EXPECT_TRUE(test::fails_with([] { test::spec_with_ptx(with_inline_ptx("add.u32 %0, %1;")); },
                               ANYSM_ERROR_BAD_PTX, {"Arguments mismatch", "inline PTX"}));
}

TEST_F(Builder, DefinesCanDifferByVariant) {
  spec::Spec spec = source(
      "static_assert(TILE == (__CUDA_ARCH__ >= 800 ? 128 : 32) && ALL == 1);"
      "__global__ void k() {}",
      {"-DALL=1"});
  spec.variants = {{"large", {{80}}, {}, {"TILE=128"}}, {"small", {}, {}, {"TILE=32"}}};
  EXPECT_EQ(build(spec, {{86}}).variant, "large");
  EXPECT_EQ(build(spec, {{75}}).variant, "small");
}

}  // namespace
}  // namespace anysm::compile
