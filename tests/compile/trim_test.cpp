#include "base/strings.hpp"
#include "compile/fixture.hpp"
#include "cuda/binary/cubin.hpp"

namespace anysm::compile {
namespace {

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
  EXPECT_STREQ(trimmed.compiler.name(), "NVRTC");
  EXPECT_EQ(cuda::read_cubin(trimmed.binaries.at(0).code, "k").variables.size(), 2);
  EXPECT_NE(trimmed.find_variable("mine"), nullptr);
  EXPECT_EQ(trimmed.first_used_variable(), trimmed.find_variable("cub::counter"));

  spec.options = {"--fmad=false"};
  const BuiltModule whole = build(spec, {{90}});
  EXPECT_GT(cuda::read_cubin(whole.binaries.at(0).code, "k").variables.size(), 120);
  for (const VariableInfo& variable : whole.variables)
    EXPECT_EQ(variable.is_used, variable.name == "cub::counter") << variable.name;
}

}  // namespace
}  // namespace anysm::compile
