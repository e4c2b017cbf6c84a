#include "base/strings.hpp"
#include "compile/fixture.hpp"
#include "cuda/binary/cubin.hpp"
#include "support/slow_headers.hpp"

namespace anysm::compile {
namespace {

using test::with_slow_headers;

// As NVRTC leaves them behind for CUB's headers, which take far longer to compile.
std::string with_library_constants() {
  std::string source =
      "namespace cub { __device__ int counter; inline namespace CUB_300001_SM_900 {";
  for (int n = 0; n < 120; ++n) source += base::format("__device__ int unused{} = {};", n, n);
  return source + "} } __device__ int mine; __global__ void k(int* x) { *x = ++cub::counter; }";
}

TEST_F(Builder, LeavesOutLibraryConstantsThatNoCodeNames) {
  spec::Spec spec{"", {text_input("k.cu", with_library_constants())}};
  const BuiltModule trimmed = build(spec, {{90}});
  EXPECT_EQ(trimmed.compiler.name, "NVRTC");
  EXPECT_EQ(cuda::read_cubin(trimmed.binaries.at(0).code, "k").variables.size(), 2);
  EXPECT_NE(trimmed.find_variable("mine"), nullptr);
  EXPECT_EQ(trimmed.first_used_variable(), trimmed.find_variable("cub::counter"));

  spec.options = {"--fmad=false"};
  const BuiltModule whole = build(spec, {{90}});
  EXPECT_GT(cuda::read_cubin(whole.binaries.at(0).code, "k").variables.size(), 120);
  for (const VariableInfo& variable : whole.variables)
    EXPECT_EQ(variable.is_used, variable.name == "cub::counter") << variable.name;
}

TEST_F(Builder, SlowHeadersGiveTheSameTrimmedCubinFromOneCompile) {
  for (const int sm : {61, 90}) {
    const Binary plain = build(source(with_library_constants()), {{sm}}).binaries.at(0);
    const BuiltModule slow = build(source(with_slow_headers(with_library_constants())), {{sm}});
    EXPECT_EQ(compiles_, 1);
    EXPECT_EQ(slow.compiler.name, "NVRTC");
    EXPECT_EQ(slow.binaries.at(0).code, plain.code);
  }
}

TEST_F(Builder, NvrtcAssemblesSlowHeadersItselfIfPtxasCannotBeStarted) {
  for (cuda::Tool& tool : tools_) {
    if (tool.kind == cuda::ToolKind::ptxas) tool.path += "-gone";
  }
  const BuiltModule built = build(source(with_slow_headers(with_library_constants())), {{90}});
  EXPECT_THAT(notes_, testing::HasSubstr("leaving the cubin to NVRTC"));
  EXPECT_GT(cuda::read_cubin(built.binaries.at(0).code, "k").variables.size(), 120);
}

TEST_F(Builder, SlowHeadersCostInlinePtxThatIsTooNewNoFurtherCompile) {
  const std::string text = R"(__global__ void k(int* x) {
    asm volatile("redux.sync.add.s32 %0, %1, -1;" : "=r"(x[0]) : "r"(x[1])); })";
  build(source(text), {{75}});
  const int plain = compiles_;
  EXPECT_EQ(build(source(with_slow_headers(text)), {{75}}).verdict, Verdict::lowered);
  EXPECT_EQ(compiles_, plain);
}

TEST_F(Builder, SlowHeadersDoNotHideAnOptionThatPtxasLacks) {
  const spec::Spec spec = source(with_slow_headers("__global__ void k() {}"), {"-Xptxas=--oops"});
  EXPECT_TRUE(test::fails_with(building(spec, {{90}}), ANYSM_ERROR_INVALID_ARGUMENT, {"oops"}));
}

}  // namespace
}  // namespace anysm::compile
