// Which branch of its source a GPU gets, from NVRTC and from a package without it.
#include "base/strings.hpp"
#include "compile/fixture.hpp"
#include "cuda/binary/cubin.hpp"

namespace anysm::compile {
namespace {

constexpr const char* kPortable = "extern \"C\" __global__ void other(int* p) { *p += 1; }\n";
constexpr const char* kOwnBranches =
    "extern \"C\" __global__ void other(int* p) { *p = __CUDA_ARCH__ >= 800 ? 8 : 7; }\n";

std::string text_of(const char* name) { return base::read_file(test::case_path(name)); }

std::string ampere_or(const std::string& stub) {
  return "extern \"C\" __global__ void answer(int* out) {\n#if __CUDA_ARCH__ >= 800\n"
         "*out = __reduce_add_sync(~0u, 1);\n#else\n" +
         stub + "\n#endif\n}\n";
}

// The parameter says whether the code comes from its package, with no NVRTC.
class Branch : public Builder, public testing::WithParamInterface<bool> {
 protected:
  spec::Spec shipped(const spec::Spec& spec) {
    if (!GetParam()) return spec;
    spec::ResolvedSpec packed = spec::resolve(spec).package->spec();
    add_baseline_ptx(packed, test::context_of({13, 12}));
    std::erase_if(tools_,
                  [](const cuda::Tool& tool) { return tool.kind == cuda::ToolKind::nvrtc; });
    return {"", {text_input("k.anysm", spec::write_package(packed))}};
  }
  // Such as "lowered 800".
  std::string route(const spec::Spec& spec, int sm) {
    const BuiltModule built = build(spec, {{sm}});
    std::string text = base::format("{} {}", verdict_name(built.verdict), built.cuda_arch);
    for (const KernelInfo& kernel : built.kernels) {
      if (kernel.refusal) text += " without " + kernel.symbol;
    }
    return text;
  }
};

TEST_P(Branch, AStubGetsItsBodyLowered) {
  for (const char* stub : {"", "__trap();", "assert(false);", "printf(\"no\\n\");",
                           "if (threadIdx.x == 0) printf(\"no %d\\n\", *out); __trap();"}) {
    const spec::Spec spec = shipped(source(ampere_or(stub) + kPortable));
    EXPECT_EQ(route(spec, 61), "lowered 800") << stub;
    EXPECT_EQ(route(spec, 75), "lowered 800") << stub;
    EXPECT_EQ(route(spec, 80), "native 800") << stub;
  }
}

TEST_P(Branch, AKernelWithABodyOfItsOwnKeepsIt) {
  EXPECT_THAT(route(shipped(source(ampere_or("*out = 32;"))), 75), testing::StartsWith("native"));
}

TEST_P(Branch, AKernelThatIsEmptyEverywhereRuns) {
  const std::string text = std::string(kOwnBranches) + "__global__ void warm_up() {}";
  EXPECT_THAT(route(shipped(source(text)), 75), testing::AnyOf("native 500", "native 750"));
}

TEST_P(Branch, AStubIsRefusedIfItsBodyWouldChangeAnotherKernel) {
  EXPECT_THAT(route(shipped(source(ampere_or("") + kOwnBranches)), 75),
              testing::AnyOf("native 500 without answer", "native 750 without answer"));
}

TEST_P(Branch, AStubIsRefusedWithoutLowering) {
  spec::Spec spec = source(ampere_or(""));
  spec.flags.lower = false;
  EXPECT_TRUE(test::fails_with(building(shipped(spec), {{75}}), ANYSM_ERROR_UNSUPPORTED,
                               {"'answer'", "has no body", "sm_80"}));
}

TEST_P(Branch, AVariantWithABodyComesBeforeAStub) {
  spec::Spec spec;
  spec.variants = {{"stub", {}, {text_input("a.cu", ampere_or(""))}},
                   {"whole", {}, {text_input("b.cu", ampere_or("*out = 32;"))}}};
  EXPECT_EQ(build(shipped(spec), {{75}}).variant, "whole");
}

TEST_P(Branch, AStubIsFoundAlsoInAVariantForOlderGpusOnly) {
  spec::Spec spec;
  spec.variants = {{"old", {{}, {75}}, {text_input("a.cu", ampere_or(""))}}};
  EXPECT_EQ(route(shipped(spec), 75), "lowered 800");
}

TEST_P(Branch, TheFeaturesOfOneSmAreUsedThereAndRefusedElsewhere) {
  const spec::Spec spec = shipped(source(text_of("body_for_hopper.cu")));
  const BuiltModule built = build(spec, {{90}});
  EXPECT_EQ(built.verdict, Verdict::native);
  EXPECT_EQ(cuda::cubin_sm(built.binaries.at(0).code, "k").name(), "sm_90a");
  for (const int sm : {80, 120})
    EXPECT_TRUE(test::fails_with(building(spec, {{sm}}), ANYSM_ERROR_UNSUPPORTED, {"sm_90a"}));
}

TEST_P(Branch, TheFeaturesOfAFamilyAreUsedOnEachMember) {
  const spec::Spec spec = shipped(
      source("#if __CUDA_ARCH_FAMILY_SPECIFIC__ / 100 == 12\n#define NAME family\n#else\n"
             "#define NAME plain\n#endif\nextern \"C\" __global__ void NAME(int* p) { *p = 1; }"));
  for (const int sm : {120, 121}) EXPECT_EQ(build(spec, {{sm}}).kernels[0].symbol, "family");
  for (const int sm : {90, 100}) EXPECT_EQ(build(spec, {{sm}}).kernels[0].symbol, "plain");
}

TEST_P(Branch, AllFilesOfALinkSeeOneArchitecture) {
  const spec::Spec spec =
      shipped({"", {case_input("linked/library.cu"), case_input("linked/kernel.cu")}});
  const BuiltModule built = build(spec, {{61}});
  EXPECT_EQ(built.cuda_arch, 800);
  EXPECT_THAT(built.reason, testing::ContainsRegex("'library.cu.?p?t?x?' was compiled for sm_80"));
}

INSTANTIATE_TEST_SUITE_P(Code, Branch, testing::Bool(), [](const auto& test) {
  return test.param ? "FromItsPackage" : "FromSource";
});

TEST_F(Builder, AFileWithWarpCallsWithoutSyncTakesItsLinkWithIt) {
  const spec::Spec spec{
      "",
      {text_input(
           "a.cu",
           "__device__ int arch() { static_assert(__CUDA_ARCH__ > 0); return __CUDA_ARCH__; }"),
       text_input("b.cu",
                  "__device__ int arch(); __global__ void k(int* p) { *p = __shfl(arch(), 0); }")}};
  EXPECT_EQ(build(spec, {{90}}).cuda_arch, 610);
}

TEST_F(Builder, AStubIsFoundBehindLinkTimeOptimisation) {
  spec::Spec spec{"", {text_input("a.cu", ampere_or("")), text_input("b.cu", kPortable)}};
  spec.flags.lto = true;
  EXPECT_EQ(build(spec, {{75}}).cuda_arch, 800);
}

TEST_F(Builder, AStubWhoseOnlyBodyHasAnErrorIsRefused) {
  EXPECT_TRUE(test::fails_with(
      building(
          source("__global__ void k(int* p) {\n#if __CUDA_ARCH__ >= 800\n*p = oops;\n#endif\n}"),
          {{75}}),
      ANYSM_ERROR_UNSUPPORTED, {"may have one for sm_80", "oops"}));
}

TEST_F(Builder, AnOldPackageThatLacksABranchIsRefusedWithoutNvrtc) {
  const auto sample = [](const std::string& name) {
    return spec::Spec{"", {{test::source_path("tests/formats/made_by_0.2/" + name)}}};
  };
  for (const char* name : {"stub.anysm", "stub_with_cubin.anysm", "linked.anysm"})
    EXPECT_EQ(build(sample(name), {{75}}).cuda_arch, 800) << name;
  std::erase_if(tools_, [](const cuda::Tool& tool) { return tool.kind == cuda::ToolKind::nvrtc; });
  for (const char* name : {"stub.anysm", "stub_with_cubin.anysm"}) {
    EXPECT_TRUE(test::fails_with(building(sample(name), {{75}}), ANYSM_ERROR_UNSUPPORTED,
                                 {"has no body", "embed it again"}));
  }
  EXPECT_TRUE(test::fails_with(building(sample("linked.anysm"), {{90}}), ANYSM_ERROR_NO_COMPILER,
                               {"one __CUDA_ARCH__", "embed it again"}));
}

TEST_F(Builder, APackageOfVersionFourHasItsBranchesAndTypes) {
  keep_only(cuda::ToolKind::ptxas);
  const BuiltModule built = build({test::source_path("tests/formats/package_v4.anysm")}, 75);
  EXPECT_EQ(built.cuda_arch, 800);
  EXPECT_THAT(built.parameter_types(built.kernels[0]), testing::ElementsAre("int*"));
}

}  // namespace
}  // namespace anysm::compile
