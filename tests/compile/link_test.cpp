#include "compile/fixture.hpp"
#include "cuda/binary/cubin.hpp"
#include "cuda/tools/nvrtc.hpp"

namespace anysm::compile {
namespace {

const char* const kCaller =
    "__device__ int shade(int); extern \"C\" __global__ void k(int* x) { *x = shade(*x); }";
const char* const kCallee = "__device__ int shade(int x) { return x + 1; }";

TEST_F(Builder, LinkTimeOptimizationInlines) {
  spec::Spec spec{"", {text_input("caller.cu", kCaller), text_input("callee.cu", kCallee)}};
  for (const bool lto : {false, true}) {
    spec.flags.lto = lto;
    const BuiltModule built = build(spec, {{86}});
    EXPECT_EQ(cuda::read_cubin(built.binaries.at(0).code, "").functions.size(), lto ? 0 : 1);
    EXPECT_STREQ(built.input_name(), lto ? "lto" : "linked");
  }
}

TEST_F(Builder, ShippedLtoIrIsLinked) {
  spec::Spec spec{
      "",
      {text_input("caller.cu", kCaller),
       text_input("callee.ltoir", test::relocatable_of(kCallee, 80, cuda::NvrtcOutput::ltoir))}};
  spec.flags.lto = true;
  EXPECT_THAT(cuda::read_cubin(build(spec, {{86}}).binaries.at(0).code, "").functions,
              testing::IsEmpty());
  keep_only(cuda::ToolKind::nvrtc);
  EXPECT_TRUE(test::fails_with(building(spec, {{86}}), ANYSM_ERROR_NO_COMPILER, {"nvJitLink"}));
}

TEST_F(Builder, CubinIsNotGivenToALinkerOfAnOlderMajor) {
  const spec::Spec spec{
      "",
      {text_input("caller.cu", kCaller),
       text_input("callee.cubin", test::relocatable_of(kCallee, 86, cuda::NvrtcOutput::cubin))}};
  prefer_oldest_major(tools_);
  EXPECT_EQ(build(spec, {{86}}).compiler.text(), "nvJitLink 13.0");
  tools_ = test::toolchains_of({12}).tools;
  EXPECT_TRUE(test::fails_with(building(spec, {{86}}), ANYSM_ERROR_COMPILER_TOO_OLD, {"CUDA 13"}));
}

TEST_F(Builder, LinkedInputsAreLowered) {
  spec::Spec spec{"",
                  {text_input("caller.ptx", test::ptx_of(kCaller)),
                   text_input("callee.cu",
                              "__device__ int shade(int x) { return __match_any_sync(~0u, x); }")}};
  spec.flags.lto = true;
  const BuiltModule built = build(spec, {{61}});
  EXPECT_EQ(built.verdict, Verdict::lowered);
  EXPECT_STREQ(built.input_name(), "linked");
  EXPECT_EQ(built.compiler.text(), "nvJitLink 12.9");
}

TEST_F(Builder, UndefinedAndDuplicateSymbolsAreNamed) {
  for (const bool lto : {false, true}) {
    spec::Spec twice{"",
                     {text_input("caller.cu", kCaller), text_input("a.cu", kCallee),
                      text_input("b.cu", kCallee)}};
    spec::Spec never{"",
                     {text_input("caller.cu", kCaller),
                      text_input("other.cu", "__device__ int shade(float) { return 0; }")}};
    twice.flags.lto = never.flags.lto = lto;
    EXPECT_TRUE(test::fails_with(building(twice, {{86}}), ANYSM_ERROR_LINK, {"_Z5shadei"}));
    EXPECT_TRUE(test::fails_with(building(never, {{86}}), ANYSM_ERROR_LINK, {"_Z5shadei"}));
  }
  EXPECT_TRUE(test::fails_with(building({"", {text_input("caller.cu", kCaller)}}, {{86}}),
                               ANYSM_ERROR_LINK, {"shade(int)", "caller.cu"}));
}

TEST_F(Builder, InputsThatNeedNoLinkStayWholePrograms) {
  const BuiltModule built =
      build({"", {case_input("subroutines.cu"), case_input("sum_squares_sm61.ptx")}}, {{86}});
  EXPECT_EQ(built.binaries.size(), 2);
  EXPECT_STREQ(built.compiler.name(), "ptxas");
  EXPECT_EQ(built.find_kernel("sum_squares")->group, 1);
}

TEST_F(Builder, LaunchesFromTheDeviceLinkWithTheDeviceRuntime) {
  spec::Spec spec = source(
      "__global__ void child(int* x) { ++*x; }\n"
      "extern \"C\" __global__ void parent(int* x) { child<<<1, 1>>>(x); }");
  for (const int sm : {61, 90}) {
    const BuiltModule built = build(spec, {{sm}});
    EXPECT_STREQ(built.input_name(), "linked");
    EXPECT_EQ(built.kernels.size(), 2);
    EXPECT_THAT(built.variables, testing::IsEmpty());
    EXPECT_THAT(cuda::read_cubin(built.binaries.at(0).code, "").undefined, testing::IsEmpty());
  }
  spec.inputs.push_back(text_input("callee.cu", kCallee));
  spec.flags.lto = true;
  EXPECT_STREQ(build(spec, {{90}}).input_name(), "lto");
}

TEST_F(Builder, CallsOfLibdeviceAreLinked) {
  std::string ptx = base::read_file(test::case_path("libdevice_call.ptx"));
  for (const int sm : {61, 90}) EXPECT_TRUE(builds({"", {text_input("a.ptx", ptx)}}, sm));
  for (size_t at = 0; (at = ptx.find("asinf")) != std::string::npos;) ptx.replace(at, 5, "nonef");
  EXPECT_TRUE(test::fails_with(building({"", {text_input("a.ptx", ptx)}}, {{90}}), ANYSM_ERROR_LINK,
                               {"'__nv_nonef' is undefined"}));
}

TEST_F(Builder, APackageWithACubinLinksByItsOtherForms) {
  spec::ResolvedSpec library =
      test::spec_with_ptx(std::string(kCallee) + "__global__ void own(int* x) { *x = shade(*x); }");
  add_cubins(library, {{86}}, test::context_of({13}));
  const spec::SpecInput package = text_input("library.anysm", spec::write_package(library));
  EXPECT_STREQ(build(package, 86).input_name(), "cubin");
  EXPECT_STREQ(build({"", {package, text_input("caller.cu", kCaller)}}, {{86}}).input_name(),
               "linked");
}

TEST_F(Builder, LinkTimeOptimizationMakesUpNoVariable) {
  spec::Spec spec{
      "",
      {text_input("user.cu",
                  "extern __device__ int gain; __global__ void k(int* x) { *x *= gain; }"),
       text_input("callee.cu", kCallee)}};
  spec.flags.lto = true;
  EXPECT_TRUE(test::fails_with(building(spec, {{86}}), ANYSM_ERROR_LINK, {"'gain' is undefined"}));
  spec.inputs.push_back(text_input("gain.cu", "__device__ int gain = 2;"));
  EXPECT_STREQ(build(spec, {{86}}).input_name(), "lto");
}

TEST_F(Builder, OnlyAKernelsDeclarationDecidesWhichFileInstantiatesIt) {
  spec::Spec spec{
      "",
      {text_input("a.cu",
                  "// __global__ fill\n__device__ const char* note = \"fill\";"
                  "__device__ int refill(int fill) { return fill; }"),
       text_input("b.cu", "template <class T> __global__ void fill(T* x) { *x = 1; }")}};
  spec.instantiations = {"fill<float>"};
  EXPECT_NE(build(spec, {{86}}).find_kernel("fill<float>"), nullptr);
}

TEST_F(Builder, AKernelMayLaunchIntoTheNamedStreams) {
  EXPECT_TRUE(builds(source(R"(
    __global__ void next(int* done) { *done = 1; }
    __global__ void k(int* done) {
      next<<<1, 1, 0, cudaStreamTailLaunch>>>(done);
      next<<<1, 1, 0, cudaStreamFireAndForget>>>(done);
    })")));
}

TEST_F(Builder, AFatbinOfLtoIrAloneIsLinked) {
  const BuiltModule built = build({test::source_path("tests/formats/lto_only.fatbin")}, 80);
  EXPECT_STREQ(built.input_name(), "lto");
  EXPECT_NE(built.find_kernel("answer"), nullptr);
}

TEST_F(Builder, AFatbinKeepsTheRecordedOptionsThatChangeItsResults) {
  tools_.clear();
  const BuiltModule built = build({test::source_path("tests/formats/unfused.fatbin")}, 86);
  EXPECT_EQ(built.binaries.at(0).jit.ptxas_options, "--fmad=false");
}

}  // namespace
}  // namespace anysm::compile
