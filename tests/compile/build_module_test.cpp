#include "compile/fixture.hpp"
#include "cuda/binary/cubin.hpp"

namespace anysm::compile {
namespace {

using test::fails_with;
using testing::HasSubstr;

constexpr const char* kPlainKernel = "extern \"C\" __global__ void k(int* x) { *x = 1; }";

TEST_F(Builder, BuildsPtxAndSourceForEverySm) {
  for (const char* name : {"50",   "52",  "53",  "60",  "61",  "62",   "70",  "72",  "75",
                           "80",   "86",  "87",  "88",  "89",  "90",   "90a", "100", "100a",
                           "100f", "101", "103", "110", "120", "120f", "121", "121a"}) {
    const arch::Sm sm = arch::parse_sm(name);
    for (const spec::SpecInput& input :
         {case_input("sum_squares_isa90.ptx"), text_input("k.cu", kPlainKernel)}) {
      const BuiltModule built = build({"", {input}}, {sm});
      EXPECT_EQ(built.verdict, Verdict::native);
      EXPECT_EQ(built.compiler.version.major, sm.number < 75 ? 12 : 13) << name;
      const arch::Sm made = cuda::read_cubin(built.binaries.at(0).code, name).sm;
      EXPECT_EQ(arch::canonical_number(made), arch::canonical_number(sm));
      EXPECT_EQ(made.suffix == 'a', sm.suffix == 'a') << name;
    }
  }
}

TEST_F(Builder, ChoosesACompilerThatTheDriverAccepts) {
  tools_ = test::toolchains_of({13, 12, 11}).tools;
  const auto route = [&](int sm, const char* driver) {
    const BuiltModule built =
        build({"", {text_input("k.cu", kPlainKernel)}}, {{sm}, arch::parse_driver(driver)});
    return built.compiler.text() + (built.binaries[0].kind == Binary::Kind::ptx ? " from PTX" : "");
  };
  EXPECT_EQ(route(86, "580"), "NVRTC 13.0");
  EXPECT_EQ(route(86, "535"), "NVRTC 12.9");
  EXPECT_EQ(route(86, "470"), "NVRTC 11.8");
  EXPECT_EQ(route(37, "470"), "NVRTC 11.8");
  EXPECT_EQ(route(61, "418"), "driver 10.1 from PTX");
  EXPECT_EQ(route(150, "14.0"), "driver 14.0 from PTX");
}

TEST_F(Builder, SelfContainedPtxIsNeverLeftToALinker) {
  const spec::SpecInput calls =
      text_input("calls.ptx", test::ptx_of(base::read_file(test::case_path("subroutines.cu"))));
  EXPECT_STREQ(build(calls, 90).compiler.name(), "ptxas");
  keep_only(cuda::ToolKind::nvjitlink);
  EXPECT_EQ(build(calls, 90).binaries.at(0).kind, Binary::Kind::ptx);
  EXPECT_STREQ(build(case_input("sum_squares_sm61.ptx"), 90).compiler.name(), "nvJitLink");
}

TEST_F(Builder, SyntaxErrorCostsOneMoreCompileAndIsReportedOnce) {
  for (const int sm : {50, 90, 121}) {
    try {
      build(text_input("bad.cu", "\n__global__ void k() { oops(); }"), sm);
      ADD_FAILURE();
    } catch (const base::Error& error) {
      EXPECT_EQ(error.code(), ANYSM_ERROR_COMPILE);
      const size_t first = error.cause().find("bad.cu(2): error");
      EXPECT_NE(first, std::string::npos);
      EXPECT_EQ(error.cause().rfind("bad.cu(2): error"), first);
    }
    EXPECT_EQ(compiles_, sm == 121 ? 1 : 2);
  }
}

TEST_F(Builder, SourceIsCompiledForTheLowestSmThatAcceptsIt) {
  const BuiltModule built = build(case_input("labeled_partition.cu"), 61);
  EXPECT_EQ(built.verdict, Verdict::lowered);
  EXPECT_EQ(built.cuda_arch, 700);
  EXPECT_THAT(built.kernels[0].rules, testing::Contains("match.any"));
  EXPECT_EQ(cuda::read_cubin(built.binaries.at(0).code, "").sm.number, 61);
}

TEST_F(Builder, InlinePtxIsLoweredWithoutAnotherArch) {
  const BuiltModule built =
      build(text_input("k.cu", R"(__global__ void k() { asm volatile("nanosleep.u32 9;"); })"), 61);
  EXPECT_EQ(built.verdict, Verdict::lowered);
  EXPECT_EQ(built.cuda_arch, 610);
}

TEST_F(Builder, WithoutLoweringTheErrorSaysWhatToInstall) {
  tools_ = test::toolchains_of({13}).tools;
  spec::Spec spec{"", {text_input("blur.cu", kPlainKernel)}};
  spec.flags.lower = false;
  EXPECT_TRUE(fails_with(
      building(spec, {{61}, arch::Cuda{13, 0}, {}, "GeForce GTX 1080 Ti", "580.65"}),
      ANYSM_ERROR_COMPILER_TOO_NEW,
      {"cannot build 'blur.cu' for GeForce GTX 1080 Ti (sm_61, driver 580.65)\n  NVRTC 13.0 (",
       ") supports sm_75 and newer\n  fix: install CUDA 12's NVRTC (pip install "
       "nvidia-cuda-nvrtc-cu12), or ship PTX with the module"}));
}

TEST_F(Builder, RefusesWhatCannotBeRight) {
  spec::Spec lock{"", {case_input("spin_lock.cu")}};
  EXPECT_TRUE(fails_with(building(lock, {{61}}), ANYSM_ERROR_UNSAFE_LOWERING,
                         {"loop", "sm_70", "sm_61", " spin_lock.cu:3"}));
  lock.flags.assume_safe = true;
  EXPECT_EQ(build(lock, {{61}}).verdict, Verdict::lowered);
  EXPECT_TRUE(fails_with(building({"", {case_input("four_bit_tile.cu")}}, {{61}}),
                         ANYSM_ERROR_UNSUPPORTED, {"wmma", "'tile'", "sm_75", "sm_61"}));
  const std::string optix =
      R"(__global__ void k(unsigned* x) { asm("call (%0), _optix_get_launch_index_x, ();" : "=r"(*x)); })";
  EXPECT_TRUE(fails_with(building({"", {text_input("ray.cu", optix)}}, {{86}}),
                         ANYSM_ERROR_OPTIX_PTX, {"OptiX"}));
}

TEST_F(Builder, RefusedKernelSparesItsNeighbours) {
  const BuiltModule built = build(
      text_input("both.cu", base::read_file(test::case_path("spin_lock.cu")) + kPlainKernel), 61);
  EXPECT_TRUE(built.find_kernel("locked_add")->refusal);
  EXPECT_FALSE(built.find_kernel("k")->refusal);
  const cuda::Cubin cubin = cuda::read_cubin(built.binaries.at(0).code, "");
  EXPECT_NE(cubin.find_kernel("k"), nullptr);
  EXPECT_EQ(cubin.find_kernel("locked_add"), nullptr);
}

TEST_F(Builder, FirstVariantThatRunsAsWrittenWins) {
  const spec::SpecInput matching =
      text_input("match.cu", "__global__ void k(int* x) { *x = __match_any_sync(~0u, *x); }");
  spec::Spec spec{"net"};
  spec.variants = {{"hopper", arch::parse_sm_range("90-"), {text_input("k.cu", kPlainKernel)}},
                   {"fused", {}, {matching}},
                   {"plain", arch::parse_sm_range("60-"), {text_input("k.cu", kPlainKernel)}}};
  EXPECT_EQ(build(spec, {{90}}).verdict, Verdict::native);
  EXPECT_EQ(build(spec, {{75}}).variant, "fused");
  const BuiltModule pascal = build(spec, {{61}});
  EXPECT_EQ(pascal.verdict, Verdict::fallback);
  EXPECT_THAT(pascal.reason, testing::AllOf(HasSubstr("'plain' runs"), HasSubstr("sm_90 and newer"),
                                            HasSubstr("__match_any_sync")));
  EXPECT_EQ(build(spec, {{50}}).variant, "fused");
  spec.flags.lower = false;
  EXPECT_TRUE(fails_with(building(spec, {{50}}), ANYSM_ERROR_COMPILE,
                         {"variant 'hopper'", "variant 'fused'", "variant 'plain'"}));
}

TEST_F(Builder, AVariantWithoutTensorCoresWinsEvenIfItIsLoweredToo) {
  spec::Spec spec{"net"};
  spec.variants = {
      {"tensor", {}, {case_input("tensor_tile.cu")}},
      {"plain",
       {},
       {text_input("k.cu", "__global__ void k(int* x) { *x = __match_any_sync(~0u, *x); }")}}};
  const BuiltModule pascal = build(spec, {{61}});
  EXPECT_EQ(pascal.variant, "plain");
  EXPECT_THAT(pascal.reason, HasSubstr("'tensor' was passed over: this GPU lacks its tensor-core"));
  spec.variants[1].range = arch::parse_sm_range("70-");
  EXPECT_EQ(build(spec, {{61}}).variant, "tensor");
}

TEST_F(Builder, PtxIsLoweredForAnOlderPtxasWhereACubinIsNeeded) {
  tools_ = test::toolchains_of({12}).tools;
  const spec::Spec spec{
      "",
      {text_input(
          "k.ptx",
          ".version 9.1\n.target sm_75\n.address_size 64\n.visible .entry k() { .local .b32 x; "
          ".reg .b32 r; ld.volatile.local.b32 r, [x]; }")}};
  EXPECT_EQ(build(spec, {{90}}).binaries.at(0).kind, Binary::Kind::ptx);
  needs_cubin_ = true;
  EXPECT_EQ(build(spec, {{90}}).binaries.at(0).kind, Binary::Kind::cubin);
}

TEST_F(Builder, GoesOnWithoutAPtxasThatCannotBeStarted) {
  for (cuda::Tool& tool : tools_) {
    if (tool.kind == cuda::ToolKind::ptxas) tool.path += "-gone";
  }
  EXPECT_STREQ(build(case_input("sum_squares_sm61.ptx"), 86).compiler.name(), "nvJitLink");
}

TEST_F(Builder, CubinRunsOnlyWhereItFits) {
  const spec::Spec spec{"", {text_input("k.cubin", test::cubin_of(kPlainKernel, 80))}};
  EXPECT_STREQ(build(spec, {{86}}).input_name(), "cubin");
  EXPECT_TRUE(fails_with(building(spec, {{90}}), ANYSM_ERROR_UNSUPPORTED, {"sm_80", "ship PTX"}));
  EXPECT_TRUE(
      fails_with(building(spec, {{80}, arch::Cuda{12, 2}}), ANYSM_ERROR_DRIVER_TOO_OLD, {"580"}));
}

TEST_F(Builder, FatbinGivesItsCubinOrElseItsPtx) {
  const spec::SpecInput fatbin{test::source_path("tests/formats/zstd.fatbin")};  // sm_90a, and PTX
  EXPECT_STREQ(build(fatbin, 90).input_name(), "cubin");
  for (const int sm : {50, 120}) {
    const BuiltModule built = build(fatbin, sm);
    EXPECT_STREQ(built.input_name(), "ptx");
    EXPECT_EQ(cuda::read_cubin(built.binaries.at(0).code, "").sm.number, sm);
  }
}

TEST_F(Builder, ModulesWithNoKernelAreBuiltOnEveryRoute) {
  const std::vector<spec::SpecInput> inputs{
      text_input("template.cu", "template <class T> __global__ void k(T* x) { *x = 1; }"),
      text_input("variable.cu", "__device__ int v;"),
      text_input("header.ptx", ".version 7.0\n.target sm_75\n.address_size 64\n")};
  for (const std::vector<int>& majors : {std::vector{13, 12}, std::vector{13}}) {
    tools_ = test::toolchains_of(majors).tools;
    for (const spec::SpecInput& input : inputs) {
      for (const int sm : {61, 90}) {
        const BuiltModule built = build(input, sm);
        EXPECT_THAT(built.kernels, testing::IsEmpty()) << input.name;
        EXPECT_EQ(built.binaries.size(), 1) << input.name;
      }
    }
  }
}

TEST_F(Builder, CubOfAnOldToolkitIsBlamedForItsOwnIncludes) {
  tools_ = test::toolchains_of({11}).tools;
  const auto including = [&](const std::string& header) {
    return building({"", {text_input("a.cu", "#include <" + header + ">\n")}}, {{80}});
  };
  EXPECT_TRUE(
      fails_with(including("cub/block/block_reduce.cuh"), ANYSM_ERROR_COMPILE, {"CUDA 12.6"}));
  EXPECT_TRUE(fails_with(including("mine.h"), ANYSM_ERROR_COMPILE, {"include_dir()"}));
}

TEST_F(Builder, AssemblerErrorsPointIntoTheUsersFile) {
  std::string text = base::read_file(test::case_path("sum_squares_sm61.ptx"));
  text.replace(text.find("%f1, %f0"), 3, "%f9");
  EXPECT_TRUE(fails_with(building({"", {text_input("typo.ptx", text)}}, {{86}}),
                         ANYSM_ERROR_BAD_PTX, {"typo.ptx, line 25", "%f9"}));
}

TEST_F(Builder, PtxThatIsNewerThanItsHeaderIsMendedForTheDriverToo) {
  const spec::SpecInput ptx =
      text_input("k.ptx",
                 ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() {\n"
                 ".reg .f32 x; max.NaN.f32 x, x, x; ret; }\n");
  tools_.clear();
  EXPECT_THAT(build(ptx, 86).binaries.at(0).code, testing::HasSubstr(".target sm_80"));
  EXPECT_EQ(build(ptx, 75).verdict, Verdict::lowered);
}

TEST_F(Builder, VariablesInTheProgramsOwnNamespaceCudaAreState) {
  const std::string text = base::read_file(test::case_path("own_namespace.cu"));
  for (const auto& input : {text_input("k.cu", text), text_input("k.ptx", test::ptx_of(text))}) {
    const BuiltModule built = build(input, 86);
    EXPECT_EQ(built.group_count(), 1);
    EXPECT_NE(built.find_variable("cuda::failed"), nullptr);
    EXPECT_NE(built.find_variable("cuda::counter::value"), nullptr);
  }
}

}  // namespace
}  // namespace anysm::compile
